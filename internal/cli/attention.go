package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) attentionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "attention", Short: "List what needs a person and what is failing; exit with 1 if anything is listed", Args: cobra.NoArgs,
		Example: "  gapless attention\n  gapless attention --series invoices --json",
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			list, err := s.Attention(ctx)
			if err != nil {
				return err
			}
			if a.series != "" {
				if _, err := s.Series(ctx, a.series); err != nil {
					return err
				}
				list.Items = slices.DeleteFunc(list.Items, func(item client.AttentionItem) bool { return item.Series != "" && item.Series != a.series })
			}
			a.print(list, func() { a.printAttention(list) })
			if len(list.Items) > 0 || list.Truncated {
				return errFindings
			}
			return nil
		}),
	}
}

func (a *app) printAttention(list *client.Attention) {
	if len(list.Items) == 0 && !list.Truncated {
		fmt.Fprintln(a.out, "Nothing needs a person, and nothing is failing.")
	}
	for _, item := range list.Items {
		subject := slices.DeleteFunc([]string{cmp.Or(item.Series, item.Target, item.Sink), item.Number}, func(part string) bool { return part == "" })
		if item.DeadLetter != nil {
			subject = append(subject, fmt.Sprintf("letter %d", item.DeadLetter.ID))
		}
		if item.Key != "" {
			subject = append(subject, fmt.Sprintf("key %q", item.Key))
		}
		heading := strings.TrimSuffix(item.Code+": "+strings.Join(subject, ", "), ": ")
		fmt.Fprintf(a.out, "%s, for %s\n  %s\n", printable(heading), max(0, list.Now.Sub(item.Since)).Round(time.Second), printable(item.Message))
		if actions := item.Actions.List(); len(actions) > 0 {
			fmt.Fprintln(a.out, "  Actions:", strings.Join(actions, ", "))
		}
		if item.More > 0 {
			fmt.Fprintf(a.out, "...%s of that kind\n", andMore(item.More))
		}
	}
	if list.Truncated {
		fmt.Fprintln(a.out, "There are too many items, so some series were not checked.")
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) deadLettersCommand() *cobra.Command {
	var kept bool
	command := a.listing("dead-letters", "List, show, replay and drop messages that could not be processed", func(ctx context.Context, s *session, _ []string) error {
		list := s.DeadLetters
		if kept {
			list = s.KeptLetters
		}
		return printAll(a, a.letterPages(ctx, list), []any{"ID", "RECEIVED", "SERIES", "KEY", "CODE", "CAUSE"}, func(l client.DeadLetter) []any {
			return []any{l.ID, l.ReceivedAt, orDash(l.Series), orDash(l.Key), l.Code, l.Cause}
		})
	}, &cobra.Command{
		Use: "show ID", Short: "Print the message, as it arrived", Example: "  gapless dead-letters show 7", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			ids, err := letterIDs(args)
			if err != nil {
				return err
			}
			return a.write(s.DeadLetterMessage(ctx, ids[0]))
		}),
	},
		a.letterAction("replay", "Replayed", "Process messages again; a message that is refused again is kept", (*client.Client).ReplayDeadLetter),
		a.letterAction("drop", "Dropped", "Delete messages permanently", (*client.Client).DropDeadLetter))
	command.Flags().BoolVar(&kept, "kept", false, "list the cancels and revocations that are waiting")
	if list, _, err := command.Find([]string{"list"}); err == nil {
		list.Flags().AddFlag(command.Flags().Lookup("kept"))
	}
	return command
}

// letterPages keeps to --series, if it is given.
func (a *app) letterPages(ctx context.Context, fetch func(context.Context, client.Page) (*client.DeadLetterPage, error)) func(client.Page) ([]client.DeadLetter, *string, error) {
	return func(page client.Page) (letters []client.DeadLetter, next *string, err error) {
		list, err := fetch(ctx, page)
		if err != nil {
			return nil, nil, err
		}
		for _, letter := range list.DeadLetters {
			if a.series == "" || letter.Series != nil && *letter.Series == a.series {
				letters = append(letters, letter)
			}
		}
		return letters, list.Next, nil
	}
}

func letterIDs(args []string) ([]int64, error) {
	ids := make([]int64, len(args))
	for i, arg := range args {
		var err error
		if ids[i], err = strconv.ParseInt(arg, 10, 64); err != nil {
			return nil, wrongCallf("a dead letter's id is a number; 'gapless dead-letters' lists them")
		}
	}
	return ids, nil
}

func (a *app) letterAction(name, done, short string, act func(*client.Client, context.Context, int64) (*client.DeadLetter, error)) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: name + " {ID... | --all}", Short: short, Example: "  gapless dead-letters " + name + " 7 8",
		Args: func(_ *cobra.Command, args []string) error {
			if all == (len(args) > 0) {
				return errors.New("give ids, or --all")
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			ids, err := letterIDs(args)
			if all {
				err = a.refuseBlankSeries()
			}
			for next := new(""); all && next != nil && err == nil; {
				var letters []client.DeadLetter
				letters, next, err = a.letterPages(ctx, s.DeadLetters)(client.Page{After: *next})
				for _, letter := range letters {
					ids = append(ids, letter.ID)
				}
			}
			if err != nil {
				return err
			}
			return a.eachLetter(ids, done, func(id int64) (*client.DeadLetter, error) { return act(s.Client, ctx, id) })
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "every dead letter, or with --series all of that series")
	return command
}

// eachLetter goes on past one that is refused.
func (a *app) eachLetter(ids []int64, done string, act func(int64) (*client.DeadLetter, error)) (findings error) {
	for _, id := range ids {
		letter, err := act(id)
		if problem, refused := errors.AsType[*client.Problem](err); refused && !problem.Temporary() {
			fmt.Fprintf(a.errOut, "dead letter %d: %s\n", id, printable(problem.Detail))
			findings = errFindings
		} else if err != nil {
			return err
		} else {
			a.print(letter, func() { fmt.Fprintf(a.out, "%s dead letter %d.\n", done, id) })
		}
	}
	return findings
}

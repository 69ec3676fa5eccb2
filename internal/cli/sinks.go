package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) sinksCommand() *cobra.Command {
	return a.listing("sinks", "List event sinks with their lag, and drop a former one", func(ctx context.Context, s *session, _ []string) error {
		return a.showSinks(s.Sinks(ctx))
	}, &cobra.Command{
		Use: "drop NAME", Short: "Forget a sink that is in no configuration any more, with its undelivered events",
		Example: "  gapless sinks drop old-crm", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			return a.showSinks(s.DropSink(ctx, args[0]))
		}),
	})
}

func (a *app) showSinks(list *client.SinkList, err error) error {
	if err != nil {
		return err
	}
	return printAll(a, func(client.Page) ([]client.Sink, *string, error) { return list.Sinks, nil, nil },
		[]any{"SINK", "PENDING", "LAG", "NOTE"}, func(s client.Sink) []any {
			note := orDash(s.Error)
			if !s.Served {
				note = "no running node delivers to it"
			}
			return []any{s.Name, s.Pending, time.Duration(s.LagSeconds) * time.Second, note}
		})
}

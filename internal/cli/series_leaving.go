package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func requireReason(command *cobra.Command, reason *string, example string) *cobra.Command {
	command.Example += " --reason '" + example + "'"
	command.Flags().StringVar(reason, "reason", "", "why")
	cobra.CheckErr(command.MarkFlagRequired("reason"))
	return command
}

func (a *app) moveCommand() *cobra.Command {
	var move client.Move
	command := a.onSeries("move", "Send new documents to another target, once no document holds an open number", func(ctx context.Context, s *session) (*client.Series, error) {
		return s.Move(ctx, s.series, move)
	})
	command.Example += " --target acme-izibiz"
	command.Flags().StringVar(&move.Target, "target", "", "the target's `name`; give the current target to cancel a move that is waiting")
	cobra.CheckErr(command.MarkFlagRequired("target"))
	return requireReason(command, &move.Reason, "a new contract")
}

func (a *app) closeCommand() *cobra.Command {
	var reason string
	return requireReason(a.onSeries("close", "Refuse new keys permanently; repeated submissions and reads still work", func(ctx context.Context, s *session) (*client.Series, error) {
		return s.CloseSeries(ctx, s.series, reason)
	}), &reason, "the company has left")
}

func (a *app) eraseSeriesCommand() *cobra.Command {
	var reason string
	command := a.onSeries("erase", "Erase every payload of a closed series; the register stays", nil)
	command.RunE = a.inSeries(func(ctx context.Context, s *session, _ []string) error {
		result, err := s.EraseSeries(ctx, s.series, reason)
		if err != nil {
			return err
		}
		a.print(result, func() { fmt.Fprintf(a.out, "Erased %s.\n", plural(result.Erased, "document")) })
		if result.Unfinished > 0 {
			return fmt.Errorf("documents that are not final keep their payloads: %d; finish or cancel them, and erase again", result.Unfinished)
		}
		return nil
	})
	return requireReason(command, &reason, "the company has left")
}

func (a *app) deleteSeriesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "delete NAME", Short: "Delete a series that has never had a document", Example: "  gapless series delete invioces", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			return a.deleted("series", args[0], s.DeleteSeries(ctx, args[0]))
		}),
	}
}

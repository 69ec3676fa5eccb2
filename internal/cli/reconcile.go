package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sleep"
)

func (a *app) reconcileCommand() *cobra.Command {
	var request client.ReconcileRequest
	var noWait bool
	command := &cobra.Command{
		Use: "reconcile", Short: "Compare a series with its target, repair it, and resume it", Args: cobra.NoArgs,
		Long: `Halt a series if it is not halted, wait for the target's settle time, compare the series
with the target, repair it, and resume it. Use this command after a conflict or a restore.
If it is interrupted, any running node continues the work. You can also run it again.

The local target, and any target that has no lookup by number, needs --last. Give it for each
counter that has used more numbers than the database shows, or give --last none.`,
		Example: "  gapless reconcile --series invoices\n  gapless reconcile --series receipts --last R-2026-004512",
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error {
			request.LastNumbers = slices.DeleteFunc(request.LastNumbers, func(number string) bool { return number == "none" })
			series, err := s.Reconcile(ctx, s.series, request)
			if err != nil || noWait {
				return invalidIsWrongCall(a.showSeries(series, err))
			}
			s.runWorkers(ctx)
			return a.followReconcile(ctx, s, series)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&request.LastNumbers, "last", nil, "the last `number` used in a counter, in full, or none; may be repeated")
	flags.IntVar(&request.Window, "window", 0, "stop searching a counter after this many consecutive numbers that the target does not have (default: four times the concurrency)")
	flags.StringVar(&request.Since, "since", "", "search the periods from this `date` on (default: from the series' creation)")
	flags.BoolVar(&request.IgnoreFutureDates, "ignore-future-dates", false, "confirm that future dates on external numbers are mistakes")
	flags.BoolVar(&noWait, "no-wait", false, "only request the reconcile; a running server does the work")
	return command
}

func (a *app) followReconcile(ctx context.Context, s *session, series *client.Series) (err error) {
	for told := ""; series.Reconciliation.State == client.ReconcileWaiting || series.Reconciliation.State == client.ReconcileRunning; {
		news := "comparing with the target"
		if r := series.Reconciliation; r.StartsAt != nil && r.StartsAt.After(r.RequestedAt) {
			news = "waiting until " + r.StartsAt.Format(time.RFC3339) + ", so that sends from before the halt have settled"
		} else if r.Obstacle != nil {
			news = *r.Obstacle
		}
		if news != told {
			fmt.Fprintln(a.errOut, printable(news))
		}
		told = news
		sleep.For(ctx, watchInterval)
		if series, err = patiently(ctx, s, func() (*client.Series, error) { return s.Series(ctx, s.series) }); ctx.Err() != nil {
			return errors.New("interrupted; the series stays halted until a running node, or this command, finishes the reconcile")
		} else if err != nil {
			return err
		}
	}
	report := series.Reconciliation
	a.print(series, func() {
		for _, change := range report.Changes {
			fmt.Fprintln(a.out, printable(change))
		}
		if more := report.Restored + report.External + report.Requeued + report.Released - len(report.Changes); more > 0 {
			fmt.Fprintf(a.out, "...%s; see the register\n", andMore(int64(more)))
		}
		for _, problem := range report.Problems {
			fmt.Fprintln(a.out, "Problem:", printable(problem))
		}
		fmt.Fprintf(a.out, "Series %s is %s: %s.\n", series.Name, series.State, printable(describeReconciliation(report)))
	})
	if report.State != client.ReconcileFinished || len(report.Problems) > 0 {
		return errFindings
	}
	return nil
}

func describeReconciliation(r *client.Reconciliation) string {
	if r.Obstacle != nil {
		return *r.Obstacle
	}
	return fmt.Sprintf("%s restored, %d displaced; %s external, %d released",
		plural(r.Restored, "document"), r.Requeued, plural(r.External, "number"), r.Released)
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/config"
)

func (a *app) seriesCommand() *cobra.Command {
	list := a.connected(func(ctx context.Context, s *session, _ []string) error {
		all, err := s.allSeries(ctx, a.series, a.prefix)
		if err == nil {
			a.listSeries(all)
		}
		return err
	})
	command := &cobra.Command{
		Use: "series", Short: "List, show, create, pause, move and close series", Args: cobra.NoArgs, RunE: list,
		Example: "  gapless series\n  gapless series pause invoices --reason 'year-end closing'",
	}
	var reason string
	pause := a.onSeries("pause", "Stop numbering and sending; new documents are still accepted", func(ctx context.Context, s *session) (*client.Series, error) {
		return s.Pause(ctx, s.series, reason)
	})
	pause.Flags().StringVar(&reason, "reason", "", "why")
	acknowledge := a.onSeries("acknowledge", "Record how the last reconcile's problems have been dealt with", func(ctx context.Context, s *session) (*client.Series, error) {
		return s.AcknowledgeProblems(ctx, s.series, reason)
	})
	requireReason(acknowledge, &reason, "settled with the integrator")
	command.AddCommand(
		&cobra.Command{Use: "list", Short: "List series; with --json, print one per line", Example: "  gapless series list", Args: cobra.NoArgs, RunE: list},
		a.onSeries("show", "Show a series' settings, counters and state", func(ctx context.Context, s *session) (*client.Series, error) {
			return s.Series(ctx, s.series)
		}),
		a.onSeries("resume", "Resume a series that is paused, or that halted because no number was left", func(ctx context.Context, s *session) (*client.Series, error) {
			resumed, err := s.Resume(ctx, s.series)
			if err == nil && resumed.State == client.Halted {
				return nil, fmt.Errorf("the pause has ended, but series %s is halted: %s", s.series, *resumed.Reason)
			}
			return resumed, err
		}),
		pause, acknowledge, a.seriesHistoryCommand(), a.putSeriesCommand(), a.moveCommand(), a.closeCommand(), a.eraseSeriesCommand(), a.deleteSeriesCommand())
	return a.byPrefix(command)
}

// onSeries is a subcommand that takes the series as an argument too, and prints it.
func (a *app) onSeries(name, short string, run func(context.Context, *session) (*client.Series, error)) *cobra.Command {
	return &cobra.Command{
		Use: name + " [NAME]", Short: short, Example: "  gapless series " + name + " invoices", Args: cobra.MaximumNArgs(1),
		PreRun: func(_ *cobra.Command, args []string) {
			if len(args) == 1 {
				a.series = args[0]
			}
		},
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error { return a.showSeries(run(ctx, s)) }),
	}
}

func (a *app) seriesHistoryCommand() *cobra.Command {
	command := a.onSeries("history", "List the changes of a series' settings", nil)
	command.RunE = a.inSeries(func(ctx context.Context, s *session, _ []string) error {
		return printAll(a, func(page client.Page) ([]client.SettingChange, *string, error) {
			found, err := s.SettingChanges(ctx, s.series, page)
			if err != nil {
				return nil, nil, err
			}
			return found.Changes, found.Next, nil
		}, []any{"AT", "SETTING", "OLD", "NEW", "BY"}, func(c client.SettingChange) []any {
			return []any{c.At.Format(time.RFC3339), c.Setting, string(c.Old), string(c.New), c.Actor}
		})
	})
	return command
}

func (a *app) putSeriesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "put NAME FILE", Short: "Create a series, or replace its settings", Args: cobra.ExactArgs(2),
		Long: `Create a series, or replace its settings. FILE is YAML or JSON, with the keys that a series
has in the configuration, or - for standard input. If the configuration file lists the series,
the next start applies that file's settings again, so change such a series in that file.`,
		Example: "  gapless series put receipts receipts.yaml",
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			content, err := a.readAll(args[1])
			if err != nil {
				return err
			}
			settings, err := config.ParseSeries(content, filepath.Dir(args[1]))
			if err != nil {
				return wrongCallf("%s: %w", args[1], err)
			}
			return invalidIsWrongCall(a.showSeries(s.PutSeries(ctx, args[0], api.WireSettings(settings))))
		}),
	}
}

func (a *app) listSeries(all []client.Series) {
	if a.json {
		for _, s := range all {
			a.printJSON(s)
		}
		return
	}
	t := newTable(a.out, "SERIES", "TARGET", "STATE", "DOCUMENTS", "NOTE")
	for _, s := range all {
		t.row(s.Name, s.Target, s.State, describeCounts(s.Counts), strings.Join(notes(&s), "; "))
	}
	t.end()
}

func notes(s *client.Series) []string {
	if s.Reason == nil {
		return s.Warnings
	}
	return append([]string{*s.Reason}, s.Warnings...)
}

func describeCounts(counts map[client.Status]int64) string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func (a *app) showSeries(s *client.Series, err error) error {
	if err != nil {
		return err
	}
	a.print(s, func() {
		t := newTable(a.out)
		defer t.end()
		t.field("series", s.Name)
		t.field("state", s.State)
		for _, note := range notes(s) {
			t.field("note", note)
		}
		t.field("documents", describeCounts(s.Counts))
		t.field("target", s.Target)
		t.field("former targets", strings.Join(s.FormerTargets, ", "))
		t.field("issuer", s.Issuer)
		t.field("format", s.Format)
		t.field("prefixes", strings.Join(s.Prefixes, ", "))
		t.field("reset", s.Reset+", in "+s.Timezone)
		t.field("backdate days", s.BackdateDays)
		t.field("archived before", s.ArchivedBefore)
		t.field("ordered", s.Ordered)
		t.field("on reject", s.OnReject)
		for _, c := range s.Counters {
			t.field(strings.Join(strings.Fields("counter "+c.Prefix+" "+c.Period), " "), fmt.Sprintf("%d to %d, last dated %s, %d left", c.First, c.Last, c.LastDate, c.Remaining))
		}
		if s.Reconciliation != nil {
			t.field("reconcile", s.Reconciliation.State+": "+describeReconciliation(s.Reconciliation))
		}
	})
	return nil
}

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Test a series' credentials, prefixes and lookups at its target", Args: cobra.NoArgs,
		Long: `Test the credentials, prefixes and lookups that a series needs at its target. No document is
sent. Run this against a test account before the first invoice. Run it again after the first
invoice: it then also looks up that invoice.`,
		Example: "  gapless check --series invoices",
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error {
			check, err := s.CheckTarget(ctx, s.series)
			if err != nil {
				return err
			}
			a.print(check, func() {
				t := newTable(a.out)
				defer t.end()
				for _, finding := range check.Findings {
					verdict := map[bool]string{true: "ok", false: "FAILS"}[finding.OK]
					if finding.Skipped {
						verdict = "skipped"
					}
					t.row(verdict, strings.TrimSuffix(finding.Check+": "+finding.Detail, ": "))
				}
			})
			if !check.OK {
				return errFindings
			}
			return nil
		}),
	}
}

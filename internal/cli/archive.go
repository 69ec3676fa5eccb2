package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) archiveCommand() *cobra.Command {
	var before string
	command := &cobra.Command{
		Use: "archive --before DATE", Short: "Move old final documents from the database to the archive", Args: cobra.NoArgs,
		Long: `Move the series' final documents that are dated before DATE to the archive. They can be read
as before. After this, no document of the series can take a date before DATE.

It is safe to stop this command and to run it again.`,
		Example: "  gapless archive --series invoices --before 2026-01-01",
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error {
			result, err := s.Archive(ctx, s.series, before)
			if err != nil {
				return invalidIsWrongCall(err)
			}
			a.print(result, func() {
				fmt.Fprintf(a.out, "Archived %s in %s.\n", plural(result.Documents, "document"), plural(result.Segments, "segment"))
				fmt.Fprintf(a.out, "No document of series %s can take a date before %s any more.\n", s.series, before)
				if result.LeftCount == 0 {
					return
				}
				fmt.Fprintf(a.out, "\nNot archived: %s.\n", plural(result.LeftCount, "older document"))
				t := newTable(a.out, "KEY", "NUMBER", "STATUS", "WHY")
				defer t.end()
				for _, d := range result.Left {
					t.row(d.Key, d.Number, string(d.Status), d.Reason)
				}
			})
			return nil
		}),
	}
	command.Flags().StringVar(&before, "before", "", "archive the documents dated before this `date`, given as YYYY-MM-DD")
	cobra.CheckErr(command.MarkFlagRequired("before"))
	return command
}

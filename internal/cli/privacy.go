package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) eraseCommand() *cobra.Command {
	return a.plainAction(&cobra.Command{
		Use: "erase KEY", Short: "Remove a final document's payloads and the target's messages about it",
		Long:    "Remove a final document's payloads, its search entries and the target's messages about it.\nIts number, its register entries and its key stay. This cannot be undone.",
		Example: "  gapless erase shop:order-7 --reason 'request 2026-114'",
	}).Command
}

func (a *app) searchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "search FIELD VALUE", Short: "Find documents by a searchable field of their payload", Args: cobra.ExactArgs(2),
		Example: "  gapless search /customer/tax_id 4540536920",
		RunE: a.inSeries(func(ctx context.Context, s *session, args []string) error {
			return printAll(a, func(page client.Page) ([]client.Document, *string, error) {
				found, err := s.Search(ctx, s.series, args[0], args[1], page)
				if err != nil {
					return nil, nil, err
				}
				return found.Documents, found.Next, nil
			}, documentHeader, documentCells)
		}),
	}
}

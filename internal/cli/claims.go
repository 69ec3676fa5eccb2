package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) claimCommand() *cobra.Command {
	var claim client.Claim
	command := &cobra.Command{
		Use: "claim RESOURCE CLAIMANT", Short: "Claim a resource; the earliest claimants win", Args: cobra.ExactArgs(2),
		Long: `Claim a resource. The outcome is won, already_yours (with the original rank and time), or
taken, which exits with 1. Asking again is always safe.`,
		Example: "  gapless resources put tickets --capacity 100\n  gapless claim tickets ayse",
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			claim.Claimant = args[1]
			result, err := s.Claim(ctx, args[0], claim)
			if err != nil {
				return invalidIsWrongCall(err)
			} else if result.Outcome == client.Taken {
				a.print(map[string]string{"outcome": result.Outcome, "resource": result.Resource}, func() { fmt.Fprintln(a.out, "taken: others claimed it first") })
				return errFindings
			}
			a.print(result, func() { fmt.Fprintf(a.out, "%s: rank %d, at %s\n", result.Outcome, result.Rank, moment(result.At)) })
			return nil
		}),
	}
	command.Flags().StringVar(&claim.ClaimID, "claim-id", "", "an `id` of this request, which is stored if the claim wins")
	return command
}

func (a *app) resourcesCommand() *cobra.Command {
	var open, taken bool
	var capacity int64
	header := []any{"RESOURCE", "CLAIMED", "CAPACITY", "OPEN"}
	cells := func(r client.Resource) []any { return []any{r.Name, r.Claimed, r.Capacity, r.Open} }
	put := &cobra.Command{
		Use: "put NAME", Short: "Create a resource, or change its capacity", Example: "  gapless resources put tickets --capacity 100", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			return printAll(a, func(client.Page) ([]client.Resource, *string, error) {
				resource, err := s.PutResource(ctx, args[0], capacity)
				if err != nil {
					return nil, nil, err
				}
				return []client.Resource{resource.Resource}, nil, nil
			}, header, cells)
		}),
	}
	put.Flags().Int64Var(&capacity, "capacity", 0, "how `many` can win")
	cobra.CheckErr(put.MarkFlagRequired("capacity"))
	command := a.listing("resources", "List and create resources, and show their winners", func(ctx context.Context, s *session, _ []string) error {
		var filter *bool
		if open != taken {
			filter = &open
		}
		return printAll(a, func(page client.Page) ([]client.Resource, *string, error) {
			list, err := s.Resources(ctx, filter, page)
			if err != nil {
				return nil, nil, err
			}
			return list.Resources, list.Next, nil
		}, header, cells)
	}, put, &cobra.Command{
		Use: "show NAME", Short: "List a resource's winners", Example: "  gapless resources show tickets", Args: cobra.ExactArgs(1), RunE: a.connected(a.listWinners),
	})
	command.PersistentFlags().BoolVar(&open, "open", false, "list only the resources that can still be won")
	command.PersistentFlags().BoolVar(&taken, "taken", false, "list only the resources that can no longer be won")
	return command
}

func (a *app) listWinners(ctx context.Context, s *session, args []string) error {
	return printAll(a, func(page client.Page) ([]client.Winner, *string, error) {
		resource, err := s.Resource(ctx, args[0], page)
		if err != nil {
			return nil, nil, err
		}
		return resource.Winners, resource.Next, nil
	}, []any{"RANK", "CLAIMANT", "AT", "CLAIM ID"}, func(w client.Winner) []any { return []any{w.Rank, w.Claimant, w.At, w.ClaimID} })
}

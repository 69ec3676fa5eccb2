package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) tokenCommand() *cobra.Command {
	return a.listing("token", "Create, list and revoke tokens", a.listTokens, a.createTokenCommand(), &cobra.Command{
		Use: "revoke ID", Short: "Revoke a token; every node refuses it within seconds", Example: "  gapless token revoke k3v7q2mzx4ab", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			token, err := s.RevokeToken(ctx, args[0])
			if err == nil {
				a.print(token, func() { fmt.Fprintf(a.out, "Revoked token %s, %s.\n", token.ID, printable(token.Name)) })
			}
			return err
		}),
	})
}

func (a *app) createTokenCommand() *cobra.Command {
	var wanted client.TokenRequest
	var lifetime string
	command := &cobra.Command{
		Use: "create NAME", Short: "Create a token, and print its secret once", Args: cobra.ExactArgs(1),
		Long: `Create a token, and print its secret, which is not stored. The register records NAME as the actor.

  submit    submit and cancel              operate  the other actions
  read      documents, series, register    claim    claim resources
  payloads  payload, XML, PDF and search   admin    everything

With --series, the token can access only those series. Separate several names with commas.
A pattern such as 'acme-*' makes it a tenant's token. With the scope admin, such a token
manages the targets, sinks and tokens within that pattern.`,
		Example: "  gapless token create shop --scopes submit,read --series invoices\n  gapless token create auditor --scopes read --expires 30d",
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			if err := a.refuseBlankSeries(); err != nil {
				return err
			}
			wanted.Name, wanted.Series = args[0], strings.FieldsFunc(a.series, func(r rune) bool { return r == ',' || r == ' ' })
			if lifetime != "" {
				duration, err := parseLifetime(lifetime)
				if err != nil {
					return wrongCallf("--expires is %q; use a number of days or hours, such as 90d or 12h", lifetime)
				}
				wanted.ExpiresAt = new(time.Now().Add(duration))
			}
			token, err := s.CreateToken(ctx, wanted)
			if err == nil {
				a.warn(token.Warnings)
				a.print(token, func() {
					fmt.Fprintf(a.errOut, "Created token %s. This is the only time that its secret is shown:\n", token.ID)
					fmt.Fprintln(a.out, token.Secret)
				})
			}
			return invalidIsWrongCall(err)
		}),
	}
	command.Flags().StringSliceVar(&wanted.Scopes, "scopes", nil, "what the token may do, as a comma-separated `list`")
	command.Flags().IntVar(&wanted.Rate, "rate", 0, "at most this many `requests` per second on one node (default: no limit)")
	command.Flags().StringVar(&lifetime, "expires", "", "how `long` the token is valid, such as 90d or 12h (default: it never expires)")
	cobra.CheckErr(command.MarkFlagRequired("scopes"))
	return command
}

func parseLifetime(text string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseInt(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

func (a *app) listTokens(ctx context.Context, s *session, _ []string) error {
	return printAll(a, func(page client.Page) ([]client.Token, *string, error) {
		list, err := s.Tokens(ctx, page)
		if err != nil {
			return nil, nil, err
		}
		return list.Tokens, list.Next, nil
	}, []any{"ID", "NAME", "SCOPES", "SERIES", "CREATED", "STATE"}, func(t client.Token) []any {
		state := "active"
		if t.RevokedAt != nil {
			state = "revoked"
		} else if t.ExpiresAt != nil {
			state = "until " + t.ExpiresAt.Format(time.RFC3339)
		}
		return []any{t.ID, t.Name, strings.Join(t.Scopes, ","), cmp.Or(strings.Join(t.Series, ","), "all"), t.CreatedAt.Format(time.DateOnly), state}
	})
}

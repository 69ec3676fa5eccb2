package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) keysCommand() *cobra.Command {
	return a.listing("keys", "List, rotate and retire the keys that seal stored data", func(ctx context.Context, s *session, _ []string) error {
		return a.showKeyring(s.Keyring(ctx))
	}, &cobra.Command{
		Use: "rotate", Short: "Add a key to the keyring, and seal with it from now on", Example: "  gapless keys rotate", Args: cobra.NoArgs,
		Long: `Add a key to the keyring, and seal with it as soon as every running node has it. Nodes that
share the file find it by themselves. Where each has a copy, copy the file to them and run
this again. Old data stays readable. Back the keyring up afterwards.`,
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			err := a.showKeyring(s.RotateKey(ctx))
			if err == nil {
				fmt.Fprintln(a.errOut, "The keyring has changed: back it up now.")
			}
			return err
		}),
	}, &cobra.Command{
		Use: "reseal", Short: "Put all stored data under the newest key", Example: "  gapless keys reseal", Args: cobra.NoArgs,
		RunE: a.connected(a.reseal),
	}, &cobra.Command{
		Use: "retire ID", Short: "Remove a key that no stored value needs", Example: "  gapless keys retire 1", Args: cobra.ExactArgs(1),
		Long: `Remove a key from the keyring, if no stored value needs it. Backups from before the reseal
still do, so keep a copy of the keyring for as long as you keep those.`,
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			id, err := strconv.Atoi(args[0])
			if err != nil {
				return wrongCallf("a key's id is a number; 'gapless keys' lists them")
			}
			return a.showKeyring(s.RetireKey(ctx, id))
		}),
	})
}

func (a *app) reseal(ctx context.Context, s *session, _ []string) error {
	progress, total := a.newProgress("resealing", -1), client.Resealing{Next: new("")}
	for total.Next != nil {
		step, err := patiently(ctx, s, func() (*client.Resealing, error) { return s.Reseal(ctx, *total.Next) })
		if err != nil {
			return err
		}
		total.Resealed, total.Next = total.Resealed+step.Resealed, step.Next
		_ = progress.Add(step.Resealed)
	}
	_ = progress.Finish()
	a.print(total, func() { fmt.Fprintf(a.out, "Resealed %s.\n", plural(total.Resealed, "value")) })
	return nil
}

func (a *app) showKeyring(keyring *client.Keyring, err error) error {
	if err != nil {
		return err
	}
	a.print(keyring, func() {
		t := newTable(a.out, "KEY", "STATE", "SINCE", "LACKED BY")
		defer t.end()
		for _, key := range keyring.Keys {
			since := "-"
			if key.ActivatedAt != nil {
				since = key.ActivatedAt.Format(time.RFC3339)
			}
			t.row(key.ID, key.State, since, strings.Join(key.LackedBy, ", "))
		}
	})
	return nil
}

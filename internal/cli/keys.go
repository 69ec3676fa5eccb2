package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/vault"
)

func (a *app) keysCommand() *cobra.Command {
	return a.listing("keys", "List, rotate and retire the keys that encrypt stored data", func(ctx context.Context, s *session, _ []string) error {
		return a.showKeyring(s.Keyring(ctx))
	}, a.keysInitCommand(), &cobra.Command{
		Use: "rotate", Short: "Add a key to the keyring, and encrypt with it from now on", Example: "  gapless keys rotate", Args: cobra.NoArgs,
		Long: `Add a key to the keyring, and encrypt with it as soon as every running node has it. Nodes that
share the keyring file find the key automatically. If each node has its own copy, copy the file
to every node and run this again. Old data stays readable. Back up the keyring afterwards.`,
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			err := a.showKeyring(s.RotateKey(ctx))
			if err == nil {
				fmt.Fprintln(a.errOut, "The keyring has changed: back it up now.")
			}
			return err
		}),
	}, &cobra.Command{
		Use: "reseal", Short: "Encrypt all stored data again, with the newest key", Example: "  gapless keys reseal", Args: cobra.NoArgs,
		RunE: a.connected(a.reseal),
	}, &cobra.Command{
		Use: "retire ID", Short: "Remove a key that no stored value needs", Example: "  gapless keys retire 1", Args: cobra.ExactArgs(1),
		Long: `Remove a key from the keyring, if no stored value needs it. Backups from before the reseal
still need the key, so keep a copy of the old keyring for as long as you keep those backups.`,
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			id, err := strconv.Atoi(args[0])
			if err != nil {
				return wrongCallf("a key's id is a number; 'gapless keys' lists them")
			}
			return a.showKeyring(s.RetireKey(ctx, id))
		}),
	})
}

func (a *app) keysInitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [FILE]", Short: "Create a new keyring, without a database", Args: cobra.MaximumNArgs(1),
		Long: `Write a new keyring to FILE; use - for standard output. Without FILE, it is written where the
configuration expects it. If every node of a new database has it, they can all start at once.
This command never replaces a file. An existing database can be decrypted only with its own keyring.`,
		Example: "  gapless keys init keyring.json",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return a.initKeyring(args[0])
			}
			c, err := a.loadConfig()
			if err != nil {
				return err
			}
			return a.initKeyring(c.Keyring)
		},
	}
}

func (a *app) initKeyring(path string) error {
	if path == "-" {
		return a.write(vault.Generate(), nil)
	}
	if _, err := os.Lstat(path); err == nil {
		return wrongCallf("%s exists; a keyring is never replaced, because the data that it encrypts would become unreadable", path)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), vault.Create(path)); err != nil {
		return wrongCallf("cannot write %s: %w", path, err)
	}
	a.print(map[string]string{"keyring": path}, func() { fmt.Fprintf(a.out, "Wrote %s. Back it up, separately from the database.\n", path) })
	return nil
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

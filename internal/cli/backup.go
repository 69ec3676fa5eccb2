package cli

import (
	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Back up a SQLite database, even while it is in use", Args: cobra.ExactArgs(1),
		Long: `Write a consistent copy of the SQLite database, which may be in use, to a new file.
The copy does not contain the keyring, and cannot be decrypted without it. Back up the
keyring too, and store it in another place.

To restore: stop gapless, remove gapless.db and its -wal and -shm files, and put the copy
in its place. Every series is then halted until you reconcile it.`,
		Example: "  gapless backup gapless-2026-12-25.db",
		RunE: func(command *cobra.Command, args []string) error {
			if a.serverURL() != "" {
				return wrongCallf("backup reads the database file, so run it on the server's machine, without --url or GAPLESS_URL")
			}
			c, err := a.loadConfig()
			if err != nil {
				return err
			} else if c.Database != "" {
				return wrongCallf("backup is for SQLite; back up PostgreSQL with pg_dump or pg_basebackup, as docs/backup.md describes")
			}
			if err := store.Backup(command.Context(), c.SQLitePath(), args[0]); err != nil {
				return err
			}
			a.print(map[string]string{"backup": args[0], "keyring": c.Keyring}, func() {
				command.Printf("Wrote %s. It can be decrypted only with the keyring %s, which it does not contain.\n", args[0], c.Keyring)
			})
			return nil
		},
	}
}

package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/node"
	"github.com/gapless/gapless/internal/store"
)

const ownerVariable = "GAPLESS_MIGRATE_DATABASE"

func (a *app) migrateCommand() *cobra.Command {
	var role string
	command := &cobra.Command{
		Use: "migrate", Short: "Create the database's tables, or bring them up to date", Args: cobra.NoArgs,
		Long: `Create the database's tables or bring them up to date, and do nothing else. A node does
this when it starts, if its database role may change the schema. Stop older nodes first.

The database is the postgres:// URL in ` + ownerVariable + `, or else the
one in the configuration. The keyring is not needed.`,
		Example: "  gapless migrate\n  " + ownerVariable + "=postgres://owner@db/gapless gapless migrate --grant gapless",
		RunE:    func(command *cobra.Command, _ []string) error { return a.migrate(command.Context(), role) },
	}
	command.Flags().StringVar(&role, "grant", "", "PostgreSQL `role` of the nodes, which may then read and write rows and nothing more")
	return command
}

func (a *app) migrate(ctx context.Context, role string) error {
	if a.serverURL() != "" {
		return wrongCallf("migrate works on the database itself, so run it without --url or GAPLESS_URL")
	}
	storage, err := a.storageToMigrate(role)
	if err != nil {
		return err
	}
	done, err := store.Migrate(ctx, storage, role)
	if err != nil {
		return err
	}
	a.print(struct {
		StoredFormat int `json:"stored_format"`
		Applied      int `json:"applied"`
	}{store.Format(), done.Steps}, func() {
		fmt.Fprintf(a.out, "Applied %s. The database has stored format %d.\n", plural(done.Steps, "migration"), store.Format())
	})
	return nil
}

func (a *app) storageToMigrate(role string) (store.Options, error) {
	if owner := os.Getenv(ownerVariable); owner != "" && !a.sandbox {
		return store.Options{PostgresURL: owner}, nil
	}
	c, err := a.loadConfig()
	switch {
	case err != nil:
		return store.Options{}, err
	case c.Database != "":
	case nothingIsHere(c):
		err = wrongCallf("this folder has neither %s nor a database; use --config, or set %s", config.DefaultFile, ownerVariable)
	case role != "":
		err = wrongCallf("--grant is for PostgreSQL; set %s, or database in the configuration", ownerVariable)
	default:
		err = makePrivateFolder(c.DataDir)
	}
	return node.Storage(c), err
}

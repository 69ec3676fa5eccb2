package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/vault"
)

const adminTokenFile = "admin-token"

func (a *app) serveCommand() *cobra.Command {
	var address, levelName string
	command := &cobra.Command{
		Use: "serve", Short: "Run the API and the workers", Args: cobra.NoArgs,
		Long: `Run the API and the workers. Logs go to standard error, as JSON lines.

The admin token is GAPLESS_ADMIN_TOKEN, or else is made at first start and kept in
` + adminTokenFile + ` in data_dir. On SIGTERM the node reserves nothing more, records the
calls under way, and exits with 0.`,
		Example: "  gapless serve --config gapless.yaml\n  gapless serve --sandbox",
		RunE: func(command *cobra.Command, _ []string) error {
			var level slog.Level
			if level.UnmarshalText([]byte(levelName)) != nil {
				return wrongCallf("--log-level is %q; use debug, info, warn or error", levelName)
			}
			lines := newLogWriter(a.errOut)
			defer lines.flush()
			return a.serve(command.Context(), address, slog.New(slog.NewJSONHandler(lines, &slog.HandlerOptions{Level: level})))
		},
	}
	command.Flags().StringVar(&address, "listen", "", "`host:port`, in place of the configuration's")
	command.Flags().StringVar(&levelName, "log-level", "info", "debug, info, warn or error")
	return command
}

func (a *app) serve(ctx context.Context, address string, log *slog.Logger) error {
	// A signal during the start is answered once the node is up, so that it still stops cleanly.
	n, err := a.openNode(context.WithoutCancel(ctx), log)
	if err != nil {
		return err
	}
	defer n.close()
	token, source, err := adminToken(n.config.DataDir)
	if err != nil {
		return err
	}
	listener, err := listen(context.WithoutCancel(ctx), cmp.Or(address, n.config.Listen))
	if err != nil {
		return err
	}
	handler := api.New(n.engine, api.Options{Token: token, Actor: "admin", Version: version(), Log: log})
	server := serveHTTP(listener, handler, log)
	stopWorkers := n.startWorkers(ctx)
	log.Info("listening", "url", "http://"+listener.Addr().String(), "admin_token_from", source, "version", version())

	err = server.wait(ctx)
	log.Info("stopping: calls under way are being finished")
	// In this order, requests that wait for those calls still get their results.
	stopWorkers()
	handler.EndWaits()
	server.stop()
	log.Info("stopped")
	return err
}

func adminToken(dataDir string) (token, source string, err error) {
	const variable = "GAPLESS_ADMIN_TOKEN"
	if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
		return token, variable, nil
	}
	path := filepath.Join(dataDir, adminTokenFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		if err = errors.Join(makePrivateFolder(dataDir), vault.WriteSecretOnce(path, []byte("gapless_"+rand.Text()+"\n"))); err == nil {
			content, err = os.ReadFile(path)
		}
	}
	if token = strings.TrimSpace(string(content)); err == nil && token == "" {
		err = wrongCallf("%s is empty; remove it to get a new token", path)
	}
	return token, path, err
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy a live SQLite database", Args: cobra.ExactArgs(1),
		Long: `Write a consistent copy of the SQLite database, which may be in use, to a new file.
The keyring is not in it, and the copy is useless without: back that up too, elsewhere.

To restore: stop gapless, remove gapless.db with its -wal and -shm, and put the copy in
its place. Every series is then halted until it is reconciled.`,
		Example: "  gapless backup gapless-2026-12-25.db",
		RunE: func(command *cobra.Command, args []string) error {
			if a.url != "" {
				return wrongCallf("backup reads the database file, so run it on the server's machine, without --url")
			}
			c, err := a.loadConfig()
			if err != nil {
				return err
			} else if c.Database != "" {
				return wrongCallf("backup is for SQLite; back PostgreSQL up with pg_dump or pg_basebackup, as docs/backup.md describes")
			}
			if err := store.Backup(command.Context(), c.SQLitePath(), args[0]); err != nil {
				return err
			}
			a.print(map[string]string{"backup": args[0], "keyring": c.Keyring}, func() {
				command.Printf("Wrote %s. It opens only with the keyring %s, which is not in it.\n", args[0], c.Keyring)
			})
			return nil
		},
	}
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/console"
	"github.com/gapless/gapless/internal/durable"
	"github.com/gapless/gapless/internal/node"
)

const (
	adminTokenFile = "admin-token"
	// memoryGoal is where the collector stops leaving room for garbage, so that a node under attack fits into 512 MiB.
	memoryGoal = 350 << 20
)

func (a *app) serveCommand() *cobra.Command {
	var address, levelName string
	var noDemo bool
	command := &cobra.Command{
		Use: "serve", Short: "Run the API, the console and the workers", Args: cobra.NoArgs,
		Long: `Run the API, the console and the workers. Logs go to standard error, as JSON lines.

The admin token is GAPLESS_ADMIN_TOKEN, or else is created at the first start and kept in
` + adminTokenFile + ` in data_dir. On SIGTERM the node stops reserving numbers, records the
results of the calls in progress, and exits with 0. On SIGHUP it reads the file's targets,
series, rules and events again. If the file has a mistake, it keeps the old settings.

With --sandbox it prints a link that signs in to the console. It also submits example
documents, unless the sandbox already has documents of yours.`,
		Example: "  gapless serve --config gapless.yaml\n  gapless serve --sandbox",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.logging(levelName, func(log *slog.Logger) error { return a.serve(command.Context(), address, noDemo, log) })
		},
	}
	command.Flags().StringVar(&address, "listen", "", "listen on this `host:port`, instead of the one in the configuration")
	command.Flags().StringVar(&levelName, "log-level", "info", "debug, info, warn or error")
	command.Flags().BoolVar(&noDemo, "no-demo", false, "with --sandbox, submit no example documents")
	return command
}

func (a *app) serve(ctx context.Context, address string, noDemo bool, log *slog.Logger) error {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryGoal)
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP) // for good, or one would kill a node that is stopping
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	token, source, err := adminToken(c.DataDir)
	if err != nil {
		return err
	}
	// A signal during the start is answered once the node is up, so that it still stops cleanly.
	starting := context.WithoutCancel(ctx)
	n, err := a.openNode(starting, c, node.Options{AdminSecret: token, AdminName: "admin", Log: log})
	if err != nil {
		return err
	}
	defer n.close()
	listener, url, err := listenAs(starting, cmp.Or(address, c.Listen), c.TLS, log)
	if err != nil {
		return err
	}
	pages := console.New(n.API, log)
	if a.sandbox {
		a.printSignInLink(url + pages.Invite(token))
	}
	server := serveHTTP(listener, pages, log)
	stopWorkers, stopConsuming := inBackground(ctx, n.Work), inBackground(ctx, n.Consume)
	stopDemo := inBackground(ctx, func(ctx context.Context) {
		if a.sandbox && !noDemo {
			showDemo(ctx, pages.Client(token), log)
		}
	})
	stopReloading := inBackground(ctx, func(ctx context.Context) { a.reloadOn(ctx, hangups, n.Node, log) })
	log.Info("listening", "url", url, "admin_token_from", source, "version", version())

	err = server.wait(ctx)
	log.Warn("stopping: calls in progress are being finished", "cause", cmp.Or(err, context.Cause(ctx)))
	stopDemo()
	stopReloading()
	// Requests that wait for those calls get their results before the server stops.
	stopConsuming()
	stopWorkers()
	n.API.EndWaits()
	server.stop()
	log.Info("stopped")
	return err
}

func (a *app) reloadOn(ctx context.Context, hangups <-chan os.Signal, n *node.Node, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if err := a.reload(ctx, n); err != nil {
			log.Error("the configuration was not reloaded; the old settings stay in use", "error", err)
		}
	}
}

func (a *app) reload(ctx context.Context, n *node.Node) error {
	path := config.Locate(a.configPath)
	if a.sandbox || path == "" {
		return errors.New("this node runs without a file, or in the sandbox")
	}
	c, err := config.Load(path)
	if err != nil {
		return err
	}
	return n.Reload(ctx, c)
}

// printSignInLink keeps the link out of the log, since it is as good as the token while the node runs.
func (a *app) printSignInLink(link string) {
	link = strings.NewReplacer("//[::]:", "//localhost:", "//0.0.0.0:", "//localhost:").Replace(link)
	a.print(map[string]string{"console": link}, func() { fmt.Fprintf(a.out, "Open the console: %s\n", link) })
}

func listenAs(ctx context.Context, address string, files config.TLS, log *slog.Logger) (listener net.Listener, url string, err error) {
	if listener, err = listen(ctx, address); err != nil {
		return nil, "", err
	}
	if files.CertFile != "" {
		secured, err := withTLS(listener, files, log)
		if err != nil {
			return nil, "", errors.Join(err, listener.Close())
		}
		return secured, "https://" + listener.Addr().String(), nil
	}
	if bound, ok := listener.Addr().(*net.TCPAddr); ok && !bound.IP.IsLoopback() {
		log.Warn("there is no TLS, so tokens and payloads cross the network unencrypted, unless a proxy adds TLS")
	}
	return listener, "http://" + listener.Addr().String(), nil
}

func adminToken(dataDir string) (token, source string, err error) {
	const variable = "GAPLESS_ADMIN_TOKEN"
	if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
		return token, variable, nil
	}
	path := filepath.Join(dataDir, adminTokenFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		if err = errors.Join(makePrivateFolder(dataDir), durable.CreateOnce(path, []byte(access.NewSecret()+"\n"))); err == nil {
			content, err = os.ReadFile(path)
		}
	}
	if token = strings.TrimSpace(string(content)); err == nil && token == "" {
		err = wrongCallf("%s is empty; remove it to get a new token", path)
	}
	return token, path, err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/engine"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target/httptarget"
)

// node is an engine in this process, with all that it needs.
type node struct {
	config *config.Config
	engine *engine.Engine
	// sandbox is the built-in target, with --sandbox.
	sandbox  *sandbox.Target
	cleanups []func()
}

func (n *node) atClose(cleanup func()) { n.cleanups = append(n.cleanups, cleanup) }

func (n *node) close() {
	for _, cleanup := range slices.Backward(n.cleanups) {
		cleanup()
	}
}

func (a *app) loadConfig() (*config.Config, error) {
	if a.sandbox {
		return a.sandboxConfig()
	}
	c, err := config.Load(config.Locate(a.configPath))
	if err != nil {
		return nil, wrongCall{err}
	}
	return c, nil
}

func (a *app) openNode(ctx context.Context, log *slog.Logger) (*node, error) {
	c, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(c.SQLitePath()); a.onlyReads && c.Implicit && err != nil {
		return nil, wrongCallf("this folder has neither %s nor a database at %s; use --config, --url or --sandbox", config.DefaultFile, c.SQLitePath())
	}
	n := &node{config: c}
	if err := n.open(ctx, a.sandbox, log); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *node) open(ctx context.Context, withSandbox bool, log *slog.Logger) error {
	c := n.config
	// With PostgreSQL and a keyring elsewhere, a node needs no folder, and may have nowhere to make one.
	if c.Database == "" || filepath.Dir(c.Keyring) == c.DataDir {
		if err := makePrivateFolder(c.DataDir); err != nil {
			return err
		}
	}
	if withSandbox {
		if err := n.startSandbox(ctx); err != nil {
			return err
		}
	}
	s, err := store.Open(ctx, store.Options{PostgresURL: c.Database, SQLitePath: c.SQLitePath(), KeyringPath: c.Keyring})
	if err != nil {
		return err
	}
	n.atClose(s.Close)
	options := engine.Options{
		Targets: map[string]engine.Destination{}, Series: c.Rules,
		MaxPayloadBytes: c.MaxPayloadBytes, LosslessFailover: c.LosslessFailover, Log: log,
	}
	// The series "default" is for a first try. It must not join a database that was set up with a file.
	if c.Implicit {
		if err := s.Read(ctx, "", func(tx *store.Tx) error {
			if len(tx.ListSeries("", 1)) > 0 {
				options.Series = nil
			}
			return nil
		}); err != nil {
			return err
		}
	}
	for name, settings := range c.Targets {
		t := httptarget.New(settings.URL, settings.Headers, settings.Concurrency)
		n.atClose(t.Close)
		options.Targets[name] = engine.Destination{Target: t, Policy: settings.Policy}
	}
	n.engine, err = engine.New(ctx, s, options)
	return err
}

func makePrivateFolder(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return wrongCallf("data_dir: %w", err)
	}
	return nil
}

// startWorkers returns a function that stops them cleanly.
func (n *node) startWorkers(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		n.engine.Run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

// httpServer is a server whose failure can be waited for.
type httpServer struct {
	*http.Server
	failed chan error
}

func serveHTTP(listener net.Listener, handler http.Handler, log *slog.Logger) httpServer {
	server := httpServer{failed: make(chan error, 1), Server: &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			server.failed <- fmt.Errorf("serving HTTP: %w", err)
		}
	}()
	return server
}

// wait returns when ctx ends, or with the error that ended the server.
func (s httpServer) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// stop lets the requests under way finish, for a while.
func (s httpServer) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if s.Shutdown(ctx) != nil {
		_ = s.Close()
	}
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, wrongCall{err}
	}
	return listener, nil
}

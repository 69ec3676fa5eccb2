package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/node"
)

// ownNode is a node in this process, with all that it needs.
type ownNode struct {
	*node.Node
	config *config.Config
	// faults counts those of the built-in targets, with --sandbox.
	faults   func() (lostReplies, errors, throttled int64)
	cleanups []func()
}

func (n *ownNode) atClose(cleanup func()) { n.cleanups = append(n.cleanups, cleanup) }

func (n *ownNode) close() {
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

// nothingIsHere reports whether there is neither a file nor a database, as when --config was forgotten.
func nothingIsHere(c *config.Config) bool {
	_, err := os.Stat(c.SQLitePath())
	return c.Implicit && err != nil
}

func (a *app) openNode(ctx context.Context, c *config.Config, options node.Options) (*ownNode, error) {
	n := &ownNode{config: c}
	if err := n.open(ctx, a.sandbox, options); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *ownNode) open(ctx context.Context, withSandbox bool, options node.Options) (err error) {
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
	options.Version = version()
	if n.Node, err = node.Open(ctx, c, options); err == nil {
		n.atClose(n.Close)
	}
	return err
}

func makePrivateFolder(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return wrongCallf("data_dir: %w", err)
	}
	return nil
}

// inBackground starts work, and returns a function that ends it and waits for it.
func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

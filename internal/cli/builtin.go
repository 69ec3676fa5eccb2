package cli

import (
	"context"
	_ "embed" // the sandbox's configuration
	"log/slog"
	"net/http"
	"path/filepath"
	"time"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
)

const sandboxFolder = "gapless-sandbox"

//go:embed builtin.yaml
var builtinConfig []byte

// sandboxConfig takes from a file named by --config only where to listen and which folder to start from.
func (a *app) sandboxConfig() (*config.Config, error) {
	c, err := config.Parse(builtinConfig, filepath.Dir(a.configPath))
	if err != nil || a.configPath == "" {
		return c, err
	}
	given, err := config.Load(a.configPath)
	if err != nil {
		return nil, wrongCall{err}
	}
	c.Listen = given.Listen
	return c, nil
}

// startSandbox runs the built-in targets on free loopback ports, and points the configuration at them.
func (n *ownNode) startSandbox(ctx context.Context) error {
	faults := sandbox.Faults{Latency: 100 * time.Millisecond, LostReplies: 0.05, Errors: 0.05, Throttling: 0.02}
	plain, err := sandbox.Open(ctx, filepath.Join(n.config.DataDir, "target.db"), faults)
	if err != nil {
		return err
	}
	n.atClose(func() { _ = plain.Close() })
	turkish, err := integrator.Open(ctx, integrator.Nilvera, filepath.Join(n.config.DataDir, "integrator.db"), faults)
	if err != nil {
		return err
	}
	n.atClose(func() { _ = turkish.Close() })
	registerPrefixes(turkish, n.config.Rules)
	n.faults = func() (lostReplies, errors, throttled int64) {
		return plain.LostReplies.Load() + turkish.LostReplies.Load(), plain.Errors.Load() + turkish.Errors.Load(), plain.Throttled.Load() + turkish.Throttled.Load()
	}
	for name, handler := range map[string]http.Handler{"sandbox": plain, "integrator": turkish} {
		listener, err := listen(ctx, "127.0.0.1:0")
		if err != nil {
			return err
		}
		n.atClose(serveHTTP(listener, handler, slog.New(slog.DiscardHandler)).stop)
		settings := n.config.Targets[name]
		settings.URL = "http://" + listener.Addr().String()
		n.config.Targets[name] = settings
	}
	return nil
}

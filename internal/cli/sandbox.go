package cli

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

const (
	sandboxFolder = "gapless-sandbox"
	sandboxTarget = "sandbox"
)

// sandboxConfig takes from a file named by --config only where to listen and which folder to start from.
func (a *app) sandboxConfig() (*config.Config, error) {
	policy := target.DefaultPolicy()
	policy.Timeout, policy.Settle, policy.Retry.Min, policy.Retry.Max = 2*time.Second, 2*time.Second, 50*time.Millisecond, 2*time.Second
	c := &config.Config{
		DataDir: sandboxFolder, MaxPayloadBytes: document.DefaultMaxPayloadBytes,
		// The port is known once the target has started.
		Targets: map[string]config.Target{sandboxTarget: {Kind: "http", URL: "http://127.0.0.1", Policy: policy}},
		Series: map[string]config.Series{"invoices": {Settings: series.Settings{
			Target: sandboxTarget, Format: "{prefix}{yyyy}{n:9}", Prefixes: []string{"ABC"},
			Reset: series.Yearly, Timezone: "Europe/Istanbul", BackdateDays: 7,
		}}},
	}
	if a.configPath != "" {
		given, err := config.Load(a.configPath)
		if err != nil {
			return nil, wrongCall{err}
		}
		c.Listen = given.Listen
	}
	return c, c.Complete(filepath.Dir(a.configPath))
}

// startSandbox runs the built-in target on a free loopback port, and points the configuration at it.
func (n *node) startSandbox(ctx context.Context) (err error) {
	faults := sandbox.Faults{Latency: 100 * time.Millisecond, LostReplies: 0.05, Errors: 0.05, Throttling: 0.02}
	if n.sandbox, err = sandbox.Open(ctx, filepath.Join(n.config.DataDir, "target.db"), faults); err != nil {
		return err
	}
	n.atClose(func() { _ = n.sandbox.Close() })
	listener, err := listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	n.atClose(serveHTTP(listener, n.sandbox, slog.New(slog.DiscardHandler)).stop)
	settings := n.config.Targets[sandboxTarget]
	settings.URL = "http://" + listener.Addr().String()
	n.config.Targets[sandboxTarget] = settings
	return nil
}

func (a *app) sandboxCommand() *cobra.Command {
	var address, state string
	var faults sandbox.Faults
	command := &cobra.Command{
		Use: "sandbox", Short: "Run a target that fails on request", Args: cobra.NoArgs,
		Long: `Run a target that speaks the http target's protocol, keeps its documents in a file,
and fails on request. A share is 0 to 1. A payload with "sandbox": "reject" is always
rejected. GET /documents, without a query, lists all that the target holds.`,
		Example: "  gapless sandbox --latency 200ms --lost-replies 0.05 --errors 0.05",
		RunE: func(command *cobra.Command, _ []string) error {
			for _, share := range []float64{faults.LostReplies, faults.Errors, faults.Throttling, faults.Rejections} {
				if share < 0 || share > 1 {
					return wrongCallf("a share must be 0 to 1, not %g", share)
				}
			}
			if min(faults.Latency, faults.Pending, faults.RetryAfter) < 0 {
				return wrongCallf("a duration must not be negative")
			}
			return a.runSandbox(command.Context(), address, state, faults)
		},
	}
	flags := command.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8421", "`host:port`")
	flags.StringVar(&state, "state", filepath.Join(sandboxFolder, "standalone-target.db"), "`file` for the target's documents")
	flags.DurationVar(&faults.Latency, "latency", 0, "mean time that a send takes")
	flags.Float64Var(&faults.LostReplies, "lost-replies", 0, "`share` of sends that are stored and never answered")
	flags.Float64Var(&faults.Errors, "errors", 0, "`share` of sends that get a 500")
	flags.Float64Var(&faults.Throttling, "throttling", 0, "`share` of sends that get a 429")
	flags.DurationVar(&faults.RetryAfter, "retry-after", 0, "the Retry-After of a 429")
	flags.Float64Var(&faults.Rejections, "rejections", 0, "`share` of documents that are rejected until amended")
	flags.DurationVar(&faults.Pending, "pending", 0, "how long a stored document has no verdict")
	return command
}

func (a *app) runSandbox(ctx context.Context, address, state string, faults sandbox.Faults) error {
	if err := makePrivateFolder(filepath.Dir(state)); err != nil {
		return err
	}
	t, err := sandbox.Open(ctx, state, faults)
	if err != nil {
		return wrongCall{err}
	}
	defer t.Close()
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(a.errOut, nil))
	server := serveHTTP(listener, t, log)
	defer server.stop()
	log.Info("listening", "url", "http://"+listener.Addr().String(), "state", state)
	return server.wait(ctx)
}

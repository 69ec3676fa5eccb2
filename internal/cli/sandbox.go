package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target/targets"
)

func (a *app) sandboxCommand() *cobra.Command {
	var address, state, kind string
	var faults sandbox.Faults
	command := &cobra.Command{
		Use: "sandbox", Short: "Run a simulated target, with the failures that you choose", Args: cobra.NoArgs,
		Long: `Run a simulated target that uses the http target's protocol and keeps its documents in a file.
The flags choose how often it fails: a share is a number from 0 to 1. A payload with
"sandbox": "reject" is always rejected. GET /documents, without a query, lists all its documents.

With --as it simulates an integrator instead. It accepts all credentials except "wrong". A buyer
with a 10-digit tax id is an e-Fatura user. A document with the note "sandbox: reject",
"sandbox: undeliverable" or "sandbox: buyer rejects" gets that result.`,
		Example: "  gapless sandbox --latency 200ms --lost-replies 0.05 --errors 0.05\n  gapless sandbox --as nilvera",
		RunE: func(command *cobra.Command, _ []string) error {
			for _, share := range []float64{faults.LostReplies, faults.Errors, faults.Throttling, faults.Rejections} {
				if share < 0 || share > 1 {
					return wrongCallf("a share must be 0 to 1, not %g", share)
				}
			}
			if min(faults.Latency, faults.Pending, faults.RetryAfter) < 0 {
				return wrongCallf("a duration must not be negative")
			}
			if kind != targets.HTTP && kind != targets.Nilvera && kind != targets.Izibiz {
				return wrongCallf("--as is %q; use http, nilvera or izibiz", kind)
			}
			return a.runSandbox(command.Context(), address, kind, cmp.Or(state, filepath.Join(sandboxFolder, "standalone-"+kind+".db")), faults)
		},
	}
	flags := command.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8421", "`host:port`")
	flags.StringVar(&kind, "as", targets.HTTP, "the `kind` of target: http, nilvera or izibiz")
	flags.StringVar(&state, "state", "", "`file` for the target's documents (default: one in "+sandboxFolder+")")
	flags.DurationVar(&faults.Latency, "latency", 0, "mean time that a send takes")
	flags.Float64Var(&faults.LostReplies, "lost-replies", 0, "`share` of sends that are stored and never answered")
	flags.Float64Var(&faults.Errors, "errors", 0, "`share` of sends that get a 500")
	flags.Float64Var(&faults.Throttling, "throttling", 0, "`share` of sends that get a 429")
	flags.DurationVar(&faults.RetryAfter, "retry-after", 0, "the Retry-After of a 429")
	flags.Float64Var(&faults.Rejections, "rejections", 0, "`share` of documents that are rejected until amended")
	flags.DurationVar(&faults.Pending, "pending", 0, "how long a stored document stays pending")
	return command
}

func (a *app) runSandbox(ctx context.Context, address, kind, state string, faults sandbox.Faults) error {
	if err := makePrivateFolder(filepath.Dir(state)); err != nil {
		return err
	}
	var t interface {
		http.Handler
		io.Closer
	}
	var err error
	if kind == targets.HTTP {
		t, err = sandbox.Open(ctx, state, faults)
	} else {
		t, err = a.openSimulator(ctx, kind, state, faults)
	}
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

// openSimulator gives the account the prefixes of the configuration's Turkish series, as a person would in the portal.
func (a *app) openSimulator(ctx context.Context, kind, state string, faults sandbox.Faults) (*integrator.Simulator, error) {
	simulator, err := integrator.Open(ctx, kind, state, faults)
	// The configuration may name variables that only the node is given.
	if c, unreadable := config.Load(config.Locate(a.configPath)); err == nil && unreadable == nil {
		registerPrefixes(simulator, c.Rules)
	}
	return simulator, err
}

func registerPrefixes(simulator *integrator.Simulator, all []*series.Rules) {
	for _, rules := range all {
		for _, kind := range rules.Kinds() {
			for _, prefix := range rules.PrefixesOf(kind) {
				simulator.SetRegistered(kind, prefix, true)
			}
		}
	}
}

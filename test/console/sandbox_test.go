package console_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/cli"
	. "github.com/gapless/gapless/internal/testenv"
)

// sandbox is a running "serve --sandbox", and a browser that has followed the link that it printed.
type sandbox struct {
	*plain
	api  *client.Client
	log  *lockedBuffer
	stop func()
}

func serveSandbox(t *testing.T, folder string, flags ...string) *sandbox {
	t.Helper()
	file := filepath.Join(folder, "gapless.yaml")
	Check(t, os.WriteFile(file, []byte("listen: 127.0.0.1:0"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	var out, log lockedBuffer
	var running sync.WaitGroup
	running.Go(func() {
		if status := cli.Run(ctx, append([]string{"serve", "--sandbox", "--config", file}, flags...), io.MultiReader(), &out, &log); status != 0 {
			t.Errorf("serve exited with %d: %s", status, log.String())
		}
	})
	stop := func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	Eventually(t, "serve has printed its link", func() bool { return strings.HasSuffix(out.String(), "\n") })
	base, path, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(out.String(), "Open the console:")), "/console/")
	token := strings.TrimSpace(string(Must(os.ReadFile(filepath.Join(folder, "gapless-sandbox", "admin-token")))(t)))
	s := &sandbox{newPlain(t, base), client.New(base, token), &log, stop}
	Equal(t, "the link has the token, and leads to", []any{strings.Contains(path, token), s.get("/console/" + path).path}, []any{false, "/"})
	return s
}

// It runs alone, since the sandbox's timeouts are real and short.
func TestTheSandboxHasWorkToShow(t *testing.T) {
	s := serveSandbox(t, t.TempDir())
	Eventually(t, "the demo is ready", func() bool { return strings.Contains(s.log.String(), "the demo is ready") })
	Eventually(t, "a delivery has failed", func() bool { return Must(s.api.Series(t.Context(), "invoices"))(t).Undelivered == 1 })
	Equal(t, "voided invoices", Must(s.api.Series(t.Context(), "invoices"))(t).Counts[client.Voided], 3)
	Contains(t, s.get("/").body, "3 held documents", "1 released number", "1 failed delivery")
	Contains(t, s.get("/console/resource?name=demo:treasure").body, "Taken", "ayşe")

	const undelivered = "?series=invoices&key=demo:order-1103"
	Contains(t, s.get("/console/series/invoices/content"+undelivered).body, "<Invoice")
	Equal(t, "the offers after the acknowledgement", s.post("/console/act/acknowledge"+undelivered, "reason", "sent again").offers(), "erase")
}

func TestTheDemoLeavesAUsedSandboxAlone(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	s := serveSandbox(t, folder, "--no-demo")
	Must(s.api.SubmitBatch(t.Context(), "default", []client.Submission{{Key: "mine", Payload: []byte(`{}`)}}))(t)
	s.stop()
	s = serveSandbox(t, folder)
	Eventually(t, "the demo has declined", func() bool { return strings.Contains(s.log.String(), "no demo") })
	Equal(t, "the documents", s.get("/console/series/default/documents").all(`document\?key=([^"]*)`), []string{"mine"})
	Equal(t, "the resources", len(Must(s.api.Resources(t.Context(), nil, client.Page{}))(t).Resources), 0)
}

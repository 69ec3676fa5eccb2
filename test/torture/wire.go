package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/gapless/gapless/internal/testenv"
)

// wire is a Toxiproxy between one node and PostgreSQL. It reads what passes, so that a fault hits an exact moment.
type wire struct {
	*toxiproxy.Proxy
	port               int
	toServer, toClient *tripwire
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func newWire(databasePort int) (*wire, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	toxics.Register("tripwire", new(tripwire))
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	w := &wire{port: port, Proxy: toxiproxy.NewProxy(server, "database", loopback(port), loopback(databasePort))}
	for stream, toxic := range map[string]**tripwire{"upstream": &w.toServer, "downstream": &w.toClient} {
		added, err := w.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": "tripwire", "stream": %q}`, stream)))
		if err != nil {
			return nil, err
		}
		*toxic, _ = added.Toxic.(*tripwire)
	}
	return w, w.Start()
}

func (w *wire) leadTo(databasePort int) error {
	return w.Update(&toxiproxy.Proxy{Listen: w.Listen, Upstream: loopback(databasePort), Enabled: true})
}

// tripwire is a toxic that passes everything but the one chunk that springs its trap.
type tripwire struct{ armed atomic.Pointer[trap] }

type trap struct {
	matches func(chunk []byte) bool
	// spring returns how much of the chunk goes on. If that is not all, the connection is then closed.
	spring func(chunk []byte) int
	sprung chan struct{}
}

// Pipe implements toxics.Toxic. A tripwire is never removed, so it need not be interruptible.
func (w *tripwire) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	for chunk := range stub.Input {
		if stub.Closed() {
			continue
		}
		whole := len(chunk.Data)
		if t := w.armed.Load(); t != nil && t.matches(chunk.Data) && w.armed.CompareAndSwap(t, nil) {
			chunk.Data = chunk.Data[:t.spring(chunk.Data)]
			close(t.sprung)
		}
		cut := len(chunk.Data) < whole
		if stub.Output <- chunk; cut {
			stub.Close()
		}
	}
}

// catch sets a trap, and reports whether it sprang. It may not, as while every series is halted.
func (w *tripwire) catch(ctx context.Context, matches func([]byte) bool, spring func([]byte) int) bool {
	t := &trap{matches, spring, make(chan struct{})}
	w.armed.Store(t)
	select {
	case <-t.sprung:
		return true
	case <-ctx.Done():
	case <-time.After(chance):
	}
	if w.armed.CompareAndSwap(t, nil) {
		return false
	}
	<-t.sprung
	return true
}

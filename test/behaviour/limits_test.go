package behaviour_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/inprocess"
	assembly "github.com/gapless/gapless/internal/node"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

func TestAHugeNumberIsRefusedBeforeASchemaComparesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	in := w.withQueue()
	const schema = `{"properties": {"a": {"items": {"minimum": %s}}}}`
	w.start(client.Settings{Target: "local", Schema: fmt.Appendf(nil, schema, "0")})
	for _, number := range []string{"1e999999999", "1E-401", "1e99999999999999999999", strings.Repeat("9", 401)} {
		refused(t, w.refusal(client.Submission{Key: "k", Payload: []byte(`{"a": [1, ` + number + `]}`)}), client.CodeInvalid, "payload/a/1 is a number")
		refused(t, errOf(w.PutSeries(w.ctx, "other", client.Settings{Schema: fmt.Appendf(nil, schema, number)})), client.CodeInvalid, "schema/properties/a/items/minimum")
	}
	w.issue(client.Submission{Key: "large", Payload: []byte(`{"a": [1.7976931348623157e+308, 5e-324]}`)})

	in.publish(`{"series":"invoices","key":"k","payload":{"a":[1e999999999]}}`, submitting("behind it"))
	Eventually(t, "the message behind it is stored", func() bool { return w.series().Counts[client.Issued] == 2 })
	Eventually(t, "it is a dead letter", func() bool { return len(w.deadLetters()) == 1 })
}

// panicking has a bug in its handling of the reply to one key's send.
type panicking struct {
	http.RoundTripper
	key string
}

func (p panicking) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	response, err := p.RoundTripper.RoundTrip(r)
	if err == nil && bytes.Contains(body, []byte(p.key)) {
		_ = response.Body.Close()
		panic("a bug")
	}
	return response, err
}

func TestAPanicOverAReplyMakesItsDocumentUncertain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	network := wire.ClientOver(panicking{w.target.Client().Transport, "unlucky"})
	w.machine = &assembly.Machine{Env: worker.System(), StartCall: func(call func()) { go call() }, Network: network, PublicNetwork: network}
	w.start(client.Settings{})
	Equal(t, "numbers", []string{w.issue(order("unlucky")), w.issue(order("next"))}, []string{"1", "2"})
	Equal(t, "sends and lookups", []int{len(w.sendsOf("unlucky")), len(w.target.Calls(ByUUID))}, []int{1, 1})
	Contains(t, w.log.String(), "a panic was contained", "a bug", "limits_test.go")
}

func TestWaitingCallersKeepNoOtherRequestOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	opened := Must(w.open())(t)
	defer opened.Close()
	api := client.New(inprocess.URL, Token)
	api.HTTPClient = &http.Client{Transport: inprocess.NewTransport(opened.API, slog.New(slog.DiscardHandler))}
	Must(api.PutSeries(w.ctx, inv, client.Settings{}))(t)
	Must(api.SubmitBatch(w.ctx, inv, orders("k", 1, 1)))(t)

	var callers sync.WaitGroup
	var full atomic.Bool
	for range 4097 {
		callers.Go(func() {
			if _, err := api.Get(w.ctx, inv, "k1", time.Minute); err != nil && strings.Contains(err.Error(), "too many requests in progress") {
				full.Store(true)
			}
		})
	}
	defer callers.Wait()
	defer opened.API.EndWaits()
	Eventually(t, "no more can wait", full.Load)
	Equal(t, "the state", Must(api.Pause(w.ctx, inv, ""))(t).State, client.Paused)
}

package conformance_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/izibiz"
	"github.com/gapless/gapless/internal/target/nilvera"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

const company, person = "1234567890", "10000000146"

var kinds = []ubltr.Kind{ubltr.EInvoice, ubltr.EArchive, ubltr.Internet, ubltr.Despatch}

type client = target.Integrator

// exchange is a call as it passed between a client and its simulator.
type exchange struct {
	request *http.Request
	body    []byte
	reply   *httptest.ResponseRecorder
}

func (x exchange) mentions(text string) bool {
	return strings.Contains(x.request.Method+" "+x.request.URL.String()+" "+string(x.body), text)
}

// interception may change the simulator's reply, or cut the connection.
type interception func(x exchange)

type world struct {
	client
	// mapped means that the client is the vendor's file in examples/mapped. It has only e-Fatura, and the methods of a target.Target.
	mapped    bool
	t         *testing.T
	vendor    string
	simulator *integrator.Simulator
	server    *httptest.Server
	elapsed   atomic.Int64

	mu        sync.Mutex
	exchanges []exchange
	intercept interception
}

func onBoth(t *testing.T, faults sandbox.Faults, test func(t *testing.T, w *world)) {
	t.Parallel()
	for _, vendor := range []string{integrator.Nilvera, integrator.Izibiz} {
		t.Run(vendor, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, vendor, faults))
		})
	}
}

// onAll is onBoth, and again with the mapped examples.
func onAll(t *testing.T, faults sandbox.Faults, test func(t *testing.T, w *world)) {
	t.Parallel()
	for _, vendor := range []string{integrator.Nilvera, integrator.Izibiz} {
		withEachClient(t, vendor, faults, test)
	}
}

func withEachClient(t *testing.T, vendor string, faults sandbox.Faults, test func(t *testing.T, w *world)) {
	for name, mapped := range map[string]bool{vendor: false, vendor + " mapped": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, vendor, faults)
			w.mapped = mapped
			w.client = w.connect("secret")
			test(t, w)
		})
	}
}

// own leaves out the kinds that the client does not send.
func (w *world) own(all []ubltr.Kind) []ubltr.Kind {
	if w.mapped {
		return []ubltr.Kind{ubltr.EInvoice}
	}
	return all
}

// onlyTarget panics in an integrator's other methods.
type onlyTarget struct {
	target.Target
	lacking
}

type lacking struct{ target.Integrator }

func (w *world) openExample(secret string, connections wire.Client) client {
	file := string(Must(os.ReadFile("../../../examples/mapped/" + w.vendor + ".yaml"))(w.t))
	file = os.Expand(file, func(name string) string {
		if strings.HasSuffix(name, "_URL") {
			return w.server.URL
		}
		return secret
	})
	return onlyTarget{Target: Must(config.Parse([]byte(file), w.t.TempDir()))(w.t).Targets[w.vendor].Open(connections)}
}

func newWorld(t *testing.T, vendor string, faults sandbox.Faults) *world {
	return openWorld(t, vendor, filepath.Join(t.TempDir(), "state.db"), faults)
}

func openWorld(t *testing.T, vendor, path string, faults sandbox.Faults) *world {
	w := &world{t: t, vendor: vendor, simulator: Must(integrator.Open(t.Context(), vendor, path, faults))(t)}
	w.simulator.SetClock(func() time.Time { return time.Unix(1_800_000_000, w.elapsed.Load()) })
	w.server = httptest.NewServer(w)
	t.Cleanup(func() {
		w.server.Close()
		Check(t, w.simulator.Close())
	})
	w.client = w.connect("secret")
	return w
}

func (w *world) connect(secret string) client {
	connections := wire.NewClient(4)
	var c client = nilvera.New(w.server.URL, nilvera.Options{APIKey: secret, TemplateUUID: uuidOf(0)}, connections)
	if w.vendor == integrator.Izibiz {
		c = izibiz.New(w.server.URL, izibiz.Options{Username: "user", Password: secret, SenderAlias: "urn:mail:gb@seller.example"}, connections)
	}
	if w.mapped {
		c = w.openExample(secret, connections)
	}
	w.t.Cleanup(connections.Close)
	return c
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	x := exchange{r, body, httptest.NewRecorder()}
	w.mu.Lock()
	w.exchanges = append(w.exchanges, x)
	intercept := w.intercept
	w.mu.Unlock()
	w.simulator.ServeHTTP(x.reply, r)
	if intercept != nil {
		intercept(x)
	}
	maps.Copy(out.Header(), x.reply.Header())
	out.WriteHeader(x.reply.Code)
	_, _ = out.Write(x.reply.Body.Bytes())
}

func (w *world) script(intercept interception) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.intercept = intercept
}

// replace answers in the simulator's place to every call that mentions a text, logins aside.
func (w *world) replace(text string, status int, body string) {
	w.script(func(x exchange) {
		if x.mentions(text) && !x.mentions("LoginRequest") {
			x.reply.Code, x.reply.Body = status, bytes.NewBufferString(body)
			x.reply.Header().Set("Content-Type", "text/plain")
		}
	})
}

func (w *world) calls(text string) (matching []exchange) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, x := range w.exchanges {
		if x.mentions(text) {
			matching = append(matching, x)
		}
	}
	return matching
}

func (w *world) sends() int {
	return len(w.calls("/Send/Xml")) + len(w.calls(":Send")) + len(w.calls("ArchiveInvoiceExtendedRequest"))
}

func (w *world) wait(duration time.Duration) { w.elapsed.Add(int64(duration)) }

func (w *world) ledger() []integrator.Document { return Must(w.simulator.Ledger(w.t.Context()))(w.t) }

func (w *world) issue(d target.Document) target.Document {
	w.t.Helper()
	expect(w.t, "the send of "+d.Number, w.Send(w.t.Context(), d), target.Stored)
	return d
}

func expect(t *testing.T, what string, answer target.Answer, want target.Outcome) {
	t.Helper()
	Equal(t, what+" ("+answer.Explanation()+")", answer.Outcome, want)
}

// answerOf drops a call's value.
func answerOf[T any](_ T, answer target.Answer) target.Answer { return answer }

func uuidOf(n int) string { return fmt.Sprintf("abcdef00-0000-4000-8000-%012d", n) }

// draft describes a test document. Its other fields follow from the kind.
type draft struct {
	kind                               ubltr.Kind
	n                                  int
	uuid, date, profile, buyer, extras string
}

func (d draft) document() target.Document {
	root, party, profile, buyer := "Invoice", "AccountingCustomerParty", "TEMELFATURA", company
	switch d.kind {
	case ubltr.Despatch:
		root, party, profile = "DespatchAdvice", "DeliveryCustomerParty", "TEMELIRSALIYE"
	case ubltr.Internet:
		for _, detail := range [][2]string{{"IS_INTERNET", "true"}, {"SEND_TYPE", "ELEKTRONIK"}, {"INT_WEBSITE", "shop.example"}, {"INT_PAYMENT_METHOD", "DIGER"}} {
			d.extras += tags("cac:AdditionalDocumentReference", tags("cbc:ID", detail[1]), tags("cbc:DocumentTypeCode", detail[0]))
		}
		fallthrough
	case ubltr.EArchive:
		profile, buyer = "EARSIVFATURA", person
	}
	document := target.Document{
		Number: fmt.Sprintf("ABC2026%09d", d.n), UUID: cmp.Or(d.uuid, uuidOf(d.n)), IssueDate: cmp.Or(d.date, "2026-03-05"),
		Route: ubltr.Route{Kind: d.kind, SenderTaxID: "4540536920", RecipientTaxID: cmp.Or(d.buyer, buyer)},
	}
	if profile != "EARSIVFATURA" && document.Route.RecipientTaxID == company {
		document.Route.Alias = "urn:mail:pk+1@buyer.example"
	}
	document.Content = fmt.Appendf(nil, `<?xml version="1.0" encoding="UTF-8"?>
<%[1]s xmlns="urn:test" xmlns:cbc="urn:cbc" xmlns:cac="urn:cac"><cbc:ProfileID>%[3]s</cbc:ProfileID><cbc:ID>%s</cbc:ID>
<cbc:UUID>%s</cbc:UUID><cbc:IssueDate>%s</cbc:IssueDate><cbc:Note>Işık &amp; Söğüt &lt;Şti&gt;</cbc:Note>%s
<cac:%[2]s><cac:Party><cac:PartyIdentification><cbc:ID schemeID="VKN">%[8]s</cbc:ID></cac:PartyIdentification></cac:Party></cac:%[2]s></%[1]s>`,
		root, party, cmp.Or(d.profile, profile), document.Number, strings.ToUpper(document.UUID), document.IssueDate, d.extras,
		document.Route.RecipientTaxID)
	return document
}

func sample(kind ubltr.Kind, n int) target.Document { return draft{kind: kind, n: n}.document() }

func note(text string) string { return "<cbc:Note>" + text + "</cbc:Note>" }

func byUUID(d target.Document) target.Query {
	return target.Query{UUID: d.UUID, Kinds: []ubltr.Kind{d.Route.Kind}}
}

func byNumber(d target.Document) target.Query {
	return target.Query{Number: d.Number, Kinds: []ubltr.Kind{d.Route.Kind}}
}

func revocationOf(d target.Document) target.Revocation {
	return target.Revocation{UUID: d.UUID, Number: d.Number, Kind: d.Route.Kind, Reason: "<iade> & iptal"}
}

func (w *world) PDF(ctx context.Context, query target.Query) ([]byte, target.Answer) {
	return w.Fetch(ctx, query, target.PDF)
}

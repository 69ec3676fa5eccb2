package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func documentPage(series, key string) string {
	return "/console/series/" + series + "/document?key=" + key
}

func TestOnlySafeActionsAreOffered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	p := w.signedIn(Token)
	w.submit("invoices", "fine", "", "")
	w.submit("invoices", "rejected", "reject", "")
	w.submit("invoices", "used", "stored rejection", "")
	w.submit("credits", "ordered", "reject", "")
	Must(w.SubmitBatch(w.ctx, "credits", []client.Submission{{Key: "queued", Payload: []byte(`{}`)}}))(t)
	w.target.Script(func(call Call) *Reply {
		return &Reply{Status: map[Kind]int{Send: http.StatusBadGateway, ByUUID: http.StatusGone}[call.Kind]}
	})
	w.submit("invoices", "undecidable", "", "")
	for page, offers := range map[string]string{
		documentPage("invoices", "fine"):        "revoke erase",
		documentPage("invoices", "rejected"):    "amend retry release void",
		documentPage("invoices", "used"):        "void",
		documentPage("invoices", "undecidable"): "retry confirm force-void",
		documentPage("credits", "ordered"):      "amend retry release",
		documentPage("credits", "queued"):       "amend cancel",
	} {
		Equal(t, "the offers at "+page, p.get(page).offers(), offers)
	}

	const act = "/console/act/"
	Contains(t, p.post(act+"void?series=invoices&key=used", "reason", " ").body, "Give a reason")
	Contains(t, p.post(act+"void?series=invoices&key=undecidable", "reason", "kept").body, "Not yet", `value="kept"`)
	reader := w.signedIn(w.token("auditor", nil, client.ScopeRead).Secret)
	Equal(t, "a reader's void", reader.post(act+"void?series=invoices&key=used", "reason", "no").status, 403)
	w.target.Script(w.byFate)
	for _, step := range []struct {
		action, series, key string
		want                client.Status
	}{
		{"force-void", "invoices", "undecidable", client.Voided},
		{"revoke", "invoices", "fine", client.Revoked},
		{"release", "invoices", "rejected", client.Failed},
		{"cancel", "credits", "queued", client.Cancelled},
	} {
		Equal(t, step.action, p.post(act+step.action+"?series="+step.series+"&key="+step.key, "reason", "why").status, 200)
		Equal(t, "after "+step.action, w.status(step.series, step.key), step.want)
	}
	Equal(t, "the released number's offers", p.get("/console/series/invoices/number?number=A-0002").offers(), "void-number")
	Contains(t, p.post(act+"void-number?series=invoices&number=A-0002", "reason", "nobody came").body, "The number is voided.", "nobody came")
}

func TestStuckDocumentsHaltsAndDeadLetters(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	p := w.signedIn(Token)
	w.submit("credits", "slow", "pending", "")
	Contains(t, p.get("/console/attention").body, "Nothing needs you")
	w.skew.Add(int64(6 * time.Minute))
	Contains(t, p.get("/").body, "Documents are stuck")
	Contains(t, p.get("/console/attention").body, "C-0001", "has given no verdict yet")

	w.submit("invoices", "typo", "reject", "")
	w.target.Store(Record{UUID: "0b0c52b4-4d0e-4c43-9a3e-3f0f3f6c1a11", Number: "A-0002"}, "accepted")
	w.submit("invoices", "second", "", "")
	Contains(t, p.get("/").body, "Something is wrong", "invoices has halted")
	Equal(t, "the offers during the halt", p.get("/console/attention").offers(), "reconcile pause")
	Contains(t, p.post("/console/act/reconcile?series=invoices", "window", "3", "reason", "the portal was used").body, "is being reconciled")
	w.skew.Add(int64(2 * time.Hour))
	Eventually(t, "the series has resumed", func() bool { return Must(w.Series(w.ctx, "invoices"))(t).State == client.Active })
	Contains(t, p.get("/console/series/invoices").body, `title="A-0002: Used outside"`)

	w.receive(map[string]any{"series": "later", "key": "early", "payload": map[string]any{}})
	w.receive(map[string]any{"series": "never", "key": "astray", "payload": map[string]any{}})
	Contains(t, p.get("/console/attention").body, "a series or a document that does not exist", "early", "astray")
	Contains(t, p.get("/console/letter?letter=1").body, `"series":"later"`)
	Must(w.PutSeries(w.ctx, "later", client.Settings{}))(t)
	p.post("/console/act/replay?letter=1")
	Equal(t, "the replayed message", w.status("later", "early"), client.Issued)
	p.post("/console/act/drop?letter=2", "reason", "sent by a test system")
	Equal(t, "dead letters", Must(w.Overview(w.ctx))(t).DeadLetters, 0)
	Contains(t, w.log.String(), "sent by a test system")
}

func TestAnOutageShowsOnTheOverview(t *testing.T) {
	t.Parallel()
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(webhook.Close)
	w := newWorld(t, "", "events: [{name: erp, webhook: '"+webhook.URL+"', secret: whsec_"+strings.Repeat("A", 32)+"}]")
	p := w.signedIn(Token)
	w.submit("invoices", "fine", "", "")
	w.skew.Add(int64(3 * time.Minute))
	Contains(t, p.get("/").body, "Events for erp are 3 min behind", "1 waiting", "Breaker closed")

	w.target.Script(func(Call) *Reply { return &Reply{Status: http.StatusUnauthorized} })
	for i := range 10 {
		Must(w.SubmitBatch(w.ctx, "invoices", []client.Submission{{Key: fmt.Sprint(i), Payload: []byte(`{}`)}}))(t)
	}
	Eventually(t, "the overview reports the breaker", func() bool { return strings.Contains(p.get("/").body, "Calls to remote are failing") })
}

func TestRetryConfirmErasePauseAndResume(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	p := w.signedIn(Token)
	w.submit("invoices", "rejected", "reject", "")
	w.target.Script(func(call Call) *Reply {
		return &Reply{Status: map[Kind]int{Send: http.StatusBadGateway, ByUUID: http.StatusGone}[call.Kind]}
	})
	w.submit("invoices", "undecidable", "", "")
	w.target.Script(nil)
	act := func(action, key string) {
		t.Helper()
		Equal(t, action, p.post("/console/act/"+action+"?series=invoices"+key, "reason", "why").status, 200)
	}
	act("retry", "&key=rejected")
	act("confirm", "&key=undecidable")
	Equal(t, "statuses", []client.Status{w.status("invoices", "rejected"), w.status("invoices", "undecidable")}, []client.Status{client.Issued, client.Issued})
	act("erase", "&key=rejected")
	_, err := w.Payload(w.ctx, "invoices", "rejected")
	Contains(t, fmt.Sprint(err), "erased")
	act("pause", "")
	Equal(t, "state", Must(w.Series(w.ctx, "invoices"))(t).State, client.Paused)
	act("resume", "")
	Equal(t, "state", Must(w.Series(w.ctx, "invoices"))(t).State, client.Active)
}

func TestAFormThatIsOutOfDateChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	p := w.signedIn(Token)
	Must(w.Pause(w.ctx, "invoices", ""))(t)
	Must(w.SubmitBatch(w.ctx, "invoices", []client.Submission{{Key: "a", Payload: []byte(`{}`)}}))(t)
	const form = "/console/act/amend?series=invoices&key=a"
	Contains(t, p.get(form).body, `name="version" value="1"`)
	Contains(t, p.post(form, "version", "1", "payload", `{"by": "first"}`).body, "The amendment is saved")
	second := p.post(form, "version", "1", "payload", `{"by": "second"}`)
	Equal(t, "status", second.status, http.StatusConflict)
	Contains(t, second.body, "has changed since you opened this form", "second", `name="version" value="2"`)
	Equal(t, "payload", string(Must(w.Payload(w.ctx, "invoices", "a"))(t)), `{"by":"first"}`)
}

package behaviour_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAProducerLearnsOnlyWhereAnothersDocumentStands(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{})
	w.onKeys(&Reply{Status: 422, Body: `{"reason":"the buyer Deniz is unknown"}`}, "theirs")
	w.submit(order("theirs"))
	theirs := w.awaitHeld("theirs", "rejected")
	ask := func(scopes, path, body string) string {
		_, answer := w.raw("POST", "/v1/series/invoices/"+path, body, "Authorization", "Bearer "+w.token("t", scopes).Secret)
		return answer
	}
	const other = `{"key":"theirs","payload":{}}`
	for path, body := range map[string]string{"documents": other, "batches": `{"documents":[` + other + `]}`, "documents/theirs/cancel": `{"version":99}`} {
		Contains(t, ask("submit read", path, body), "Deniz", theirs.UUID)
		answer := ask("submit", path, body)
		Contains(t, answer, `"status":"held"`, `"number":"1"`)
		Equal(t, path+" tells more", strings.Contains(answer, "Deniz") || strings.Contains(answer, theirs.UUID), false)
	}
	Contains(t, ask("submit", "documents", `{"key":"theirs","payload":{"key":"theirs"}}`), "Deniz")
}

func TestATenantDoesNotLearnOfAnothersUUIDs(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.put("mine", client.Settings{Target: "local"})
		w.put("beside", client.Settings{Issuer: "other"})
		w.issue(order("theirs"))
		uuid := w.get("theirs").UUID
		submit := func(by *client.Client, series, key string) (*client.Document, error) {
			d, _, err := by.Submit(w.ctx, series, client.Submission{Key: key, UUID: uuid, Payload: []byte(`{}`)}, client.MaxWait)
			return d, err
		}
		tenant := w.as(w.token("t", "submit", "mine", "beside"))
		refused(t, errOf(submit(w.Client, "mine", "a")), client.CodeInvalid, "another key")
		refused(t, errOf(submit(tenant, "beside", "a")), client.CodeInvalid, "another key") // the target would confuse the two
		for range 2 {
			d := Must(submit(tenant, "mine", "a"))(t)
			Equal(t, "document", []any{d.UUID, d.Status, d.Number}, []any{uuid, client.Issued, "1"})
		}
		refused(t, errOf(submit(tenant, "mine", "b")), client.CodeInvalid, "another key")
		Equal(t, "problems", Must(w.Audit(w.ctx, "mine", client.AuditOptions{Payloads: true}))(t).Problems, nil)
	})
}

func TestAnUnknownSeriesInATokenOrASinkGetsAWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.settings = "series: {invoices: {}}"
	w.withWebhooks("series: [invoices, invioces]")
	w.node = w.addNode()
	Contains(t, w.log.String(), `does not exist yet","sink":"hook0","series":"invioces"`)
	Equal(t, "warnings in the log", strings.Count(w.log.String(), "does not exist yet"), 1)
	Equal(t, "warnings", w.token("t", "read", inv, "invioces").Warnings, []string{"there is no series invioces yet; if the name is mistyped, revoke the token"})
}

func TestAWholeNumberIsAKeyByHTTPToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{Target: "local"})
	for path, body := range map[string]string{"documents": `{"key":%s,"payload":{}}`, "batches": `{"documents":[{"key":%s,"payload":{}}]}`} {
		_, answer := w.raw("POST", "/v1/series/invoices/"+path, fmt.Sprintf(body, "12345678901234567890"))
		Contains(t, answer, `"key":"12345678901234567890"`)
		_, answer = w.raw("POST", "/v1/series/invoices/"+path, fmt.Sprintf(body, "1.0"))
		Contains(t, answer, "key must be a string or a whole number")
	}
	Equal(t, "documents", len(w.documents()), 1)
}

package behaviour_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

var (
	fieldKey    = client.FieldKey{ID: "new", Key: []byte(strings.Repeat("n", 32))}
	oldFieldKey = client.FieldKey{ID: "old", Key: []byte(strings.Repeat("o", 32))}
	fieldKeys   = fmt.Sprintf("field_keys: [{id: new, key: %q}, {id: old, key: %q}]\n",
		base64.StdEncoding.EncodeToString(fieldKey.Key), base64.StdEncoding.EncodeToString(oldFieldKey.Key))
	personalSchema = json.RawMessage(`{"properties": {"people": {"items": {"$ref": "#/$defs/person"}}},
		"$defs": {"person": {"properties": {"tax_id": {"type": "string", "pattern": "^[0-9]+$", "x-gdpr-sensitive": true}}}}}`)
)

func about(key, taxID string) client.Submission {
	return client.Submission{Key: key, Payload: fmt.Appendf(nil, `{"key": %q, "total": 1.10, "people": [{"tax_id": %q}]}`, key, taxID)}
}

func (w *world) found(field, value string) (keys []string) {
	w.t.Helper()
	for next := new(""); next != nil; {
		page := Must(w.Search(w.ctx, inv, field, value, client.Page{After: *next, Limit: 2}))(w.t)
		for _, d := range page.Documents {
			keys = append(keys, d.Key)
		}
		next = page.Next
	}
	return keys
}

func TestPersonalFieldsAreOpenedAtIntakeAndSealedInEvents(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.settings = fieldKeys
		hooks := w.withWebhooks("payload: true", "")
		w.start(client.Settings{Schema: personalSchema})
		sealed := Must(client.SealField(oldFieldKey, []byte(`"4540536920"`)))(t)
		w.issue(about("a", sealed))
		Equal(t, "at the target", string(w.target.Ledger()[0].Payload), string(about("a", "4540536920").Payload))
		Check(t, w.refusal(about("a", "4540536920")))
		refused(t, w.refusal(about("b", sealed[:len(sealed)-8]+"AAAAAAAA")), client.CodeInvalid, "payload/people/0/tax_id is sealed", "cannot be decrypted")

		w.awaitDelivered("hook0")
		w.awaitDelivered("hook1")
		var data struct {
			Payload struct {
				Total  json.Number
				People []map[string]string
			}
		}
		Check(t, json.Unmarshal(hooks[0].Heard()[0].Data, &data))
		opened := Must(client.OpenField([]client.FieldKey{fieldKey}, data.Payload.People[0]["tax_id"]))(t)
		Equal(t, "in the event", []any{data.Payload.Total, string(opened)}, []any{"1.10", `"4540536920"`})
		Equal(t, "a sink without payloads gets one", strings.Contains(hooks[1].Heard()[0].Body, "payload"), false)
	})
}

func TestSearchFollowsAmendmentsAndSettings(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const taxID = "/people/*/tax_id"
		w.start(client.Settings{Searchable: []string{taxID}})
		w.pause()
		w.submit(about("a", "1"), about("b", "2"), about("c", "1"), about("d", "1"), about("e", "1"))
		w.put("other", client.Settings{Target: "local", Searchable: []string{taxID}})
		w.submitTo("other", about("elsewhere", "1"))
		Must(w.Amend(w.ctx, inv, "c", client.Amendment{Payload: about("c", "2").Payload}))(t)
		Equal(t, "found", [][]string{w.found(taxID, "1"), w.found(taxID, "2"), w.found(taxID, "3")}, [][]string{{"a", "d", "e"}, {"b", "c"}, nil})
		refused(t, errOf(w.Search(w.ctx, inv, "/key", "a", client.Page{})), client.CodeInvalid, "searchable")

		w.submit(orders("k", 1, 450)...)
		w.put(inv, client.Settings{Searchable: []string{"/key"}})
		Eventually(t, "older documents are indexed", func() bool { return errOf(w.Search(w.ctx, inv, "/key", "k450", client.Page{})) == nil })
		Equal(t, "found", [][]string{w.found("/key", "a"), w.found("/key", "k450")}, [][]string{{"a"}, {"k450"}})
	})
}

func TestEraseLeavesTheNumberTheRegisterAndTheKey(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Searchable: []string{"/key"}})
		w.onKeys(rejection(), "a", "voided")
		w.submit(order("a"), order("voided"))
		w.awaitCount(client.Held, 2)
		refused(t, errOf(w.Erase(w.ctx, inv, "a", "")), client.CodeWrongStatus, "final")
		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		Must(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "no"}))(t)
		w.await("a", client.Issued)
		before := w.entries()
		for _, key := range []string{"a", "voided", "a"} {
			Equal(t, "erased", Must(w.Erase(w.ctx, inv, key, "request 7"))(t).Erased, true)
			refused(t, errOf(w.Payload(w.ctx, inv, key)), client.CodeErased)
			if told := fmt.Sprint(Must(w.History(w.ctx, inv, key))(t), w.get(key).Error); strings.Contains(told, "buyer") || strings.Count(told, "request 7") != 1 {
				t.Fatalf("what is told of %s: %s", key, told)
			}
		}
		Equal(t, "found", len(w.found("/key", "a, fixed")), 0)
		Equal(t, "register", w.entries(), before)
		repeat, created, err := w.Submit(w.ctx, inv, order("a"), 0)
		Equal(t, "a repeat", []any{repeat.Number, created, err, w.audit()}, []any{"1", false, nil, "1..2 issued=1 voided=1"})
		Equal(t, "what is left", w.count("revisions WHERE payload IS NOT NULL")+w.count("search_tokens"), 0)
	})
}

func TestRetentionErasesOnlyWhatHasBeenFinalForLongEnough(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const day = 24 * time.Hour
		w.start(client.Settings{})
		w.onKeys(rejection(), "held")
		w.submit(append(orders("old", 1, 250), order("held"))...)
		w.awaitCount(client.Issued, 250)
		w.put(inv, client.Settings{RetainPayloads: 30})
		w.advance(20 * day)
		w.issue(order("young"))
		Must(w.Revoke(w.ctx, inv, "old1", "returned"))(t)
		w.await("old1", client.Revoked)
		w.advance(11 * day)
		kept := func() (keys []string) {
			for _, d := range w.documents() {
				if !d.Erased {
					keys = append(keys, d.Key)
				}
			}
			return keys
		}
		Eventually(t, "the old ones are erased", func() bool { return len(kept()) <= 3 })
		Equal(t, "kept", kept(), []string{"old1", "held", "young"})
		w.advance(20 * day)
		Eventually(t, "the young ones follow", func() bool { return len(kept()) <= 1 })
		Equal(t, "kept", []any{kept(), len(Must(w.History(w.ctx, inv, "young"))(t).History)}, []any{[]string{"held"}, 2})
	})
}

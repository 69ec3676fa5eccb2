package conformance_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

var onePerService = []ubltr.Kind{ubltr.EInvoice, ubltr.EArchive, ubltr.Despatch}

func TestAForeignNumberIsFoundOnAnyDayOfItsYear(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		for i, date := range []string{"2026-01-01", "2026-04-30", "2026-05-01", "2026-08-31", "2026-09-02", "2026-12-31"} {
			d := sample(w.own(kinds)[i%len(w.own(kinds))], i+1)
			Check(t, w.simulator.Add(t.Context(), integrator.Document{Number: d.Number, UUID: uuidOf(100 + i), IssueDate: date, Kind: d.Route.Kind}))
			found := w.Lookup(t.Context(), byNumber(d)).Record
			Equal(t, "the record", []string{found.UUID, found.IssueDate}, []string{uuidOf(100 + i), date})
		}
		if !w.mapped {
			expect(t, "a number of another form", w.Lookup(t.Context(), target.Query{Number: "INV-1"}), target.Unsupported)
		}
	})
}

func TestAbsenceNeedsEveryKindsWord(t *testing.T) {
	onBoth(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		d := w.issue(sample(ubltr.Despatch, 1))
		w.replace(map[string]string{integrator.Nilvera: "/earchive", integrator.Izibiz: "/EIArchiveWS"}[w.vendor], 503, "")
		expect(t, "an unknown UUID", w.Lookup(t.Context(), target.Query{UUID: uuidOf(2), Kinds: kinds}), target.NoAnswer)
		expect(t, "a known one", w.Lookup(t.Context(), target.Query{UUID: d.UUID, Kinds: kinds}), target.Stored)
		expect(t, "in other kinds", w.Lookup(t.Context(), target.Query{UUID: d.UUID, Kinds: kinds[:1]}), target.Absent)
		expect(t, "in an unknown kind", w.Lookup(t.Context(), target.Query{UUID: d.UUID, Kinds: []ubltr.Kind{"x"}}), target.NoAnswer)
	})
}

func TestOddRepliesDecideNothing(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		for _, status := range []int{200, 202, 302, 400, 404, 409, 422, 500} {
			for _, body := range []string{"", "null", "{}", `{"Errors":[]}`, "<html>Not Found</html>", envelope(""), envelope("<Other/>"), envelope("<s:Fault/>")} {
				w.replace("", status, body)
				for _, kind := range w.own(onePerService) {
					d, what := sample(kind, 1), http.StatusText(status)+" "+body+" to "
					expect(t, what+"a send", w.Send(t.Context(), d), target.NoAnswer)
					expect(t, what+"a lookup", w.Lookup(t.Context(), byUUID(d)), target.NoAnswer)
					expect(t, what+"a search", w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
					if w.mapped {
						continue
					}
					expect(t, what+"Track", answerOf(w.Track(t.Context(), byUUID(d))), target.NoAnswer)
					expect(t, what+"PDF", answerOf(w.PDF(t.Context(), byUUID(d))), target.NoAnswer)
				}
				if w.mapped {
					continue
				}
				expect(t, body+" to Recipient", answerOf(w.Recipient(t.Context(), company, ubltr.EInvoice)), target.NoAnswer)
				expect(t, body+" to Revoke", w.Revoke(t.Context(), revocationOf(sample(ubltr.EArchive, 1))), target.NoAnswer)
			}
		}
	})
}

// rewrite changes a text in every reply.
func (w *world) rewrite(old, replacement string) {
	w.script(func(x exchange) {
		x.reply.Body = bytes.NewBufferString(strings.ReplaceAll(x.reply.Body.String(), old, replacement))
	})
}

func TestRepliesAboutSomethingElseAreNotOurs(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		for i, kind := range w.own(onePerService) {
			d := sample(kind, i+1)
			w.rewrite(d.Number, "XYZ2026000000009")
			expect(t, "a send that was renumbered", w.Send(t.Context(), d), target.NoAnswer)
			Equal(t, "the number that the lookup reports", w.Lookup(t.Context(), byUUID(d)).Record.Number, "XYZ2026000000009")
			expect(t, "a list of other numbers", w.Lookup(t.Context(), byNumber(d)), target.Unsupported)
			w.rewrite(d.UUID, uuidOf(99))
			expect(t, "a reply about another UUID", w.Lookup(t.Context(), byUUID(d)), target.NoAnswer)
			w.rewrite(d.Number, "")
			expect(t, "a reply without a number", w.Lookup(t.Context(), byUUID(d)), target.NoAnswer)
			expect(t, "a list without numbers", w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
			w.rewrite(d.UUID, strings.ToUpper(d.UUID))
			Equal(t, "a UUID in capitals", w.Lookup(t.Context(), byUUID(d)).Record.UUID, d.UUID)
		}
	})
}

func TestRecipient(t *testing.T) {
	onBoth(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		for _, kind := range []ubltr.Kind{ubltr.EInvoice, ubltr.Despatch} {
			for taxID, want := range map[string][]string{company: {"urn:mail:defaultpk@1234567890.example", "urn:mail:depo@1234567890.example"}, person: nil} {
				registration, answer := w.Recipient(t.Context(), taxID, kind)
				Equal(t, taxID, []any{answer.Outcome, registration.Aliases}, []any{target.Stored, want})
			}
		}
		Equal(t, "questions about despatch notes", len(w.calls("=DespatchAdvice"))+len(w.calls(">DESPATCHADVICE<")), 2)
		expect(t, "a kind without users", answerOf(w.Recipient(t.Context(), company, ubltr.EArchive)), target.NotTaken)
		w.rewrite(company, "9999999999")
		expect(t, "a reply about someone else", answerOf(w.Recipient(t.Context(), company, ubltr.EInvoice)), target.NoAnswer)
	})
}

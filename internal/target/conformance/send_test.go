package conformance_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func TestEveryKindArrivesIntactAndIsFound(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		for i, kind := range w.own(kinds) {
			d := sample(kind, i+1)
			queries := []target.Query{byUUID(d), byNumber(d), {UUID: d.UUID, Kinds: kinds}, {Number: d.Number}}
			for _, query := range queries {
				expect(t, "a lookup before the send", w.Lookup(t.Context(), query), target.Absent)
			}
			sent := w.Send(t.Context(), d)
			Equal(t, sent.Explanation(), []any{sent.Outcome, sent.Record.UUID, sent.Record.Number, sent.Record.Verdict},
				[]any{target.Stored, d.UUID, d.Number, target.Accepted})
			for _, query := range queries {
				Equal(t, "a lookup", w.Lookup(t.Context(), query), target.Answer{
					Outcome: target.Stored, Record: target.Record{UUID: d.UUID, Number: d.Number, Verdict: target.Accepted, IssueDate: d.IssueDate},
				})
			}
			got := w.ledger()[i]
			Equal(t, "the ledger", []any{got.Kind, got.Alias, string(got.XML)}, []any{kind, d.Route.Alias, string(d.Content)})
			if w.mapped {
				continue
			}
			pdf, answer := w.PDF(t.Context(), byUUID(d))
			expect(t, "the PDF", answer, target.Stored)
			Equal(t, "the PDF's ends", string(pdf[:5])+string(pdf[len(pdf)-6:]), "%PDF-%%EOF\n")
			signed, answer := w.Fetch(t.Context(), byUUID(d), target.SignedXML)
			expect(t, "the signed XML", answer, target.Stored)
			Contains(t, string(signed), d.Number, "Işık &amp; Söğüt", "<ds:SignatureValue>")
			expect(t, "an unknown document's PDF", answerOf(w.PDF(t.Context(), byUUID(sample(kind, 99)))), target.Absent)
		}
		Equal(t, "sends", w.sends(), len(w.own(kinds)))
	})
}

func TestASecondCopyIsADuplicate(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		for i, kind := range w.own(kinds) {
			d := w.issue(sample(kind, i+1))
			sameNumber, sameUUID := draft{kind: kind, n: i + 1, uuid: uuidOf(77)}.document(), draft{kind: kind, n: 88, uuid: d.UUID}.document()
			for _, again := range []target.Document{d, sameNumber, sameUUID} {
				expect(t, "a second copy", w.Send(t.Context(), again), target.Duplicate)
			}
			Equal(t, "the number's owner", w.Lookup(t.Context(), byNumber(sameNumber)).Record.UUID, d.UUID)
			Equal(t, "the UUID's number", w.Lookup(t.Context(), target.Query{UUID: d.UUID, Number: sameUUID.Number}).Record.Number, d.Number)
		}
		Equal(t, "documents", len(w.ledger()), len(w.own(kinds)))
	})
}

func TestALostReplyIsUncertainAndSentOnce(t *testing.T) {
	onAll(t, sandbox.Faults{LostReplies: 1}, func(t *testing.T, w *world) {
		for i, kind := range w.own(kinds) {
			d := sample(kind, i+1)
			expect(t, "the send", w.Send(t.Context(), d), target.NoAnswer)
			expect(t, "the lookup", w.Lookup(t.Context(), byUUID(d)), target.Stored)
		}
		Equal(t, "sends and lost replies", []any{w.sends(), w.simulator.LostReplies.Load()}, []any{len(w.own(kinds)), len(w.own(kinds))})
	})
}

func TestFaultsStoreNothing(t *testing.T) {
	for name, c := range map[string]struct {
		faults sandbox.Faults
		want   []any
	}{
		"errors":     {sandbox.Faults{Errors: 1, Latency: time.Millisecond}, []any{target.NoAnswer, "0s", 1, 0}},
		"throttling": {sandbox.Faults{Throttling: 1, RetryAfter: 1500 * time.Millisecond}, []any{target.NotTaken, "2s", 0, 1}},
		"rejections": {sandbox.Faults{Rejections: 1}, []any{target.Refused, "0s", 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			onAll(t, c.faults, func(t *testing.T, w *world) {
				answer := w.Send(t.Context(), sample(ubltr.EInvoice, 1))
				Equal(t, "outcome, wait and counts", []any{answer.Outcome, answer.RetryAfter, w.simulator.Errors.Load(), w.simulator.Throttled.Load()}, c.want)
				Equal(t, "sends and documents", []int{w.sends(), len(w.ledger())}, []int{1, 0})
			})
		})
	}
}

func TestAFaultOfTheDocumentIsRefused(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		unreadable := sample(ubltr.EInvoice, 1)
		unreadable.Content = []byte("<Invoice")
		for name, d := range map[string]target.Document{
			"unreadable":           unreadable,
			"asked for":            draft{kind: ubltr.EArchive, n: 1, extras: note("sandbox: reject")}.document(),
			"another year":         draft{kind: ubltr.Despatch, n: 1, date: "2025-12-31"}.document(),
			"another profile":      draft{kind: ubltr.EInvoice, n: 1, profile: "EARSIVFATURA"}.document(),
			"e-Arşiv to a user":    draft{kind: ubltr.EArchive, n: 1, buyer: company}.document(),
			"e-Fatura to a person": draft{kind: ubltr.EInvoice, n: 1, buyer: person}.document(),
		} {
			if !slices.Contains(w.own(kinds), d.Route.Kind) {
				continue
			}
			answer := w.Send(t.Context(), d)
			expect(t, name, answer, target.Refused)
			Equal(t, name+": a reason, and a tax id in the detail", []bool{answer.Reason != "", strings.Contains(answer.Detail, d.Route.RecipientTaxID)}, []bool{true, false})
		}
		Equal(t, "documents", len(w.ledger()), 0)
	})
}

func TestAFaultOfTheAccountIsNotTaken(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		d := sample(w.own(kinds[1:])[0], 1)
		w.simulator.SetCreditSpent(true)
		expect(t, "without credit", w.Send(t.Context(), d), target.NotTaken)
		w.simulator.SetCreditSpent(false)

		stranger := w.connect(integrator.WrongSecret)
		answer := stranger.Send(t.Context(), d)
		expect(t, "with a wrong secret", answer, target.NotTaken)
		Equal(t, "the secret is in "+answer.Detail, strings.Contains(answer.Detail, integrator.WrongSecret), false)
		expect(t, "its lookup", stranger.Lookup(t.Context(), byUUID(d)), target.NoAnswer)
		if !w.mapped {
			expect(t, "its revocation", stranger.Revoke(t.Context(), revocationOf(d)), target.NotTaken)
			expect(t, "without a kind", w.Send(t.Context(), target.Document{Content: d.Content}), target.NotTaken)
		}
		w.simulator.RequireSecret("another")
		expect(t, "with an outdated secret", w.connect("secret").Send(t.Context(), d), target.NotTaken)
		w.simulator.RequireSecret("")
		w.issue(d)
	})
}

func TestAVendorThatIsDownTakesNothingAndTellsNothing(t *testing.T) {
	onAll(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		w.server.Close()
		d := sample(ubltr.EInvoice, 1)
		expect(t, "the send", w.Send(t.Context(), d), target.NotTaken)
		expect(t, "by UUID", w.Lookup(t.Context(), byUUID(d)), target.NoAnswer)
		expect(t, "by number", w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
		if w.mapped {
			return
		}
		answer := answerOf(w.Recipient(t.Context(), company, ubltr.EInvoice))
		Equal(t, answer.Detail, []any{answer.Outcome, strings.Contains(answer.Detail, company)}, []any{target.NotTaken, false})
	})
}

func TestADespatchNoteToAPersonGoesToGIBsStandIn(t *testing.T) {
	onBoth(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		w.issue(draft{kind: ubltr.Despatch, n: 1, buyer: person}.document())
		Equal(t, "the alias", w.ledger()[0].Alias, "urn:mail:irsaliyepk@gib.gov.tr")
	})
}

func TestDocumentsOutlastARestart(t *testing.T) {
	t.Parallel()
	path, d := filepath.Join(t.TempDir(), "a state?.db"), sample(ubltr.EInvoice, 1)
	t.Run("before", func(t *testing.T) { openWorld(t, integrator.Nilvera, path, sandbox.Faults{}).issue(d) })
	expect(t, "a second copy", openWorld(t, integrator.Nilvera, path, sandbox.Faults{}).Send(t.Context(), d), target.Duplicate)
}

func TestAnUnknownCodeIsToldFromAnOutage(t *testing.T) {
	onBoth(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		answer := w.Send(t.Context(), draft{kind: ubltr.EInvoice, n: 1, extras: note("sandbox: code 2555")}.document())
		Equal(t, "outcome and code", []any{answer.Outcome, answer.UnknownCode}, []any{target.NoAnswer, "2555"})
		w.replace("", 500, "")
		Equal(t, "the code of an outage", w.Send(t.Context(), sample(ubltr.EInvoice, 1)).UnknownCode, "")
	})
}

package conformance_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

// stage ends in a full stop if it is final.
func (w *world) stage(d target.Document) string {
	delivery, answer := w.Track(w.t.Context(), byUUID(d))
	if answer.Outcome != target.Stored {
		return string(answer.Outcome)
	} else if delivery.Final {
		return string(delivery.Stage) + "."
	}
	return string(delivery.Stage)
}

func TestDeliveryAdvances(t *testing.T) {
	onBoth(t, sandbox.Faults{Pending: time.Minute}, func(t *testing.T, w *world) {
		for i, c := range []struct {
			draft draft
			want  string
		}{
			{draft{kind: ubltr.EInvoice}, "at_integrator at_gib at_buyer. at_buyer."},
			{draft{kind: ubltr.EInvoice, profile: "TICARIFATURA"}, "at_integrator at_gib at_buyer accepted."},
			{draft{kind: ubltr.EInvoice, profile: "TICARIFATURA", extras: note("sandbox: buyer rejects")}, "at_integrator at_gib at_buyer rejected."},
			{draft{kind: ubltr.EInvoice, extras: note("sandbox: undeliverable")}, "at_integrator at_gib failed. failed."},
			{draft{kind: ubltr.Despatch}, "at_integrator at_gib at_buyer. at_buyer."},
			{draft{kind: ubltr.Despatch, extras: note("sandbox: undeliverable")}, "at_integrator at_gib failed. failed."},
			{draft{kind: ubltr.Internet}, "at_integrator at_integrator reported. reported."},
		} {
			c.draft.n = i + 1
			d := c.draft.document()
			Equal(t, "before the send", w.stage(d), "absent")
			w.issue(d)
			w.wait(time.Minute)
			var stages []string
			for range 4 {
				stages = append(stages, w.stage(d))
				w.wait(integrator.Step)
			}
			Equal(t, d.Number, strings.Join(stages, " "), c.want)
			Equal(t, "the verdict, whatever followed", w.Lookup(t.Context(), byUUID(d)).Record.Verdict, target.Accepted)
		}
	})
}

func TestRevoke(t *testing.T) {
	onBoth(t, sandbox.Faults{}, func(t *testing.T, w *world) {
		early, late := w.issue(sample(ubltr.EArchive, 1)), w.issue(sample(ubltr.Internet, 2))
		expect(t, "before the report", w.Revoke(t.Context(), revocationOf(early)), target.Stored)
		w.wait(time.Minute)
		w.script(func(exchange) { panic(http.ErrAbortHandler) })
		expect(t, "with the reply lost", w.Revoke(t.Context(), revocationOf(late)), target.NoAnswer)
		w.script(nil)
		for i, d := range []target.Document{early, late} {
			Equal(t, "cancelled, and the stage", []any{w.ledger()[i].Cancelled, w.stage(d)}, []any{true, "cancelled."})
			expect(t, "repeated", w.Revoke(t.Context(), revocationOf(d)), target.Stored)
			expect(t, "its number, which stays used", w.Lookup(t.Context(), byNumber(d)), target.Stored)
		}
		expect(t, "an unknown invoice", w.Revoke(t.Context(), revocationOf(sample(ubltr.EArchive, 3))), target.Refused)

		before := len(w.calls(""))
		for kind, advice := range map[ubltr.Kind]string{ubltr.EInvoice: "return invoice", ubltr.Despatch: "receipt advice"} {
			answer := w.Revoke(t.Context(), revocationOf(sample(kind, 1)))
			expect(t, string(kind), answer, target.Refused)
			Contains(t, answer.Detail, advice)
		}
		Equal(t, "calls for those, and erasures", []int{len(w.calls("")) - before, len(w.calls("DELETE_FLAG"))}, []int{0, 0})
	})
}

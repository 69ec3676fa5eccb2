package conformance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
)

// specifications is a vendor's folder. Its files carry no licence, so they are not in the project.
func specifications(t *testing.T, vendor string) string {
	root := os.Getenv("GAPLESS_EFATURA_DIR")
	if root == "" {
		t.Skip("GAPLESS_EFATURA_DIR is not set, so the vendor's specification is not at hand")
	}
	return filepath.Join(root, vendor)
}

// tour makes every call that a client knows, with success and without, and at each stage of a delivery.
func (w *world) tour() []exchange {
	ctx := w.t.Context()
	for i, d := range []draft{
		{kind: ubltr.EInvoice}, {kind: ubltr.EInvoice, profile: "TICARIFATURA"}, {kind: ubltr.EInvoice, extras: note("sandbox: undeliverable")},
		{kind: ubltr.EInvoice, profile: "TICARIFATURA", extras: note("sandbox: buyer rejects")},
		{kind: ubltr.EArchive}, {kind: ubltr.Internet}, {kind: ubltr.Despatch}, {kind: ubltr.Despatch, buyer: person},
	} {
		d.n = i + 1
		document := d.document()
		document.Route.Email = "ayse@example.com"
		look := func() {
			w.Lookup(ctx, byUUID(document))
			w.Lookup(ctx, byNumber(document))
			w.PDF(ctx, byUUID(document))
			w.Fetch(ctx, byUUID(document), target.SignedXML)
			w.Revoke(ctx, revocationOf(document))
		}
		look()
		w.issue(document)
		expect(w.t, "a second copy", w.Send(ctx, document), target.Duplicate)
		for range 4 {
			w.Track(ctx, byUUID(document))
			if tracker, batches := w.client.(target.BatchTracker); batches {
				tracker.TrackAll(ctx, d.kind, []string{document.UUID, uuidOf(99)})
			}
			w.wait(integrator.Step)
		}
		look()
		w.simulator.ExpireSessions()
		look()
		d.extras = note("sandbox: reject")
		w.Send(ctx, d.document())
		w.Prefixes(ctx, d.kind)
		w.Recipient(ctx, document.Route.RecipientTaxID, d.kind)
	}
	w.connect(integrator.WrongSecret).Recipient(ctx, company, ubltr.EInvoice)
	return w.calls("")
}

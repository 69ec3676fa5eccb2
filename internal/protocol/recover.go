package protocol

import (
	"fmt"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
)

// Recover makes a document what the archive says it became, after a restore has lost that. d has only an id if the
// database lacks it. The archived number must be d's own, or have no document; and d must not be issued under another.
// inOrder is as for Import.
func (c *Change) Recover(d, archived *document.Document, inOrder bool, actor string) {
	act := document.Act{Actor: actor, Reason: "reconcile: recovered from the archive"}
	if d.Numbered() && (d.Number != archived.Number || d.Status == document.Voided && archived.Status != document.Voided) {
		c.release(d, document.Queued, act)
	}
	before := *d
	*d = *archived
	d.ID, d.StoredStatus, d.SharesUUID = before.ID, before.StoredStatus, before.SharesUUID
	d.InArchive = false
	d.Version = max(before.Version, archived.Version)
	d.TargetIndex = min(d.TargetIndex, len(c.Series.Former))
	c.setStatus(d, archived.Status)
	d.UpdatedAt = archived.UpdatedAt
	d.Archived = before.Archived && before.Status == d.Status
	if before.Erased && before.ErasedRevision >= d.Revision {
		d.Erased, d.ErasedRevision, d.Summary, d.Details = true, d.Revision, nil, nil
	}
	if d.Numbered() && !before.Status.WasIssued() {
		move := Move{To: numberOf(d)}
		if before.Numbered() {
			move.FromID = d.ID
		}
		if d.Imported() && !inOrder {
			move.To.Date = ""
		}
		c.Moves = append(c.Moves, move)
	}
	switch {
	case d.Status == document.Voided && before.Status != document.Voided:
		c.appendEntry(register.Voided, d, act)
	case d.Status.WasIssued() && !before.Status.WasIssued():
		c.appendEntry(register.Issued, d, act)
	}
	if d.Status == document.Revoked && before.Status != document.Revoked {
		c.appendEntry(register.Revoked, d, act)
	}
	c.note(d, document.Note{Event: "reconciled", Act: act})
	c.Untracked = append(c.Untracked, d.ID)
	if d.Erased {
		c.Erased = append(c.Erased, d.ID)
	}
}

// RecordForArchived takes the result of a call that has outlasted its document's move to the archive. Only an
// acceptance that contradicts the document still matters.
func (c *Change) RecordForArchived(d *document.Document, result Result) {
	if result.Succeeded() && (!d.Status.WasIssued() || d.Number != result.Stamped.Number) {
		c.HaltDiverged(fmt.Sprintf("the target accepted number %s for key %q, which had moved on and is archived as %s", result.Stamped.Number, result.Stamped.Key, d.Status))
	}
}

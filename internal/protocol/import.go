package protocol

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
)

// Import records a former system's document as issued. Its revision has no fingerprint, so any payload repeats it.
// The number must have no document. It is stored undated if its date would not follow its neighbours'.
func (c *Change) Import(id int64, key, uuid string, slot series.Slot, inOrder bool, actor string) *document.Document {
	d := &document.Document{ID: id, Key: key, UUID: uuid, Priority: document.Normal, CreatedAt: c.Now, Slot: slot, TargetIndex: len(c.Series.Former)}
	c.revise(d, document.Content{})
	c.setStatus(d, document.Issued)
	c.events[d] = "" // history makes no event
	number := numberOf(d)
	if !inOrder {
		number.Date = ""
	}
	c.Moves = append(c.Moves, Move{To: number})
	act := document.Act{Actor: actor, Reason: register.ImportReason}
	c.appendEntry(register.Issued, d, act)
	c.note(d, document.Note{Event: document.ImportEvent, Act: act})
	return d
}

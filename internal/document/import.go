package document

import (
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
)

const importEvent = "import"

// Imported reports whether a former system issued the document.
func (d *Document) Imported() bool { return d.Revision > 0 && len(d.ContentHash) == 0 }

// Import records a former system's document as issued. Its revision has no fingerprint, so any payload repeats it.
// The number must have no document. It is stored undated if its date would not follow its neighbours'.
func (c *Change) Import(id int64, key, uuid string, slot series.Slot, inOrder bool, actor string) *Document {
	d := &Document{ID: id, Key: key, UUID: uuid, Priority: Normal, CreatedAt: c.Now, Slot: slot}
	c.revise(d, Content{})
	c.set(d, Issued)
	c.news[d] = "" // it is history, not news
	number := d.number()
	if !inOrder {
		number.Date = ""
	}
	c.Moves = append(c.Moves, Move{To: number})
	act := Act{actor, register.ImportReason}
	c.record(register.Issued, d, act)
	c.note(d, Note{Event: importEvent, Act: act})
	return d
}

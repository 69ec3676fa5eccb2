package document

import "github.com/gapless/gapless/internal/fault"

// Erase removes a final document's payloads and the target's words about it. stored are its notes. The act of
// retention has no actor, and leaves no note.
func (c *Change) Erase(d *Document, stored []Note, act Act) error {
	switch {
	case d.Status.Live():
		return fault.New(fault.WrongStatus, "key %q is %s; only a document with a final status can be erased", d.Key, d.Status)
	case d.Erased || d.Revision == 0:
		return nil
	}
	for _, note := range stored {
		if note.Detail != "" {
			note.Detail = ""
			c.Notes = append(c.Notes, note)
		}
	}
	if act.Actor != "" {
		c.spellOut(d, stored)
		c.note(d, Note{Event: "erase", Act: act})
	}
	c.touch(d)
	if d.Message != "" {
		d.Message = "erased"
	}
	d.Erased, d.Summary, d.Delivery.Message, d.LookupError = true, nil, "", ""
	d.Version++
	c.Erased = append(c.Erased, d.ID)
	return nil
}

package document

import (
	"strings"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/target"
)

// Watch is the tracking of one issued document's delivery.
type Watch struct {
	DocumentID int64
	// Due is the time of the next look, and zero for a failed delivery that awaits a person.
	Due   time.Time
	Looks int
}

// slowestTracking keeps the news of a buyer's answer, which may take days, from being days late itself.
const slowestTracking = 6 * time.Hour

// Rewatch books the look after the one that is about to be made, so that no two nodes make it.
func (c *Change) Rewatch(w Watch) {
	w.Looks++
	w.Due = c.Now.Add(min(c.Policy.PollWait(w.Looks), max(c.Policy.Poll, slowestTracking)))
	c.Watches = append(c.Watches, w)
}

// Deliver applies what the integrator says about an issued document.
func (c *Change) Deliver(d *Document, stored []Note, delivery target.Delivery) {
	failed := delivery.Stage == target.Undelivered
	switch {
	case d.Status != Issued || d.Delivery.Final:
		return
	case failed:
		delivery.Final = true
		c.Watches = append(c.Watches, Watch{DocumentID: d.ID})
	case delivery.Final:
		c.Unwatched = append(c.Unwatched, d.ID)
	case delivery.Stage == d.Delivery.Stage && delivery.Code == d.Delivery.Code:
		return
	}
	if d.Erased {
		delivery.Message = ""
	}
	c.spellOut(d, stored)
	c.set(d, Issued)
	d.Delivery, c.news[d] = delivery, DeliveryNews
	c.note(d, Note{Event: "delivery", Outcome: strings.TrimSpace(string(delivery.Stage) + " " + delivery.Code), Detail: delivery.Message})
	if failed {
		c.record(register.Undelivered, d, Act{"delivery", "the integrator reports that delivery failed, with code " + delivery.Code})
	}
}

// Acknowledge records how a person has dealt with a failed delivery. awaited is whether one is still awaited.
func (c *Change) Acknowledge(d *Document, awaited bool, act Act) error {
	if !awaited {
		return fault.New(fault.WrongStatus, "key %q has no failed delivery that awaits a person", d.Key)
	}
	c.touch(d)
	c.Unwatched = append(c.Unwatched, d.ID)
	c.record(register.Acknowledged, d, act)
	c.note(d, Note{Event: "acknowledge", Act: act})
	return nil
}

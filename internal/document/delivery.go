package document

import (
	"strings"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/target"
)

// Tracking is the tracking of one issued document's delivery.
type Tracking struct {
	DocumentID int64
	// Due is the time of the next look, and zero for a failed delivery that awaits a person.
	Due     time.Time
	Lookups int
}

// slowestTracking keeps the news of a buyer's answer, which may take days, from being days late itself.
const slowestTracking = 6 * time.Hour

// Rewatch books the look after the one that is about to be made, so that no two nodes make it.
func (c *Change) Rewatch(w Tracking) {
	w.Lookups++
	w.Due = c.Now.Add(min(c.Policy.PollWait(w.Lookups), max(c.Policy.Poll, slowestTracking)))
	c.Tracked = append(c.Tracked, w)
}

// Deliver applies what the integrator says about an issued document.
func (c *Change) Deliver(d *Document, stored []Note, delivery target.Delivery) {
	if d.Status != Issued || d.Delivery.Final {
		return
	}
	unchanged := delivery.Stage == d.Delivery.Stage && delivery.Code == d.Delivery.Code
	if unchanged && !delivery.Final {
		delivery = c.concluded(d, delivery)
	}
	failed := delivery.Final && delivery.Stage == target.Undelivered
	switch {
	case failed:
		c.Tracked = append(c.Tracked, Tracking{DocumentID: d.ID})
	case delivery.Final:
		c.Untracked = append(c.Untracked, d.ID)
	case unchanged:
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
		c.record(register.Undelivered, d, Act{"delivery", "delivery failed after the integrator accepted it, with code " + delivery.Code})
	}
}

// longestSilence is well past the 8 days that a buyer has to answer.
const longestSilence = 30 * 24 * time.Hour

// concluded ends the tracking of a delivery that has not changed since the last look, if nothing better can be hoped for.
func (c *Change) concluded(d *Document, delivery target.Delivery) target.Delivery {
	switch stalled := c.Now.Sub(d.UpdatedAt) > longestSilence; {
	case stalled && (delivery.Stage == target.AtIntegrator || delivery.Stage == target.AtAuthority):
		return target.Delivery{Stage: target.Undelivered, Final: true, Code: "stalled", Message: "it has stayed " + string(delivery.Stage) + " for 30 days"}
	case stalled || delivery.Stage == target.Undelivered:
		delivery.Final = true
	}
	return delivery
}

// Acknowledge records how a person has dealt with a failed delivery. awaited is whether one is still awaited.
func (c *Change) Acknowledge(d *Document, awaited bool, act Act) error {
	if !awaited {
		return fault.New(fault.WrongStatus, "key %q has no failed delivery that awaits a person", d.Key)
	} else if d.Status == Revoking {
		return fault.New(fault.WrongStatus, "key %q is being revoked; acknowledge its delivery if the target refuses that", d.Key)
	}
	c.touch(d)
	c.Untracked = append(c.Untracked, d.ID)
	c.record(register.Acknowledged, d, act)
	c.note(d, Note{Event: "acknowledge", Act: act})
	return nil
}

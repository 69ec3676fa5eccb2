package protocol

import (
	"strings"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/target"
)

// slowestTracking keeps the news of a buyer's answer, which may take days, from being days late itself.
const slowestTracking = 6 * time.Hour

// BookNextTracking schedules the lookup after the one that is about to be made, so that no two nodes make it.
func (c *Change) BookNextTracking(t document.Tracking) {
	t.Lookups++
	t.Due = c.Now.Add(min(c.Policy.PollWait(t.Lookups), max(c.Policy.Poll, slowestTracking)))
	c.Tracked = append(c.Tracked, t)
}

// Deliver applies what the integrator says about an issued document.
func (c *Change) Deliver(d *document.Document, stored []document.Note, delivery target.Delivery) {
	if d.Status != document.Issued || d.Delivery.Final || d.Archived {
		return
	}
	unchanged := delivery.Stage == d.Delivery.Stage && delivery.Code == d.Delivery.Code
	if unchanged && !delivery.Final {
		delivery = c.concluded(d, delivery)
	}
	failed := delivery.Final && delivery.Stage == target.Undelivered
	switch {
	case failed:
		d.Unacknowledged = true
		c.Tracked = append(c.Tracked, document.Tracking{DocumentID: d.ID})
	case delivery.Final:
		c.untrack(d)
	case unchanged:
		return
	}
	if d.Erased {
		delivery.Message = ""
	}
	c.storeImpliedNotes(d, stored)
	c.setStatus(d, document.Issued)
	d.Acknowledged = d.Acknowledged && delivery.Stage != target.RejectedByBuyer
	d.Delivery = delivery
	c.events[d] = deliveryEvent
	c.note(d, document.Note{Event: "delivery", Outcome: strings.TrimSpace(string(delivery.Stage) + " " + delivery.Code), Detail: delivery.Message})
	if failed {
		c.appendEntry(register.Undelivered, d, document.Act{Actor: "delivery", Reason: "delivery failed after the integrator accepted it, with code " + delivery.Code})
	}
}

// longestStall is well past the 8 days that a buyer has to answer.
const longestStall = 30 * 24 * time.Hour

// concluded ends the tracking of a delivery that has not changed since the last lookup, if nothing better can be hoped for.
func (c *Change) concluded(d *document.Document, delivery target.Delivery) target.Delivery {
	switch stalled := c.Now.Sub(d.UpdatedAt) > longestStall; {
	case stalled && (delivery.Stage == target.AtIntegrator || delivery.Stage == target.AtAuthority):
		return target.Delivery{Stage: target.Undelivered, Final: true, Code: "stalled", Message: "it has stayed " + string(delivery.Stage) + " for 30 days"}
	case stalled || delivery.Stage == target.Undelivered:
		delivery.Final = true
	}
	return delivery
}

func (c *Change) untrack(d *document.Document) {
	d.Unacknowledged = false
	c.Untracked = append(c.Untracked, d.ID)
}

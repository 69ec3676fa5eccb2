package dispatch

import (
	"sync"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Explain returns views of documents of the transaction's series, with what each waits for.
func (d *Dispatcher) Explain(tx *store.Tx, documents ...*document.Document) []*protocol.View {
	x := &explainer{tx: tx, scheduler: d.scheduler, status: d.scheduler.status(tx.Series.Rules)}
	x.target, x.unconfigured = d.targets.Of(tx.Series.Rules)
	x.noCalls = sync.OnceValue(x.loadNoCalls)
	x.queue = sync.OnceValues(x.loadQueue)
	situation := d.runner.Situation(tx)
	views := make([]*protocol.View, len(documents))
	for i, one := range documents {
		views[i] = situation.View(one)
		if views[i].Blocked == nil && one.Damage == "" && one.Status.Live() && one.Status != document.Held {
			views[i].Blocked = x.blocked(one)
		}
	}
	return views
}

// explainer loads only what the documents' statuses call for.
type explainer struct {
	tx           *store.Tx
	scheduler    *scheduler
	status       status
	target       *outbound.Target
	unconfigured error
	noCalls      func() *series.Obstacle
	queue        func() (*series.Allocator, bound)
}

func (x *explainer) blocked(d *document.Document) *series.Obstacle {
	switch {
	case x.unconfigured != nil:
		return series.NewObstacle(protocol.TargetNotConfigured, "%v", x.unconfigured)
	case d.Status != document.Queued:
		return protocol.BlockedInCall(d, x.tx.Now, x.noCalls())
	case d.Unprepared() && d.LookupError != "":
		return series.NewObstacle(protocol.RecipientCheckFailing, "the recipient check fails: %s", d.LookupError)
	case d.Unprepared():
		return nil
	}
	allocator, bound := x.queue()
	offer, obstacle := allocator.Offer(d.Request)
	switch {
	case obstacle != nil || x.target.Local():
		return obstacle
	case x.noCalls() != nil:
		return x.noCalls()
	case bound.room() == 0:
		return series.NewObstacle(protocol.TooManyUnsettled, "%d numbers are unsettled at target %s, which is twice its concurrency; they must be settled first", bound.unsettled(), x.target.Name)
	default:
		return x.scheduler.firstLookup(x.status.state, offer.CounterID).obstacle
	}
}

func (x *explainer) loadQueue() (*series.Allocator, bound) {
	batch := store.Batch{x.tx}
	unsettled := batch.Unsettled(targetBoundApplies(x.target, x.status.lastSuccess, x.tx.Now))
	allocator := x.tx.Series.NewAllocator(x.tx.Now, batch.QueueStates()[0].Position)
	return allocator, newBounds(unsettled()).of(x.tx.Series.Name, x.target, x.status.lastSuccess, x.tx.Now)
}

func (x *explainer) loadNoCalls() *series.Obstacle {
	if gate := x.tx.Gates().Read(x.target.Name); gate.NotBefore.After(x.tx.Now) {
		return series.NewObstacle(protocol.RetryAfter, "target %s asked for no calls until %s", x.target.Name, gate.NotBefore.Format(time.RFC3339))
	}
	if x.status.breaker != Closed {
		return series.NewObstacle(protocol.BreakerOpen, "the circuit breaker of %s is open: %s", x.status.owner, x.status.cause)
	}
	return nil
}

package engine

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// explainer says what waiting documents wait for. It loads only what their statuses call for.
type explainer struct {
	tx         *store.Tx
	dispatcher *dispatcher
	outlook    func() (store.Outlook, *series.Allocator)
	readGate   func()
}

func (e *Engine) explain(tx *store.Tx, documents []*document.Document) []*View {
	x := explainer{
		tx: tx, dispatcher: e.dispatchers[tx.Series.Target], readGate: sync.OnceFunc(tx.ReadGate),
		outlook: sync.OnceValues(func() (store.Outlook, *series.Allocator) {
			outlook := tx.Outlook()
			return outlook, tx.Series.NewAllocator(tx.Now, outlook.Position)
		}),
	}
	views := make([]*View, len(documents))
	for i, d := range documents {
		views[i] = &View{Document: d, Series: tx.Series.Name, BlockedBy: x.blockedBy(d)}
	}
	return views
}

// blockedByState is the part that costs no query.
func blockedByState(s *store.Series, d *document.Document) string {
	toSend := d.CallID == 0 && (d.Status == document.Sending || d.Status == document.Revoking)
	switch {
	case s.State == series.Active, d.Status != document.Queued && (!toSend || s.State.Sends()):
		return ""
	case s.State == series.Paused:
		return "the series is " + s.Reason
	default:
		return "the series is halted: " + s.Reason
	}
}

func (x *explainer) blockedBy(d *document.Document) string {
	switch byState := blockedByState(x.tx.Series, d); {
	case byState != "" || !d.Status.Live() || d.Status == document.Held:
		return byState
	case x.dispatcher == nil:
		return unconfigured(x.tx.Series.Rules)
	case d.Status == document.Queued:
		return x.queued(d)
	case d.LookupError != "":
		return fmt.Sprintf("lookups of number %s fail: %s", d.Number, d.LookupError)
	case d.Status == document.Pending:
		return "the target has given no verdict on number " + d.Number
	case x.target() != "" && d.CallID == 0:
		return x.target()
	case d.Status == document.Uncertain:
		return "a lookup must tell whether the target has number " + d.Number
	case d.CallID == 0 && d.Due.After(x.tx.Now):
		return fmt.Sprintf("the next attempt for number %s is at %s; the last: %s", d.Number, d.Due.Format(time.RFC3339), cmp.Or(d.Message, "put off"))
	default:
		return ""
	}
}

// queued is empty for a document that only waits for its turn.
func (x *explainer) queued(d *document.Document) string {
	if d.Unprepared() && d.LookupError != "" {
		return "the recipient check fails: " + d.LookupError
	} else if d.Unprepared() {
		return ""
	}
	outlook, allocator := x.outlook()
	offer, obstacle := allocator.Offer(d.Request)
	switch {
	case obstacle != nil:
		return obstacle.Message
	case x.dispatcher.local():
		return ""
	case x.target() != "":
		return x.target()
	case outlook.Unsettled >= 2*x.dispatcher.Policy.Concurrency:
		return fmt.Sprintf("%d numbers are unsettled at target %s, which is twice its concurrency; they go first", outlook.Unsettled, x.dispatcher.name)
	default:
		return x.dispatcher.preflight.lookup(x.tx.Series.Name, offer.CounterID).obstacle
	}
}

func (x *explainer) target() string {
	if x.readGate(); x.tx.Gate.NotBefore.After(x.tx.Now) {
		return fmt.Sprintf("target %s asked for no calls until %s", x.dispatcher.name, x.tx.Gate.NotBefore.Format(time.RFC3339))
	}
	if cause := x.dispatcher.breaker.cause(); cause != "" {
		return fmt.Sprintf("the circuit breaker of target %s is open: %s", x.dispatcher.name, cause)
	}
	return ""
}

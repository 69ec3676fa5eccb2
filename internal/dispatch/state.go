package dispatch

import (
	"time"

	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/worker"
)

// work hints that a series may have some. The transaction that follows finds out.
type work struct {
	// due: a numbered document needs a call. interactive implies queued.
	due, queued, interactive bool
}

func (w work) merge(other work) work {
	return work{w.due || other.due, w.queued || other.queued, w.interactive || other.interactive}
}

// health is what stops new numbers in an outage. Each series has its own, and so has each target.
type health struct {
	breaker breaker
	trial   trial
	// jammed means that the bound on unsettled numbers is full of documents that have failed.
	jammed bool
}

func (h *health) stalled(now time.Time) bool { return h.jammed || h.breaker.state(now) != Closed }

// seriesState is what this node remembers about a series. The scheduler's mutex guards it.
type seriesState struct {
	name   string
	target *targetState
	work   work
	health
	// notBefore puts its next turn off.
	notBefore time.Time
	inFlight  int
	// hasTurn is set from a grant until its transaction has ended.
	hasTurn bool
	// proven means that a send has got through since the series was last idle, or its breaker opened.
	proven bool
	// awaitsRoom means that it has queued work, and too many unsettled numbers.
	awaitsRoom bool
	// commits counts this node's commits to the series, each of which may have made room.
	commits int

	firstLookups map[series.CounterID]*firstLookup
	// rotation is the place in the round of priorities. It and fronts need no mutex, since only the reserver uses them.
	rotation int
	fronts   laneFronts
}

// firstLookup is the lookup of a counter's next number, which a node makes before it first reserves from the counter. It
// catches a restore which nothing else tells of, and a counter that starts too low.
type firstLookup struct {
	passed, underWay bool
	failures         int
	notBefore        time.Time
	obstacle         *series.Obstacle
	// failingSince is by the database's clock.
	failingSince time.Time
}

// targetState is what this node remembers about a target. The scheduler's mutex guards it.
type targetState struct {
	*outbound.Target
	series map[string]*seriesState
	health
	// ready has the series with work, in turn, and urgent those of them with interactive work.
	ready, urgent worker.Queue[*seriesState]
	// preferUrgent alternates, so that interactive work neither waits for a whole round nor starves the rest.
	preferUrgent bool
	notBefore    time.Time
	// ordinary counts the calls in flight that are not new interactive work, and busy the series that have any call.
	ordinary, busy int
	// lastSuccess is when the latest send began that this node has seen succeed, by the database's clock.
	lastSuccess time.Time
	// fast means that the target last stored a document within slowCall.
	fast bool
	// awaited is a wave that has taken all senders. The next waits a moment for it.
	awaited *wave
}

// spare is how many senders are kept for interactive work.
func (t *targetState) spare() int {
	if t.Policy.Concurrency < 4 {
		return 0
	}
	return min(max(1, t.Policy.Concurrency/8), 16)
}

// ordinarySenders are the others.
func (t *targetState) ordinarySenders() int { return t.Policy.Concurrency - t.spare() }

// senders is a number of calls, and how many of them may be other than new interactive work.
type senders struct{ total, ordinary int }

func (t *targetState) free() senders {
	if t.Local() {
		return senders{maxBatch, maxBatch}
	}
	total := t.Policy.Concurrency - t.InFlight()
	if t.streaming() {
		total = min(total, max(slowWave, t.Policy.Concurrency/16))
	}
	return senders{total, max(0, min(total, t.ordinarySenders()-t.ordinary))}
}

// maxCompetitors is the most series that a target's senders are divided among. Any more take turns.
const maxCompetitors = 8

// competitors counts the series that want more senders, and whose sends get through.
func (t *targetState) competitors() (count int) {
	for _, s := range t.ready.Front(2 * maxCompetitors) {
		if s.proven {
			count++
		}
	}
	return min(max(1, count), maxCompetitors)
}

// limit is how many calls a series may have in flight. On a shared target it starts with few, so that calls which hang
// take few senders from the others, and never has them all.
func (t *targetState) limit(s *seriesState, competitors int) int {
	few := max(1, t.Policy.Concurrency/maxCompetitors)
	switch {
	case t.Local():
		return maxBatch
	case !t.Shared():
		return t.Policy.Concurrency
	case !s.proven:
		return few
	default:
		return max(few, t.ordinarySenders()/competitors)
	}
}

// maxHolders is how few series must hold the ordinary senders for another to borrow the spare ones.
const maxHolders = 2

// borrowable is how many spare senders a series may use for ordinary work. It keeps going that way beside one whose
// calls have begun to hang.
func (t *targetState) borrowable(s *seriesState) int {
	others := t.busy - min(1, s.inFlight)
	if others == 0 || others > maxHolders || t.ordinary-s.inFlight <= t.ordinarySenders()-t.spare() {
		return 0
	}
	return t.spare() - s.inFlight
}

// countCall notes the start (1) or the end (-1) of a call.
func (t *targetState) countCall(c *call, change int) {
	s := c.series
	t.busy -= min(1, s.inFlight)
	s.inFlight += change
	t.busy += min(1, s.inFlight)
	if c.ordinary {
		t.ordinary += change
	}
}

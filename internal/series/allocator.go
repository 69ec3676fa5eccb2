package series

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// NumberRequest is what a queued document asks of its number. An empty date is the day of reservation, an empty prefix any.
type NumberRequest struct {
	Date   string
	Prefix string
	// Kind selects among the prefixes.
	Kind Kind
}

// Backlog is the queued work with one request.
type Backlog struct {
	NumberRequest
	FirstKey string
	// AtMost bounds how many documents it has, since counting them would cost as much as the queue is long.
	AtMost int64
}

// Position is what is stored about a series' numbers, as far as it decides the next one.
type Position struct {
	Counters []Counter
	Released []Released
	Backlogs []Backlog
	// Open holds the numbers without a final status. Only an ordered series needs it.
	Open []Slot
	// ClosedBefore is the date up to which the series has been archived, or empty.
	ClosedBefore string
}

// Obstacle says why a document gets no further now.
type Obstacle struct {
	Code    ObstacleCode
	Message string
}

// ObstacleCode is a document's blocked_code. Codes are part of the API and never change.
type ObstacleCode string

// The codes of the allocator. Package protocol has the others.
const (
	// Impossible: waiting cannot help, and the document will fail.
	Impossible         ObstacleCode = "impossible"
	RecipientUnchecked ObstacleCode = "recipient_unchecked"
	CounterExhausted   ObstacleCode = "counter_exhausted"
	CounterDatedAhead  ObstacleCode = "counter_dated_ahead"
	EarlierDateFirst   ObstacleCode = "earlier_date_first"
	PreviousNumberOpen ObstacleCode = "previous_number_open"
)

// NewObstacle formats the message.
func NewObstacle(code ObstacleCode, format string, args ...any) *Obstacle {
	return &Obstacle{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Final reports whether waiting cannot help.
func (o *Obstacle) Final() bool { return o.Code == Impossible }

// Allocator hands out a series' numbers during one transaction.
type Allocator struct {
	rules           *Rules
	today, earliest string
	closedBefore    string
	counters        map[CounterID]Counter
	moved           map[CounterID]bool
	released        []Released
	backlogs        []Backlog
	open            map[CounterID]string
}

// NewAllocator starts from a stored position, which must hold every counter from OldestPeriod on.
func (r *Rules) NewAllocator(now time.Time, position Position) *Allocator {
	a := &Allocator{
		rules: r, today: r.Today(now), earliest: r.Earliest(now), closedBefore: position.ClosedBefore,
		counters: map[CounterID]Counter{}, moved: map[CounterID]bool{}, open: map[CounterID]string{},
		released: slices.Clone(position.Released), backlogs: position.Backlogs,
	}
	for _, counter := range position.Counters {
		a.counters[counter.CounterID] = counter
	}
	for i := range a.released {
		a.narrow(&a.released[i])
	}
	for _, slot := range position.Open {
		a.open[slot.CounterID] = slot.Number
	}
	return a
}

// narrow leaves a released number only the dates that are safe whichever date an undated neighbour has.
func (a *Allocator) narrow(released *Released) {
	start, _ := a.rules.start(released.CounterID)
	below, above := max(released.NotBefore, start.LastDate), released.NotAfter
	released.NotBefore = below
	if released.UndatedBelow {
		released.NotBefore = max(below, cmp.Or(above, a.counter(released.CounterID).LastDate))
	}
	if released.UndatedAbove {
		const beforeEveryDate = "0"
		released.NotAfter = EarlierBound(above, cmp.Or(below, beforeEveryDate))
	}
}

// Offer is a number that a document may take.
type Offer struct {
	Slot
	// Reused is set for a released number, and unset for the next of a counter.
	Reused bool
}

// Offer finds the number for a request, or what is in its way. It changes nothing.
func (a *Allocator) Offer(request NumberRequest) (Offer, *Obstacle) {
	if obstacle := a.outOfBounds(request); obstacle != nil {
		return Offer{}, obstacle
	}
	if request.Kind == Undecided {
		return Offer{}, a.undecided(request)
	}
	date := cmp.Or(request.Date, a.today)
	prefixes := a.prefixesFor(request)
	var obstacle *Obstacle
	// Holes heal first, whichever prefix has them.
	var needed map[CounterID]int64
	for _, released := range a.released {
		if !slices.Contains(prefixes, released.Prefix) || !a.fits(released, date) {
			continue
		}
		if needed == nil {
			needed = a.neededByEarlier(date)
		}
		if released.Ordinal <= needed[released.CounterID] {
			continue
		}
		obstacle = a.turnOf(a.counter(released.CounterID), date)
		if obstacle == nil {
			return Offer{Slot: a.rules.Slot(released.Prefix, released.Ordinal, date), Reused: true}, nil
		}
	}
	for _, prefix := range prefixes {
		counter := a.counter(CounterID{prefix, a.rules.Period(date)})
		found := a.obstacleAt(counter, request, date)
		if found == nil {
			return Offer{Slot: a.rules.Slot(prefix, counter.Last+1, date)}, nil
		}
		if obstacle == nil || obstacle.Final() && !found.Final() {
			obstacle = found
		}
	}
	return Offer{}, obstacle
}

// undecided is final only if the request is hopeless whichever kind the document turns out to be of.
func (a *Allocator) undecided(request NumberRequest) (obstacle *Obstacle) {
	for _, request.Kind = range a.rules.Kinds() {
		_, obstacle = a.Offer(request)
		if obstacle == nil || !obstacle.Final() {
			return NewObstacle(RecipientUnchecked, "its recipient has not been checked yet")
		}
	}
	return obstacle
}

// Take marks an offer as used.
func (a *Allocator) Take(offer Offer) {
	counter := a.counter(offer.CounterID)
	counter.Last = max(counter.Last, offer.Ordinal)
	counter.LastDate = max(counter.LastDate, offer.Date)
	a.counters[offer.CounterID] = counter
	a.moved[offer.CounterID] = true
	if a.rules.Ordered && !a.rules.Local() {
		a.open[offer.CounterID] = offer.Number
	}
	a.released = slices.DeleteFunc(a.released, func(r Released) bool {
		return r.CounterID == offer.CounterID && r.Ordinal == offer.Ordinal
	})
	for i := range a.released {
		switch other := &a.released[i]; {
		case other.CounterID != offer.CounterID:
		case other.Ordinal > offer.Ordinal:
			other.NotBefore = max(other.NotBefore, offer.Date)
		default:
			other.NotAfter = EarlierBound(other.NotAfter, offer.Date)
		}
	}
}

// Moved lists the counters that Take has changed.
func (a *Allocator) Moved() []Counter {
	moved := make([]Counter, 0, len(a.moved))
	for id := range a.moved {
		moved = append(moved, a.counters[id])
	}
	slices.SortFunc(moved, func(x, y Counter) int { return x.Compare(y.CounterID) })
	return moved
}

// Next is the first number that the offer's counter has not given, as it would print on the offer's date.
func (a *Allocator) Next(offer Offer) Slot {
	return a.rules.Slot(offer.Prefix, min(a.counter(offer.CounterID).Last+1, a.rules.Limit()), offer.Date)
}

// Exhausted reports whether no prefix has a number left for a document of today.
func (a *Allocator) Exhausted() bool {
	for _, prefix := range a.rules.AllPrefixes() {
		id := CounterID{prefix, a.rules.Period(a.today)}
		reusable := slices.ContainsFunc(a.released, func(r Released) bool { return r.CounterID == id && a.fits(r, a.today) })
		if reusable || a.rules.Remaining(a.counter(id)) > 0 {
			return false
		}
	}
	return true
}

func (a *Allocator) outOfBounds(request NumberRequest) *Obstacle {
	switch prefixes := a.rules.PrefixesOf(request.Kind); {
	case len(prefixes) == 0:
		return impossible("the document is of kind %s, and the series has no %s", request.Kind, a.rules.settingOf(request.Kind))
	case request.Prefix != "" && !slices.Contains(prefixes, request.Prefix) && a.rules.KindOf(request.Prefix) != "" && request.Kind != Undecided:
		return impossible("prefix %q is for kind %s, but for this buyer the document is of kind %s; amend its prefix", request.Prefix, a.rules.KindOf(request.Prefix), request.Kind)
	case request.Prefix != "" && !slices.Contains(prefixes, request.Prefix):
		return impossible("prefix %q is not among the series' %s %q", request.Prefix, a.rules.settingOf(request.Kind), prefixes)
	case request.Date > a.today:
		return impossible("issue_date %s is in the future; today is %s in %s", request.Date, a.today, a.rules.Timezone)
	case request.Date != "" && request.Date < a.closedBefore:
		return impossible("issue_date %s is before %s, up to which the series has been archived", request.Date, a.closedBefore)
	case request.Date == "" && a.today < a.closedBefore:
		return NewObstacle(CounterDatedAhead, "the series has been archived up to %s, and the clock says %s", a.closedBefore, a.today)
	case request.Date != "" && request.Date < a.earliest:
		return impossible("issue_date %s is before %s, the earliest that backdate_days (%d) allows", request.Date, a.earliest, a.rules.BackdateDays)
	}
	return nil
}

func (a *Allocator) obstacleAt(counter Counter, request NumberRequest, date string) *Obstacle {
	switch {
	case date < counter.LastDate && request.Date != "":
		return impossible("issue_date %s is before %s, the date of the last number in %s", date, counter.LastDate, counter.CounterID)
	case date < counter.LastDate:
		return NewObstacle(CounterDatedAhead, "the last number in %s is dated %s, which is later than today, %s", counter.CounterID, counter.LastDate, date)
	case a.rules.Remaining(counter) == 0:
		return NewObstacle(CounterExhausted, "%s is exhausted: %s was its last number", counter.CounterID, a.rules.Slot(counter.Prefix, counter.Last, date).Number)
	}
	if a.rules.Ordered {
		for _, released := range a.released {
			if released.CounterID == counter.CounterID && released.Ordinal == counter.Last {
				return cmp.Or(a.turnOf(counter, date), NewObstacle(PreviousNumberOpen, "the series is ordered, and released number %s is still open", released.Number))
			}
		}
	}
	return a.turnOf(counter, date)
}

// turnOf says which other document must go first in this counter, if any.
func (a *Allocator) turnOf(counter Counter, date string) *Obstacle {
	if number, open := a.open[counter.CounterID]; open && a.rules.Ordered {
		return NewObstacle(PreviousNumberOpen, "the series is ordered, and number %s is still open", number)
	}
	if date <= counter.LastDate {
		return nil
	}
	for _, backlog := range a.backlogs {
		if backlog.Date != "" && backlog.Date < date && a.dependsOn(backlog, counter) {
			return NewObstacle(EarlierDateFirst, "documents dated %s must be numbered first, starting with key %q", backlog.Date, backlog.FirstKey)
		}
	}
	return nil
}

// dependsOn reports whether the backlog can use the counter, and has no other with room for all of it.
func (a *Allocator) dependsOn(backlog Backlog, counter Counter) bool {
	prefixes := a.prefixesBeside(counter.Prefix, backlog.NumberRequest)
	if a.outOfBounds(backlog.NumberRequest) != nil || a.rules.Period(backlog.Date) != counter.Period ||
		backlog.Date < counter.LastDate || !slices.Contains(prefixes, counter.Prefix) {
		return false
	}
	return !slices.ContainsFunc(prefixes, func(prefix string) bool {
		other := a.counter(CounterID{prefix, counter.Period})
		return prefix != counter.Prefix && other.LastDate <= backlog.Date && a.rules.Remaining(other) >= backlog.AtMost
	})
}

func (a *Allocator) fits(released Released, date string) bool {
	return released.Period == a.rules.Period(date) && released.NotBefore <= date && (released.NotAfter == "" || date <= released.NotAfter)
}

// neededByEarlier finds, in each counter, the highest released number that work dated earlier needs, since no counter's
// next number can take that work. Taking it on date, or one below it, would spoil it.
func (a *Allocator) neededByEarlier(date string) map[CounterID]int64 {
	needed := map[CounterID]int64{}
	for _, backlog := range a.backlogs {
		if backlog.Date >= date || a.outOfBounds(backlog.NumberRequest) != nil {
			continue
		}
		for _, released := range a.released {
			prefixes := a.prefixesBeside(released.Prefix, backlog.NumberRequest)
			if a.fits(released, backlog.Date) && slices.Contains(prefixes, released.Prefix) && !a.anyCounterTakes(prefixes, backlog.Date) {
				needed[released.CounterID] = max(needed[released.CounterID], released.Ordinal)
			}
		}
	}
	return needed
}

func (a *Allocator) anyCounterTakes(prefixes []string, date string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		counter := a.counter(CounterID{prefix, a.rules.Period(date)})
		return counter.LastDate <= date && a.rules.Remaining(counter) > 0
	})
}

func (a *Allocator) prefixesFor(request NumberRequest) []string {
	if request.Prefix != "" {
		return []string{request.Prefix}
	}
	return a.rules.PrefixesOf(request.Kind)
}

// prefixesBeside takes undecided work to be of the prefix's kind, since it may yet be.
func (a *Allocator) prefixesBeside(prefix string, request NumberRequest) []string {
	if request.Kind == Undecided {
		request.Kind = a.rules.KindOf(prefix)
	}
	return a.prefixesFor(request)
}

func (a *Allocator) counter(id CounterID) Counter {
	if counter, ok := a.counters[id]; ok {
		return counter
	}
	return a.rules.NewCounter(id)
}

func impossible(format string, args ...any) *Obstacle {
	return NewObstacle(Impossible, format, args...)
}

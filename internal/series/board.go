package series

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/ubltr"
)

// Wish is what a queued document asks of its number. An empty date is the day of reservation, an empty prefix any.
type Wish struct {
	Date   string
	Prefix string
	// Kind selects the prefixes of a Turkish series.
	Kind ubltr.Kind
}

// Backlog is the queued work with one wish.
type Backlog struct {
	Wish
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
}

// Obstacle says why a wish gets no number now.
type Obstacle struct {
	// Final means that waiting cannot help.
	Final   bool
	Message string
}

// Board hands out a series' numbers during one transaction.
type Board struct {
	rules           *Rules
	today, earliest string
	counters        map[CounterID]Counter
	moved           map[CounterID]bool
	released        []Released
	backlogs        []Backlog
	open            map[CounterID]string
}

// NewBoard starts from a stored position, which must hold every counter from OldestPeriod on.
func (r *Rules) NewBoard(now time.Time, position Position) *Board {
	b := &Board{
		rules: r, today: r.Today(now), earliest: r.Earliest(now),
		counters: map[CounterID]Counter{}, moved: map[CounterID]bool{}, open: map[CounterID]string{},
		released: slices.Clone(position.Released), backlogs: position.Backlogs,
	}
	for _, counter := range position.Counters {
		b.counters[counter.CounterID] = counter
	}
	for i := range b.released {
		b.narrow(&b.released[i])
	}
	for _, slot := range position.Open {
		b.open[slot.CounterID] = slot.Number
	}
	return b
}

// narrow leaves a released number only the dates that are safe whichever date an undated neighbour has.
func (b *Board) narrow(released *Released) {
	start, _ := b.rules.start(released.CounterID)
	below, above := max(released.NotBefore, start.LastDate), released.NotAfter
	released.NotBefore = below
	if released.UndatedBelow {
		released.NotBefore = cmp.Or(above, b.counter(released.CounterID).LastDate)
	}
	if released.UndatedAbove {
		const beforeEveryDate = "0"
		released.NotAfter = cmp.Or(below, beforeEveryDate)
	}
}

// Offer is a number that a document may take.
type Offer struct {
	Slot
	// Reused is set for a released number, and unset for the next of a counter.
	Reused bool
}

// Offer finds the number for a wish, or what is in its way. It changes nothing.
func (b *Board) Offer(wish Wish) (Offer, *Obstacle) {
	if obstacle := b.outOfBounds(wish); obstacle != nil {
		return Offer{}, obstacle
	} else if wish.Kind == Undecided {
		return Offer{}, b.undecided(wish)
	}
	date := cmp.Or(wish.Date, b.today)
	prefixes := b.prefixesFor(wish)
	var obstacle *Obstacle
	// Holes heal first, whichever prefix has them.
	for _, released := range b.released {
		if !slices.Contains(prefixes, released.Prefix) || !b.fits(released, date) || b.neededByEarlier(released, date) {
			continue
		}
		if obstacle = b.turnOf(b.counter(released.CounterID), date); obstacle == nil {
			return Offer{Slot: b.rules.Slot(released.Prefix, released.Ordinal, date), Reused: true}, nil
		}
	}
	for _, prefix := range prefixes {
		counter := b.counter(CounterID{prefix, b.rules.Period(date)})
		found := b.obstacleAt(counter, wish, date)
		if found == nil {
			return Offer{Slot: b.rules.Slot(prefix, counter.Last+1, date)}, nil
		}
		if obstacle == nil || obstacle.Final && !found.Final {
			obstacle = found
		}
	}
	return Offer{}, obstacle
}

// undecided is final only if the wish is hopeless whichever kind the document turns out to be of.
func (b *Board) undecided(wish Wish) (obstacle *Obstacle) {
	for _, wish.Kind = range b.rules.Kinds() {
		if _, obstacle = b.Offer(wish); obstacle == nil || !obstacle.Final {
			return waiting("its recipient has not been checked yet")
		}
	}
	return obstacle
}

// Take marks an offer as used.
func (b *Board) Take(offer Offer) {
	counter := b.counter(offer.CounterID)
	counter.Last, counter.LastDate = max(counter.Last, offer.Ordinal), max(counter.LastDate, offer.Date)
	b.counters[offer.CounterID], b.moved[offer.CounterID] = counter, true
	if b.rules.Ordered && !b.rules.Local() {
		b.open[offer.CounterID] = offer.Number
	}
	b.released = slices.DeleteFunc(b.released, func(r Released) bool {
		return r.CounterID == offer.CounterID && r.Ordinal == offer.Ordinal
	})
	for i := range b.released {
		switch other := &b.released[i]; {
		case other.CounterID != offer.CounterID:
		case other.Ordinal > offer.Ordinal:
			other.NotBefore = max(other.NotBefore, offer.Date)
		default:
			other.NotAfter = min(cmp.Or(other.NotAfter, offer.Date), offer.Date)
		}
	}
}

// Moved lists the counters that Take has changed.
func (b *Board) Moved() []Counter {
	moved := make([]Counter, 0, len(b.moved))
	for id := range b.moved {
		moved = append(moved, b.counters[id])
	}
	return moved
}

// Next is the first number that the offer's counter has not given, as it would print on the offer's date.
func (b *Board) Next(offer Offer) Slot {
	return b.rules.Slot(offer.Prefix, min(b.counter(offer.CounterID).Last+1, b.rules.Limit()), offer.Date)
}

// Exhausted reports whether no prefix has a number left for a document of today.
func (b *Board) Exhausted() bool {
	for _, prefix := range b.rules.AllPrefixes() {
		id := CounterID{prefix, b.rules.Period(b.today)}
		reusable := slices.ContainsFunc(b.released, func(r Released) bool { return r.CounterID == id && b.fits(r, b.today) })
		if reusable || b.rules.Remaining(b.counter(id)) > 0 {
			return false
		}
	}
	return true
}

func (b *Board) outOfBounds(wish Wish) *Obstacle {
	switch prefixes := b.rules.PrefixesOf(wish.Kind); {
	case len(prefixes) == 0:
		return impossible("the document is of kind %s, and the series has no %s", wish.Kind, settingOf(wish.Kind))
	case wish.Prefix != "" && !slices.Contains(prefixes, wish.Prefix) && b.rules.KindOf(wish.Prefix) != "" && wish.Kind != Undecided:
		return impossible("prefix %q is for kind %s, and the buyer makes this document one of kind %s; amend its prefix", wish.Prefix, b.rules.KindOf(wish.Prefix), wish.Kind)
	case wish.Prefix != "" && !slices.Contains(prefixes, wish.Prefix):
		return impossible("prefix %q is not among the series' %s %q", wish.Prefix, settingOf(wish.Kind), prefixes)
	case wish.Date > b.today:
		return impossible("issue_date %s is in the future; today is %s in %s", wish.Date, b.today, b.rules.Timezone)
	case wish.Date != "" && wish.Date < b.earliest:
		return impossible("issue_date %s is before %s, the earliest that backdate_days (%d) allows", wish.Date, b.earliest, b.rules.BackdateDays)
	}
	return nil
}

func (b *Board) obstacleAt(counter Counter, wish Wish, date string) *Obstacle {
	switch {
	case date < counter.LastDate && wish.Date != "":
		return impossible("issue_date %s is before %s, the date of the last number in %s", date, counter.LastDate, counter.CounterID)
	case date < counter.LastDate:
		return waiting("the last number in %s is dated %s, and today is only %s", counter.CounterID, counter.LastDate, date)
	case b.rules.Remaining(counter) == 0:
		return waiting("%s is exhausted: %s was its last number", counter.CounterID, b.rules.Slot(counter.Prefix, counter.Last, date).Number)
	}
	if b.rules.Ordered {
		for _, released := range b.released {
			if released.CounterID == counter.CounterID && released.Ordinal == counter.Last {
				return cmp.Or(b.turnOf(counter, date), waiting("the series is ordered, and released number %s is still open", released.Number))
			}
		}
	}
	return b.turnOf(counter, date)
}

// turnOf says which other document must go first in this counter, if any.
func (b *Board) turnOf(counter Counter, date string) *Obstacle {
	if number, open := b.open[counter.CounterID]; open && b.rules.Ordered {
		return waiting("the series is ordered, and number %s is still open", number)
	}
	if date <= counter.LastDate {
		return nil
	}
	for _, backlog := range b.backlogs {
		if backlog.Date != "" && backlog.Date < date && b.dependsOn(backlog, counter) {
			return waiting("documents dated %s must be numbered first, starting with key %q", backlog.Date, backlog.FirstKey)
		}
	}
	return nil
}

// dependsOn reports whether the backlog can use the counter, and has no other with room for all of it.
func (b *Board) dependsOn(backlog Backlog, counter Counter) bool {
	prefixes := b.prefixesBeside(counter.Prefix, backlog.Wish)
	if b.outOfBounds(backlog.Wish) != nil || b.rules.Period(backlog.Date) != counter.Period ||
		backlog.Date < counter.LastDate || !slices.Contains(prefixes, counter.Prefix) {
		return false
	}
	return !slices.ContainsFunc(prefixes, func(prefix string) bool {
		other := b.counter(CounterID{prefix, counter.Period})
		return prefix != counter.Prefix && other.LastDate <= backlog.Date && b.rules.Remaining(other) >= backlog.AtMost
	})
}

func (b *Board) fits(released Released, date string) bool {
	return released.Period == b.rules.Period(date) && released.NotBefore <= date && (released.NotAfter == "" || date <= released.NotAfter)
}

// neededByEarlier reports whether taking a released number on date would spoil it, or one above it, for earlier
// work that no counter's next number can take.
func (b *Board) neededByEarlier(taken Released, date string) bool {
	return slices.ContainsFunc(b.backlogs, func(backlog Backlog) bool {
		prefixes := b.prefixesBeside(taken.Prefix, backlog.Wish)
		if backlog.Date >= date || b.outOfBounds(backlog.Wish) != nil || !slices.Contains(prefixes, taken.Prefix) {
			return false
		}
		hasCounter := slices.ContainsFunc(prefixes, func(prefix string) bool {
			counter := b.counter(CounterID{prefix, b.rules.Period(backlog.Date)})
			return counter.LastDate <= backlog.Date && b.rules.Remaining(counter) > 0
		})
		return !hasCounter && slices.ContainsFunc(b.released, func(r Released) bool {
			return r.CounterID == taken.CounterID && r.Ordinal >= taken.Ordinal && b.fits(r, backlog.Date)
		})
	})
}

func (b *Board) prefixesFor(wish Wish) []string {
	if wish.Prefix != "" {
		return []string{wish.Prefix}
	}
	return b.rules.PrefixesOf(wish.Kind)
}

// prefixesBeside takes undecided work to be of the prefix's kind, since it may yet be.
func (b *Board) prefixesBeside(prefix string, wish Wish) []string {
	if wish.Kind == Undecided {
		wish.Kind = b.rules.KindOf(prefix)
	}
	return b.prefixesFor(wish)
}

func (b *Board) counter(id CounterID) Counter {
	if counter, ok := b.counters[id]; ok {
		return counter
	}
	return b.rules.NewCounter(id)
}

func impossible(format string, args ...any) *Obstacle {
	return &Obstacle{Final: true, Message: fmt.Sprintf(format, args...)}
}

func waiting(format string, args ...any) *Obstacle {
	return &Obstacle{Message: fmt.Sprintf(format, args...)}
}

package series

import (
	"cmp"
	"fmt"
	"time"
)

// CounterID names one run of numbers within a series.
type CounterID struct {
	Prefix string
	Period string
}

func (id CounterID) String() string {
	switch {
	case id.Prefix != "" && id.Period != "":
		return fmt.Sprintf("counter %s of %s", id.Prefix, id.Period)
	case id.Prefix != "":
		return "counter " + id.Prefix
	case id.Period != "":
		return "the counter of " + id.Period
	default:
		return "the counter"
	}
}

// Compare orders counters by prefix, then period.
func (id CounterID) Compare(other CounterID) int {
	return cmp.Or(cmp.Compare(id.Prefix, other.Prefix), cmp.Compare(id.Period, other.Period))
}

// Counter is a run of numbers. It has given First to Last; Last is First-1 while it has given none.
type Counter struct {
	CounterID
	First, Last int64
	LastDate    string
}

// Slot is one number of a counter, with the date of the document that has it.
type Slot struct {
	CounterID
	Ordinal int64
	Number  string
	Date    string
}

// Released is a number that waits for a new document, whose date must lie between its neighbours'.
type Released struct {
	Slot
	// NotBefore and NotAfter are the nearest known dates on each side, and empty if there is none.
	NotBefore, NotAfter string
	// These mean that a number of unknown date lies nearer on that side, as reconcile may record.
	UndatedBelow, UndatedAbove bool
}

// EarlierBound is the stricter of two latest dates, of which an empty one is no limit.
func EarlierBound(a, b string) string { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// NewCounter returns a counter that has given no number yet.
func (r *Rules) NewCounter(id CounterID) Counter {
	start, _ := r.start(id)
	return Counter{CounterID: id, First: start.Last + 1, Last: start.Last, LastDate: start.LastDate}
}

// Remaining is how many more numbers the counter can give.
func (r *Rules) Remaining(counter Counter) int64 { return max(0, r.Limit()-counter.Last) }

// RunningOut reports whether a tenth or less of the counter's range is left.
func (r *Rules) RunningOut(counter Counter) bool {
	return r.Remaining(counter) <= (r.Limit()-counter.First+1)/10
}

// RunningOutWarning is for a counter that is.
func (r *Rules) RunningOutWarning(counter Counter) string {
	return fmt.Sprintf("%s is running out: %d numbers are left", counter.CounterID, r.Remaining(counter))
}

// Continues reports whether continue_from says where a counter begins.
func (r *Rules) Continues(id CounterID) bool {
	_, listed := r.start(id)
	return listed
}

// BeginAt starts a counter that nothing has fixed yet at the first number imported, and reports whether it has.
func (r *Rules) BeginAt(counter *Counter, ordinal int64) bool {
	if counter.Last != 0 || ordinal <= 1 || r.Continues(counter.CounterID) {
		return false
	}
	counter.First, counter.Last = ordinal, ordinal-1
	return true
}

func (r *Rules) start(id CounterID) (Start, bool) {
	for _, start := range r.ContinueFrom {
		if start.Prefix == id.Prefix && start.Period == id.Period {
			return start, true
		}
	}
	return Start{}, false
}

// Spell prints an ordinal of a counter that has given numbers, as on the counter's last date.
func (r *Rules) Spell(counter Counter, ordinal int64) string {
	return r.Slot(counter.Prefix, ordinal, counter.LastDate).Number
}

// Example is a number to show people the format by.
func (r *Rules) Example(now time.Time) string {
	return r.Slot(r.AllPrefixes()[0], 1, r.Today(now)).Number
}

// Printer is Spell for someone who has only an export, and no series.
func Printer(format, yearStarts string) (func(Counter, int64) string, error) {
	rules := &Rules{Settings: Settings{Format: format, YearStarts: yearStarts}}
	return rules.Spell, rules.compileFormat()
}

// CompareSlots orders numbers by their counter, and then by their ordinal.
func CompareSlots(a, b Slot) int {
	return cmp.Or(a.Compare(b.CounterID), cmp.Compare(a.Ordinal, b.Ordinal))
}

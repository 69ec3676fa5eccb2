package main

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gapless/gapless/client"
)

// series is what the world knows about one, without asking a node.
type series struct {
	name string
	// digits end each of its prefixes, so that a number tells its series.
	digits   string
	settings client.Settings
	zone     *time.Location
	// target is its first, and nil for a local series. moves means that its operator wants it at the successor.
	target   *target
	moves    bool
	sickness *sickness

	documents []*document
	// records are its part of the target's books, by number.
	records        map[string]*record
	recordsInOrder []*record
	// formerNumbers are those that a former system had used before the series began.
	formerNumbers map[string]bool
	// highestUsed and highestSent are ordinals, by counter.
	highestUsed, highestSent map[string]int64
	issuedTo                 map[string]*document

	// mayDiverge means that something has happened which justifies a halt.
	mayDiverge bool
	// leftInTheDark means that the target has answered a lookup with 410 or 501.
	leftInTheDark bool
	// trustedSince is the step from which the database must agree with the target.
	trustedSince int

	// The rest is as the operator last saw it.
	lastState, lastDescription string
	lastReconciled             time.Time
}

const notYet = math.MaxInt

// Every number is its counter's name and nine digits.
const ordinalDigits = 9

func split(number string) (counter string, ordinal int64) {
	cut := len(number) - ordinalDigits
	ordinal, err := strconv.ParseInt(number[cut:], 10, 64)
	must(err)
	return number[:cut], ordinal
}

func join(counter string, ordinal int64) string {
	return fmt.Sprintf("%s%0*d", counter, ordinalDigits, ordinal)
}

// periods are by a series' reset.
var periods = map[string]struct{ format, layout string }{
	"never":   {"", ""},
	"yearly":  {"{yyyy}", "2006"},
	"monthly": {"{yyyy}{mm}", "200601"},
	"daily":   {"{yyyy}{mm}{dd}", "20060102"},
}

func (s *series) counterAt(now time.Time, prefix string) string {
	return prefix + now.In(s.zone).Format(periods[s.settings.Reset].layout)
}

func (s *series) date(now time.Time) string { return now.In(s.zone).Format(time.DateOnly) }

func (s *series) used(number string) {
	counter, ordinal := split(number)
	s.highestUsed[counter] = max(s.highestUsed[counter], ordinal)
}

// mayTake reports whether the target of an ordered series would accept the number next.
func (s *series) mayTake(number string) bool {
	counter, ordinal := split(number)
	return !s.settings.Ordered || ordinal == s.highestUsed[counter]+1
}

func (w *world) seriesOf(number string) *series {
	index, err := strconv.Atoi(number[1:3])
	must(err)
	return w.series[index]
}

package main

import (
	"slices"
	"time"
)

// databaseClock is how the database's clock differs from the time that has passed.
type databaseClock struct {
	offset time.Duration
	// earliest and latest bound all that it has shown.
	earliest, latest time.Time
	// steadyUntil keeps small jumps apart, so that they do not add up to more than settle allows.
	steadyUntil time.Duration
	// stalledUntil holds back a node that starts before a long jump.
	stalledUntil time.Duration
}

func (w *world) clock() time.Time {
	now := w.start.Add(w.now + w.offset)
	if now.After(w.latest) {
		w.latest = now
	}
	if w.earliest.IsZero() || now.Before(w.earliest) {
		w.earliest = now
	}
	return now
}

func (w *world) disturbClock() {
	switch {
	case w.now >= w.steadyUntil && w.strikes(clockForward, ""):
		w.jump(w.between(0, w.policy.Settle/10))
		w.steadyUntil = w.now + 2*w.policy.Settle
	case w.strikes(clockBack, ""):
		w.jump(-w.between(0, oneOf(w.random, time.Second, time.Minute, 2*time.Hour)))
	case w.strikes(daysPass, ""):
		year, month, date := w.clock().In(w.zone).Date()
		midnight := time.Date(year, month, date+oneOf(w.random, 1, 1, 2, 3), 0, 0, 0, 0, w.zone)
		w.skipTo(midnight.Add(w.between(0, 20*time.Second) - 15*time.Second))
	}
}

func (w *world) jump(by time.Duration) {
	w.offset += by
	w.log("", "the database's clock jumps by %s, to %s", by, w.clock().In(w.zone).Format(time.DateTime))
}

// skipTo is a long jump forward. The nodes stall until every call has shown up, or it would be a delay beyond settle.
func (w *world) skipTo(later time.Time) {
	stall := w.policy.Timeout + w.policy.Settle
	w.stalledUntil = w.now + stall
	for _, m := range slices.Clone(w.machines) {
		m.freeze(stall)
	}
	w.sleep(stall - 1)
	w.jump(max(0, later.Sub(w.clock())))
}

// correctClock undoes the jumps back.
func (w *world) correctClock() {
	if w.clock().Before(w.latest) {
		w.skipTo(w.latest)
	}
}

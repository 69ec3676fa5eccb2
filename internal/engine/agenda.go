package engine

import (
	"slices"
	"sync"
)

// chores are hints that a series may have work. The transaction that follows finds out.
type chores struct {
	// due: a numbered document needs a call.
	due                 bool
	queued, interactive bool
}

// agenda gives the series of one target their turns, first come first served.
type agenda struct {
	mu                       sync.Mutex
	due, queued, interactive line
	// favourInteractive alternates, so that interactive work neither waits for a whole round nor starves the rest.
	favourInteractive bool
}

// line is a queue without repeats.
type line struct {
	names  []string
	listed map[string]bool
}

func (l *line) push(name string) {
	if l.listed == nil {
		l.listed = map[string]bool{}
	}
	if !l.listed[name] {
		l.listed[name], l.names = true, append(l.names, name)
	}
}

func (l *line) remove(name string) {
	if l.listed[name] {
		delete(l.listed, name)
		i := slices.Index(l.names, name)
		l.names = slices.Delete(l.names, i, i+1)
	}
}

func (a *agenda) add(name string, work chores) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if work.due {
		a.due.push(name)
	}
	if work.queued {
		a.queued.push(name)
	}
	if work.interactive {
		a.interactive.push(name)
	}
}

// turn is one series' chance to start calls.
type turn struct {
	series string
	chores
	// rivals is how many series share the free senders, this one included.
	rivals int
}

func (a *agenda) nextDue() (turn, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.due.names) == 0 {
		return turn{}, false
	}
	next := turn{series: a.due.names[0], chores: chores{due: true}, rivals: len(a.due.names)}
	a.due.remove(next.series)
	return next, true
}

func (a *agenda) nextQueued(onlyInteractive bool) (turn, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	from := &a.queued
	if onlyInteractive || a.favourInteractive && len(a.interactive.names) > 0 {
		from = &a.interactive
	}
	if len(from.names) == 0 {
		return turn{}, false
	}
	a.favourInteractive = from != &a.interactive
	name := from.names[0]
	next := turn{series: name, chores: chores{queued: true, interactive: a.interactive.listed[name]}, rivals: len(from.names)}
	a.interactive.remove(name)
	if !onlyInteractive {
		a.queued.remove(name)
	}
	return next, true
}

func (a *agenda) firstQueued() (string, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.queued.names) == 0 {
		return "", false
	}
	return a.queued.names[0], true
}

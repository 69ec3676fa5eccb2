package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// preflight remembers the counters whose next number this node has looked up, which it does before it first
// reserves from one. That catches a restore which nothing else tells of, and a counter that starts too low.
type preflight struct {
	mu     sync.Mutex
	checks map[preflightKey]preflightCheck
}

type preflightKey struct {
	series string
	series.CounterID
}

// preflightCheck is running until it has passed. obstacle is why it has not yet.
type preflightCheck struct {
	passed   bool
	obstacle string
}

func (p *preflight) lookup(seriesName string, id series.CounterID) preflightCheck {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.checks[preflightKey{seriesName, id}]
}

func (p *preflight) passed(seriesName string, id series.CounterID) bool {
	return p.lookup(seriesName, id).passed
}

// begin reports whether the check is the caller's to run.
func (p *preflight) begin(key preflightKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checks == nil {
		p.checks = map[preflightKey]preflightCheck{}
	}
	_, begun := p.checks[key]
	if !begun {
		p.checks[key] = preflightCheck{}
	}
	return !begun
}

func (p *preflight) set(key preflightKey, check preflightCheck) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.checks[key] = check
}

func (p *preflight) forget(key preflightKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.checks, key)
}

func (d *dispatcher) startPreflight(ctx context.Context, rules *series.Rules, next series.Slot) {
	key := preflightKey{rules.Name, next.CounterID}
	if !d.preflight.begin(key) {
		return
	}
	d.calls.Go(func() {
		answers, err := d.askAll(ctx, rules.Name, []target.Query{{Issuer: rules.Issuer, Number: next.Number}}, func(tries int, last target.Answer) bool {
			if tries == 1 {
				d.log.Warn("the first lookup of a counter got no answer; nothing is reserved until it does", "series", rules.Name, "number", next.Number, "error", last.Detail)
			}
			d.preflight.set(key, preflightCheck{obstacle: fmt.Sprintf("number %s must be looked up before the first send, and the lookup fails: %s", next.Number, last.Detail)})
			return true
		})
		if err != nil || answers[0].Outcome == target.Stored && !d.vouchFor(ctx, rules.Name, answers[0].Record) {
			d.preflight.forget(key)
			return
		}
		d.preflight.set(key, preflightCheck{passed: true})
		d.agenda.add(rules.Name, chores{queued: true, interactive: true})
		d.wake()
	})
}

// vouchFor reports whether our rows have the record, which another node may have sent meanwhile. If not, it halts.
func (d *dispatcher) vouchFor(ctx context.Context, seriesName string, record target.Record) bool {
	change, err := d.change(ctx, seriesName, store.Numbering|store.Register, func(tx *store.Tx, change *document.Change) error {
		if !knows(tx, record) {
			change.Halt = fmt.Sprintf("the target already has the next number, %s, under UUID %s: the number was used outside, or the database was rewound",
				record.Number, record.UUID)
		}
		return nil
	})
	return err == nil && change.Halt == ""
}

// knows reports whether our rows have the record's UUID under its number.
func knows(tx *store.Tx, record target.Record) bool {
	number, found := tx.Number(record.Number)
	if found && number.DocumentID > 0 {
		d := tx.Document(number.DocumentID)
		return d != nil && d.UUID == record.UUID
	}
	return found && number.ExternalUUID == record.UUID
}

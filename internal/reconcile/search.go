package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
)

// lookUpDocuments asks for those about which a rewind may have undone anything.
func (r *run) lookUpDocuments(ctx context.Context) error {
	statuses := []document.Status{document.Voided}
	// One of these that was amended and sent has a number, by which a whole walk finds it.
	if r.request.LastNumbers != nil || r.request.Since != "" {
		statuses = append(statuses, document.Cancelled, document.Failed)
	}
	err := r.lookUpPages(ctx, func(tx *store.Tx, after int64) []*document.Document {
		return tx.Documents().Unfinished(after, pageSize)
	})
	for i := 0; err == nil && i < len(statuses); i++ {
		err = r.lookUpPages(ctx, func(tx *store.Tx, after int64) []*document.Document {
			return tx.Documents().List(store.Listing{Status: statuses[i], AfterID: after, Limit: pageSize})
		})
	}
	return err
}

func (r *run) lookUpPages(ctx context.Context, pageAfter func(tx *store.Tx, id int64) []*document.Document) error {
	for after := int64(0); !r.target.Local(); {
		page, err := txn.Get(ctx, r.runner, r.name, func(tx *store.Tx) []*document.Document { return pageAfter(tx, after) })
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		queries := make([]target.Query, len(page))
		for i, d := range page {
			queries[i].UUID = d.UUID
			if d.Status.Open() || d.Status == document.Voided {
				r.doubtful = append(r.doubtful, d.Slot)
			}
			if d.Cause == document.Conflict {
				r.conflicts[d.ID] = true
			}
		}
		answers, err := r.lookUp(ctx, queries)
		for i := 0; err == nil && i < len(answers); i++ {
			if answers[i].Outcome == target.Stored {
				err = r.foundByUUID(ctx, page[i], answers[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) foundByUUID(ctx context.Context, d *document.Document, answer target.Answer) error {
	slot, printable := d.Slot, answer.Record.Number == d.Number && d.Date != ""
	if !printable {
		slot, printable = r.series.Parse(answer.Record.Number, r.today)
	}
	if !printable {
		return r.cannotPlace(ctx, answer.Record)
	}
	return r.adopt(ctx, slot, answer)
}

// walkNumbers asks for every number that may be someone's without our knowing.
func (r *run) walkNumbers(ctx context.Context) error {
	var counters []series.Counter
	holes := map[series.CounterID]map[int64]series.Holder{}
	if err := r.runner.Read(ctx, r.name, func(tx *store.Tx) error {
		counters = r.countersToWalk(tx)
		note := func(slot series.Slot, holder series.Holder) {
			if holes[slot.CounterID] == nil {
				holes[slot.CounterID] = map[int64]series.Holder{}
			}
			holes[slot.CounterID][slot.Ordinal] = holder
		}
		for _, slot := range slices.Concat(r.doubtful, tx.Numbers().Open()) {
			note(slot, series.ByDocument)
		}
		for _, holder := range []series.Holder{series.Voided, series.Unclaimed} {
			for _, number := range tx.Numbers().HeldBy(holder, maxHoles) {
				note(number.Slot, holder)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	for _, counter := range counters {
		if err := r.walkHoles(ctx, counter, holes[counter.CounterID]); err != nil {
			return err
		}
		if err := r.walkBeyond(ctx, counter); err != nil {
			return err
		}
	}
	switch {
	case r.request.LastNumbers != nil:
	case !r.askable:
		return r.giveUp(ctx, needsLastNumbers)
	case len(r.forgotten) > 0:
		return r.giveUp(ctx, r.forgottenObstacle())
	}
	for _, slot := range r.lastNumbers() {
		listed := slices.ContainsFunc(counters, func(c series.Counter) bool { return c.CounterID == slot.CounterID })
		if !listed || r.leftOut(slot.CounterID) {
			// Nobody has asked the target, so here too a person's word counts.
			r.forgotten = append(r.forgotten, slot.CounterID)
		} else if r.canAsk(slot.CounterID) {
			continue
		}
		if _, err := r.advance(ctx, slot); err != nil {
			return err
		}
	}
	return nil
}

// forgottenObstacle names every such counter, since the last numbers that a person then gives count for all of them.
func (r *run) forgottenObstacle() string {
	names, advice := make([]string, len(r.forgotten)), giveLastNumbers
	for i, counter := range r.forgotten {
		names[i] = counter.String()
	}
	if !slices.ContainsFunc(r.forgotten, r.leftOut) {
		advice = "leave old periods out with since (--since DATE), or " + advice
	}
	return fmt.Sprintf("the target no longer has information about %s: %s", strings.Join(names, ", "), advice)
}

func (r *run) leftOut(counter series.CounterID) bool {
	return r.request.Since != "" && counter.Period < r.series.Period(r.request.Since)
}

func (r *run) lastNumbers() []series.Slot {
	var slots []series.Slot
	for _, number := range r.request.LastNumbers {
		if slot, printable := r.series.Parse(number, r.today); printable {
			slots = append(slots, slot)
		}
	}
	return slots
}

// earliest is the oldest date that any document of the series can have.
func (r *run) earliest() string {
	return min(r.series.Earliest(r.series.CreatedAt), cmp.Or(r.request.Since, r.today))
}

// countersToWalk lists every prefix in every period, used or not: the lost part of the past may have begun any.
func (r *run) countersToWalk(tx *store.Tx) []series.Counter {
	counters := map[series.CounterID]series.Counter{}
	for _, counter := range tx.Numbers().Counters("") {
		counters[counter.CounterID] = counter
	}
	for date := range series.Days(min(cmp.Or(r.request.Since, r.earliest()), r.today), r.today) {
		for _, prefix := range r.series.AllPrefixes() {
			id := series.CounterID{Prefix: prefix, Period: r.series.Period(date)}
			if _, used := counters[id]; !used {
				counters[id] = r.series.NewCounter(id)
			}
		}
	}
	return slices.SortedFunc(maps.Values(counters), func(a, b series.Counter) int { return a.Compare(b.CounterID) })
}

func (r *run) walkHoles(ctx context.Context, counter series.Counter, holes map[int64]series.Holder) error {
	if len(holes) == 0 {
		return nil
	}
	spell := r.series.Spellings(counter.CounterID, min(r.earliest(), cmp.Or(counter.LastDate, r.today)), max(r.today, counter.LastDate))
	for ordinals := range slices.Chunk(slices.Sorted(maps.Keys(holes)), pageSize) {
		// That the target has forgotten an old hole changes nothing, unless the number was about to be released.
		if _, err := r.probe(ctx, counter.CounterID, ordinals, spell, func(ordinal int64) bool { return holes[ordinal] == series.Unclaimed }); err != nil {
			return err
		}
	}
	return nil
}

// walkBeyond goes on from the counter until a window of numbers in a row is absent.
func (r *run) walkBeyond(ctx context.Context, counter series.Counter) error {
	if r.leftOut(counter.CounterID) {
		return nil
	}
	spell := r.series.Spellings(counter.CounterID, cmp.Or(counter.LastDate, r.earliest()), max(r.today, counter.LastDate))
	window := int64(cmp.Or(r.request.Window, 4*r.target.Policy.Concurrency))
	lastUsed := counter.Last
	for _, slot := range r.lastNumbers() {
		if slot.CounterID == counter.CounterID {
			lastUsed = max(lastUsed, slot.Ordinal)
		}
	}
	for next := counter.Last + 1; r.canAsk(counter.CounterID) && next <= min(lastUsed+window, r.series.Limit()); {
		var ordinals []int64
		for ; next <= min(lastUsed+window, r.series.Limit()) && len(ordinals) < pageSize; next++ {
			ordinals = append(ordinals, next)
		}
		highest, err := r.probe(ctx, counter.CounterID, ordinals, spell, func(int64) bool { return true })
		if err != nil {
			return err
		}
		lastUsed = max(lastUsed, highest)
	}
	return nil
}

// probe looks ordinals up, adopts what it finds, and returns the highest found. If the target cannot tell about one
// that is crucial, it cannot be asked about that counter.
func (r *run) probe(ctx context.Context, counter series.CounterID, ordinals []int64, spell func(int64) []series.Slot, crucial func(int64) bool) (highest int64, err error) {
	if !r.canAsk(counter) {
		return 0, nil
	}
	var slots []series.Slot
	var queries []target.Query
	for _, ordinal := range ordinals {
		for _, slot := range spell(ordinal) {
			slots = append(slots, slot)
			queries = append(queries, target.Query{Number: slot.Number})
		}
	}
	answers, err := r.lookUp(ctx, queries)
	for i := 0; err == nil && i < len(answers); i++ {
		switch outcome := answers[i].Outcome; {
		case outcome == target.Stored:
			highest = slots[i].Ordinal
			err = r.adopt(ctx, slots[i], answers[i])
		case outcome == target.Unsupported:
			r.askable = false
		case outcome == target.Forgotten && crucial(slots[i].Ordinal) && r.canAsk(counter):
			r.forgotten = append(r.forgotten, counter)
		}
	}
	return highest, err
}

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gapless/gapless/client"
)

// operator looks after one series. It follows docs/runbook.md, uses only the actions offered, and attests only what the
// target's books show. While the faults last it also meddles.
type operator struct {
	*world
	s *series
	// resting means that its last look found nothing to do. It looks again when it is called.
	resting, called                    bool
	wantsReconcile, ignoresFutureDates bool
	// knownRestore is the last restore that it has dealt with.
	knownRestore int
}

func (o *operator) work() {
	pause := time.Duration(2+len(o.series)) * time.Second
	for rounds := 0; ; rounds++ {
		switch called := func() bool { return o.called }; {
		case o.mix != nil:
			o.sleep(o.between(0, pause))
			rounds = 0
		case o.resting || o.s.sickness != nil && rounds > 1:
			o.until(called)
			rounds = 0
		default:
			o.wait(o.between(0, pause*time.Duration(1+rounds/4)), called)
		}
		o.until(func() bool { return !o.restoring })
		o.called = false
		o.operatorsAtWork++
		resting := o.look()
		o.mayArchive()
		if o.mix != nil && o.chance(o.meddling) {
			o.meddle()
		}
		o.operatorsAtWork--
		o.resting = resting && !o.called
	}
}

// look reports whether there was nothing to do.
func (o *operator) look() bool {
	ctx, s := context.Background(), o.s
	if o.knownRestore != o.restoredAt {
		o.knownRestore = o.restoredAt
		o.putSettings()
		o.wantsReconcile = !o.withinAssumptions && o.chance(0.3)
	}
	began := o.steps
	shown := get(o.world, func() (*client.Series, error) { return o.api.Series(ctx, s.name) })
	o.checkSeries(s, shown, began)
	moving := o.tendMove(shown)
	if o.tendSeries(shown) {
		return false
	}
	if shown.Counts[client.Held] > 0 {
		for _, held := range o.list(s, client.Held) {
			o.tendHeld(o.documentByKey[held.Key], &held)
		}
	}
	if shown.Counts[client.Queued] > 0 {
		o.tendQueue(shown)
	}
	for _, status := range unfinished {
		if shown.Counts[status] > 0 {
			return false
		}
	}
	return !moving && (shown.Released == 0 || !o.voidReleased())
}

// tendMove starts a move, or repeats one that a restore has lost. It reports whether the series has yet to arrive.
func (o *operator) tendMove(shown *client.Series) bool {
	s := o.s
	s.moves = s.moves || s.target != nil && o.withinAssumptions && o.strikes(seriesMoves, s.name)
	if !s.moves || shown.Target == s.target.successor.name {
		return false
	}
	if shown.MovingTo == "" || shown.State == client.Halted {
		o.move(s.target.successor.name)
	}
	return true
}

var unfinished = []client.Status{client.Queued, client.Sending, client.Uncertain, client.Pending, client.Held, client.Revoking}

// tendSeries reports whether the series is not active.
func (o *operator) tendSeries(shown *client.Series) bool {
	busy := shown.State != client.Active || o.wantsReconcile
	switch diverged := shown.HaltCode != nil && *shown.HaltCode == client.HaltDiverged; {
	case (diverged || o.wantsReconcile) && shown.Actions.Has("reconcile"):
		stopped := shown.Reconciliation != nil && shown.Reconciliation.State == client.ReconcileStopped
		o.reconcile(diverged && stopped)
	case shown.Actions.Has("resume"):
		if shown.HaltCode != nil {
			o.raiseMax()
		}
		o.resume()
	}
	return busy
}

// tendQueue deals with what only a person can take out of a queued document's way.
func (o *operator) tendQueue(shown *client.Series) {
	today := o.s.date(o.clock())
	misdated := o.mix == nil && slices.ContainsFunc(shown.Counters, func(c client.Counter) bool { return c.LastDate > today })
	if !misdated && !slices.ContainsFunc(shown.Counters, func(c client.Counter) bool { return c.Remaining == 0 }) {
		return
	}
	for _, queued := range o.list(o.s, client.Queued) {
		switch {
		case queued.BlockedCode == client.BlockedCounterExhausted:
			o.raiseMax()
			return
		case queued.BlockedCode == client.BlockedCounterDatedAhead && misdated:
			o.ignoresFutureDates = true
			o.reconcile(false)
			return
		}
	}
}

// putSettings first calls off a move that waits, which the next look asks for again.
func (o *operator) putSettings() {
	ctx, s := context.Background(), o.s
	for mayBeMoving := s.moves; mayBeMoving; {
		s.settings.Target = get(o.world, func() (*client.Series, error) { return o.api.Series(ctx, s.name) }).Target
		mayBeMoving = o.move(s.settings.Target).MovingTo != "" // if the move has just ended, this is one back
	}
	get(o.world, func() (*client.Series, error) { return o.api.PutSeries(ctx, s.name, s.settings) })
}

func (o *operator) move(to string) *client.Series {
	shown := get(o.world, func() (*client.Series, error) {
		return o.api.Move(context.Background(), o.s.name, client.Move{Target: to, Reason: "a new contract"})
	})
	o.log(o.s.name, "the operator asks for a move to %s, and the target is now %s", to, shown.Target)
	return shown
}

func (o *operator) raiseMax() {
	o.s.settings.Max *= 2
	o.log(o.s.name, "the operator raises max to %d", o.s.settings.Max)
	o.putSettings()
}

func (o *operator) resume() {
	_, err := o.api.Resume(context.Background(), o.s.name)
	o.log(o.s.name, "the operator resumes: %s", outcomeOf(err))
}

// reconcile gives the last numbers only when asked for them, which is after every send has shown up.
func (o *operator) reconcile(withLastNumbers bool) {
	s := o.s
	request := client.ReconcileRequest{Window: o.window(), IgnoreFutureDates: o.ignoresFutureDates}
	if s.target == nil {
		o.readBack(s)
	}
	if withLastNumbers || s.target == nil {
		request.LastNumbers = []string{}
		for _, counter := range slices.Sorted(maps.Keys(s.highestUsed)) {
			request.LastNumbers = append(request.LastNumbers, join(counter, s.highestUsed[counter]))
		}
	}
	_, err := o.api.Reconcile(context.Background(), s.name, request)
	o.log(s.name, "the operator asks for a reconcile, with window %d and last numbers %v: %s", request.Window, request.LastNumbers, outcomeOf(err))
	if err == nil {
		o.wantsReconcile = false
	}
}

// window is 0, for the default, unless the books have a longer run of unused numbers than that allows for.
func (o *operator) window() int {
	longest := 0
	for counter, highest := range o.s.highestSent {
		run := 0
		for ordinal := range max(highest, o.s.highestUsed[counter]) {
			run++
			if o.s.records[join(counter, ordinal+1)] != nil {
				run = 0
			}
			longest = max(longest, run)
		}
	}
	if needed := longest + 1 + o.policy.MaxUnsettled(); needed > 4*o.policy.Concurrency {
		return needed
	}
	return 0
}

func (o *operator) tendHeld(d *document, held *client.Document) {
	choices := []string{"amend", "amend", "release", "void", "retry"}
	switch held.Error.Code {
	case "undecidable":
		choices = o.findOut(d, held)
	case "conflict":
		choices = []string{"release"}
		if held.Actions.Has("amend") {
			choices = []string{"amend as stored"}
		}
	}
	choices = slices.DeleteFunc(choices, func(choice string) bool { return !held.Actions.Has(actionOf(choice)) })
	if len(choices) > 0 {
		_ = o.act(d, oneOf(o.random, choices...)) // the next look shows what came of it
	}
}

// findOut looks in the target's books, and returns what an honest person could then do about an undecidable document.
func (o *operator) findOut(d *document, held *client.Document) []string {
	t := o.s.target
	o.sleep(o.policy.Timeout)
	switch own, atNumber := t.recordByUUID[held.UUID], o.s.records[held.Number]; {
	case t.inTransit[held.UUID] > 0 || own != nil && own.status(o.now) == pending:
		return nil
	case own != nil && own == atNumber && own.verdict == accepted:
		d.confirmed = true
		return []string{"confirm"}
	case atNumber != nil && !held.Actions.Has("void"):
		return []string{"retry"} // an ordered series must first hear "duplicate"
	case atNumber != nil:
		return []string{"void with force"}
	case o.s.settings.Ordered && own != nil:
		return []string{"release with force"}
	case o.s.settings.Ordered:
		return []string{"retry", "release with force"}
	case own != nil:
		return []string{"void with force", "release with force"}
	}
	return []string{"retry", "void with force", "release with force"}
}

// voidReleased reports whether any released number could be voided.
func (o *operator) voidReleased() (found bool) {
	ctx := context.Background()
	page := get(o.world, func() (*client.ReleasedPage, error) {
		return o.api.Released(ctx, o.s.name, client.Page{Limit: client.MaxPageSize})
	})
	for _, number := range page.Numbers {
		shown, err := insist(o.world, func() (*client.Number, error) { return o.api.Number(ctx, o.s.name, number) })
		if err == nil && shown.Actions.Has("void") {
			_, err := o.api.VoidNumber(ctx, o.s.name, number, "nothing will take it")
			o.log(number, "the operator voids the number: %s", outcomeOf(err))
			found = true
		}
	}
	return found
}

// meddle does something at a bad moment, whether it is offered or not. It attests nothing.
func (o *operator) meddle() {
	s := o.s
	switch roll := o.random.IntN(40); {
	case roll == 0:
		_, err := o.api.Pause(context.Background(), s.name, "to see what happens")
		o.log(s.name, "the operator pauses: %s", outcomeOf(err))
	case roll == 1:
		o.reconcile(false)
	case roll < 5:
		o.resume()
	case roll < 7:
		o.changeSettings()
	case roll < 9:
		o.voidReleased()
	case len(s.documents) > 0:
		candidates := s.documents
		if live := o.list(s, oneOf(o.random, unfinished...)); len(live) > 0 {
			candidates = nil
			for _, shown := range live {
				candidates = append(candidates, o.documentByKey[shown.Key])
			}
		}
		for range 1 + o.random.IntN(4) {
			_ = o.act(oneOf(o.random, candidates...), oneOf(o.random, meddlingActions...)) // most are refused
		}
	}
}

var meddlingActions = []string{"cancel", "amend", "retry", "void", "release", "revoke", "erase"}

func (o *operator) changeSettings() {
	settings := &o.s.settings
	switch count := len(settings.Prefixes); o.random.IntN(4) {
	case 0:
		settings.Prefixes = append(slices.Clone(settings.Prefixes), fmt.Sprintf("%c", 'A'+count)+o.s.digits)
	case 1:
		settings.Prefixes = slices.Concat(settings.Prefixes[1:], settings.Prefixes[:1])
	case 2:
		settings.OnReject = oneOf(o.random, "hold", "reuse")
	case 3:
		settings.BackdateDays = o.random.IntN(4)
	}
	o.log(o.s.name, "the operator sets prefixes %v, on_reject %s, backdate_days %d", settings.Prefixes, settings.OnReject, settings.BackdateDays)
	o.putSettings()
}

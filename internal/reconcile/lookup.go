package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/target"
)

// lookUp asks the series' target, and its former ones about what that does not have. It never gives up: a reconcile that
// skipped a lookup would prove nothing.
func (r *run) lookUp(ctx context.Context, queries []target.Query) ([]target.Answer, error) {
	answers, err := r.lookUpAt(ctx, r.target, queries, "")
	former := r.series.Former
	for movesAgo := 1; err == nil && movesAgo <= len(former); movesAgo++ {
		if name := former[len(former)-movesAgo]; name != r.target.Name {
			err = r.askFormer(ctx, name, movesAgo, queries, answers)
		}
	}
	return answers, err
}

// askFormer completes the answers. That a former target cannot tell matters only if the database may lack its last numbers.
func (r *run) askFormer(ctx context.Context, name string, movesAgo int, queries []target.Query, answers []target.Answer) (err error) {
	var places []int
	var open []target.Query
	for i, answer := range answers {
		if answer.Outcome != target.Stored {
			places, open = append(places, i), append(open, queries[i])
		}
	}
	if err := r.awaitSettings(ctx, name); err != nil {
		return err
	}
	theirs := slices.Repeat([]target.Answer{{Outcome: target.Unsupported}}, len(open))
	if t := r.targets.Get(name); t != nil && !t.Local() {
		theirs, err = r.lookUpAt(ctx, t, open, "at the former target "+name+", which can be deleted if it no longer exists: ")
	}
	for j, answer := range theirs {
		answer.Record.MovesAgo = movesAgo
		if answer.Outcome == target.Stored || answer.Outcome != target.Absent && movesAgo <= r.series.Unreconciled {
			answers[places[j]] = answer
		}
	}
	return err
}

// awaitSettings does not take a former target that only this node lacks for one that is gone.
func (r *run) awaitSettings(ctx context.Context, name string) error {
	if r.targets.Get(name) != nil || r.targets.IsGone(ctx, name) {
		return nil
	}
	r.obstacle.Store(new(outbound.Lacking(name)))
	for r.targets.Get(name) == nil && !r.targets.IsGone(ctx, name) {
		if err := r.pause(r.target.Policy.Retry.Max); err != nil {
			return err
		}
	}
	return errSuperseded // the next run waits for that target's settle too
}

func (r *run) lookUpAt(ctx context.Context, t *outbound.Target, queries []target.Query, where string) ([]target.Answer, error) {
	return t.LookUpAll(ctx, r.series.Rules, queries, func(failedRounds int, cause string) error {
		switch {
		case failedRounds == 0:
			r.obstacle.Store(nil)
			return r.pause(0)
		case t.Retired():
			return errSuperseded // the next run has the new settings
		}
		r.obstacle.Store(new(where + cause))
		return r.pause(t.Policy.Backoff(failedRounds-1, r.random))
	})
}

// settledAt waits for the slowest of the targets that may have got a send just before the halt.
func (r *run) settledAt(change *protocol.Change) time.Time {
	settled, former := change.SettledAt(), change.Series.Former
	for _, name := range former[max(0, len(former)-change.Series.Unreconciled):] {
		if t := r.targets.Get(name); t != nil && t.Policy.SettledAt(change.Series.HaltedAt).After(settled) {
			settled = t.Policy.SettledAt(change.Series.HaltedAt)
		}
	}
	return settled
}

func (r *run) goneTargets() []string {
	return slices.DeleteFunc(slices.Clone(r.series.Former), func(name string) bool { return r.targets.Get(name) != nil })
}

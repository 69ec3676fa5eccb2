package dispatch

import (
	"cmp"
	"time"

	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// recentSuccess is how long a success shows that a target does not fail for all.
const recentSuccess = time.Second

// targetBoundApplies reports whether a target's own bound applies. With one series, that series' bound is all there is.
func targetBoundApplies(t *outbound.Target, lastSuccess, now time.Time) bool {
	return t.Shared() && now.Sub(lastSuccess) >= recentSuccess
}

// tally counts documents that are sending or uncertain, and those of them that have failed.
type tally struct{ unsettled, failed int }

// bounds keep an outage from tying up many numbers: in one series, and in all the series of a target that fails for all.
type bounds struct {
	stored   []store.Unsettled
	bySeries map[string]*tally
	byTarget map[string]*tally
}

func newBounds(stored []store.Unsettled) *bounds {
	b := &bounds{stored: stored, bySeries: map[string]*tally{}, byTarget: map[string]*tally{}}
	for _, u := range stored {
		b.bySeries[u.Series] = &tally{u.Count, u.Failed}
	}
	return b
}

// bound is the pair that applies to one series.
type bound struct {
	policy      target.Policy
	own, shared *tally
}

// of needs every series' figures if the target is in doubt.
func (b *bounds) of(seriesName string, t *outbound.Target, lastSuccess, now time.Time) bound {
	found := bound{policy: t.Policy, own: cmp.Or(b.bySeries[seriesName], &tally{}), shared: &tally{}}
	if !targetBoundApplies(t, lastSuccess, now) {
		return found
	}
	if b.byTarget[t.Name] == nil {
		b.byTarget[t.Name] = b.sinceSuccess(t, lastSuccess)
	}
	found.shared = b.byTarget[t.Name]
	return found
}

// sinceSuccess leaves out the series that were stuck before the last success, which is their own affair. And no series
// counts for the whole bound, so that another always gets to show that the target works.
func (b *bounds) sinceSuccess(t *outbound.Target, lastSuccess time.Time) *tally {
	var sum tally
	for _, u := range b.stored {
		if u.Target == t.Name && u.NumberedAt.After(lastSuccess) {
			sum.unsettled += min(u.Count, t.Policy.MaxUnsettled()-1)
			sum.failed += u.Failed
		}
	}
	return &sum
}

func (b bound) unsettled() int { return max(b.own.unsettled, b.shared.unsettled) }

// room is how many more documents may be numbered.
func (b bound) room() int { return max(0, b.policy.MaxUnsettled()-b.unsettled()) }

func (b bound) take() {
	b.own.unsettled++
	b.shared.unsettled++
}

// jams says which bounds are full of documents that have failed.
type jams struct{ series, target bool }

// jams tells a bound that is full of failures from one that is full of healthy calls, as with several nodes, which empties
// by itself.
func (b bound) jams() *jams {
	jammed := func(t *tally) bool { return t.unsettled >= b.policy.MaxUnsettled() && t.failed >= b.policy.Concurrency }
	return &jams{jammed(b.own), jammed(b.shared)}
}

package attention

import (
	"cmp"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/dispatch"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// addWaiting says why the documents that need no person are not getting on. In a halted series, the halt says it all.
func (s *seriesSearch) addWaiting() {
	views := s.Dispatcher.Explain(s.tx, s.tx.Attention().Oldest(perKind/4)...)
	if len(views) == 0 || s.series.State.NeedsReconcile() {
		return
	}
	since := waitingSince(slices.MinFunc(views, func(a, b *protocol.View) int { return waitingSince(a).Compare(waitingSince(b)) }))
	if s.series.State == series.Paused {
		item := s.about(client.AttentionPaused, "resume")
		item.Since = since
		s.add(item, "documents are waiting, because the series is %s", s.series.Reason)
	}
	if !s.isServed() {
		if item := s.about(client.AttentionNoNode); s.hasLasted(since, failingAfter) {
			item.Since = since
			s.add(item, "documents wait, and no running node has target %s", s.series.Target)
		}
		return
	}
	breaker, _ := s.Dispatcher.Breaker(s.series.Rules)
	if cause, since := s.failure(views); s.hasLasted(since, failingAfter) || cause != "" && breaker != dispatch.Closed {
		item := s.about(client.AttentionFailing, "check")
		item.Target = s.series.Target
		item.Since = since
		s.add(item, "calls to target %s fail: %s", s.series.Target, cause)
		return
	}
	for _, view := range views {
		s.addIfStuck(view)
	}
}

// waitingSince is not renewed by a failed attempt, as UpdatedAt is.
func waitingSince(view *protocol.View) time.Time {
	if view.Status.Open() {
		return view.NumberedAt
	}
	return view.UpdatedAt
}

func (s *seriesSearch) isServed() bool {
	if len(s.nodes) > 0 && s.Targets.Get(s.series.Target) != nil && s.tx.Definitions().Get(store.TargetDefinition, s.series.Target).Exists() {
		return true
	}
	return slices.ContainsFunc(s.nodes, func(n store.Node) bool {
		return s.series.Local() || n.Targets == nil || n.Targets[s.series.Target] != ""
	})
}

// failure returns the one that has lasted longest. A failed send says nothing about now if the series has been paused since.
func (s *seriesSearch) failure(views []*protocol.View) (cause string, since time.Time) {
	note := func(otherCause string, otherSince time.Time) {
		if !otherSince.IsZero() && (since.IsZero() || otherSince.Before(since)) {
			cause, since = otherCause, otherSince
		}
	}
	for _, view := range views {
		if s.series.State.Sends() || view.LookupError != "" && view.Numbered() {
			note(cmp.Or(view.LookupError, view.Message), view.FailingSince)
		}
	}
	queued := slices.IndexFunc(views, func(view *protocol.View) bool { return view.Status == document.Queued })
	if cause != "" || queued < 0 || s.series.State != series.Active {
		return cause, since
	}
	lastSuccess := s.tx.Attention().SucceededAt()
	for _, node := range s.nodes {
		for _, failure := range node.Failures {
			// After a success, it is that of a counter which no document needs any more.
			if failure.Series == s.series.Name && !failure.Archive && !lastSuccess.After(failure.Since) {
				note(failure.Cause, failure.Since)
			}
		}
	}
	// Other series' failures may be what stops this one.
	if first := views[queued]; cause == "" && first.Blocked != nil && (first.Blocked.Code == protocol.BreakerOpen || first.Blocked.Code == protocol.RetryAfter) {
		note(first.Blocked.Message, slices.MaxFunc([]time.Time{first.UpdatedAt, lastSuccess}, time.Time.Compare))
	}
	return cause, since
}

func (s *seriesSearch) addIfStuck(view *protocol.View) {
	switch blocked := view.Blocked; {
	case view.Damage != "":
		s.addDocument(client.AttentionDamaged, view, view.Damage)
	case blocked == nil || s.series.State != series.Active:
	case blocked.Code == series.CounterDatedAhead:
		item := s.about(client.AttentionDatedAhead, "reconcile")
		item.Since = view.UpdatedAt
		s.add(item, "key %q is waiting, because %s; if that date is a mistake on an external number, run reconcile", view.Key, blocked.Message)
	case blocked.Code == series.CounterExhausted,
		(blocked.Code == protocol.AwaitingVerdict || blocked.Code == protocol.AwaitingLookup) && s.hasLasted(waitingSince(view), stuckAfter):
		s.addDocument(client.AttentionStuck, view, blocked.Message)
	}
}

package attention

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/target"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// seriesSearch is the part of a search that is about one series.
type seriesSearch struct {
	*search
	tx     *store.Tx
	series *store.Series
}

// run makes only the queries that the signs call for.
func (s *seriesSearch) run(signs store.Signs, counters []series.Counter) {
	if s.series.Damage != nil {
		s.add(s.about(client.AttentionHalted), "%s; put them again", s.series.Damage.Error())
		return
	}
	if signs&store.HasNotices != 0 || s.series.State.Halted() {
		s.addState()
	}
	for _, counter := range counters {
		if s.series.Closed == "" && s.series.RunningOut(counter) && s.lacksSuccessor(counters) && counter.Period >= s.series.OldestPeriod(s.Now) {
			s.add(s.about(client.AttentionRunningOut), "%s", s.series.RunningOutWarning(counter))
		}
	}
	if signs&store.HasOldWaiting != 0 || signs&store.HasWaiting != 0 && s.hasKnownObstacle(counters) {
		s.addWaiting()
	}
	if signs&store.HasHeld != 0 {
		s.addDocuments(s.tx.Attention().Held(perKind))
	}
	if signs&store.HasNotices != 0 {
		s.addDocuments(s.tx.Attention().Notices(document.Failed, perKind))
		s.addDocuments(s.tx.Attention().Notices(document.Issued, perKind))
	}
	if signs&store.HasUndelivered != 0 {
		s.addDocuments(s.tx.Documents().List(store.Listing{Undelivered: true, Limit: perKind}), s.tx.Deliveries().CountUnacknowledged())
	}
	if signs&store.HasReleased != 0 {
		s.addReleased()
	}
}

// hasKnownObstacle reports whether even a document that has just arrived may have to be listed.
func (s *seriesSearch) hasKnownObstacle(counters []series.Counter) bool {
	breaker, _ := s.Dispatcher.Breaker(s.series.Rules)
	return breaker != dispatch.Closed || s.series.State == series.Paused ||
		slices.ContainsFunc(counters, func(c series.Counter) bool { return s.series.Remaining(c) == 0 || c.LastDate > s.series.Today(s.Now) })
}

// lacksSuccessor reports whether all the prefixes of some kind of document are running out.
func (s *seriesSearch) lacksSuccessor(counters []series.Counter) bool {
	hasRoom := func(prefix string) bool {
		return !slices.ContainsFunc(counters, func(c series.Counter) bool { return c.Prefix == prefix && s.series.RunningOut(c) })
	}
	return slices.ContainsFunc(counters, func(c series.Counter) bool {
		return slices.Contains(s.series.AllPrefixes(), c.Prefix) && !slices.ContainsFunc(s.series.PrefixesOf(s.series.KindOf(c.Prefix)), hasRoom)
	})
}

// about starts an item about the series as a whole.
func (s *seriesSearch) about(code string, actions ...string) Item {
	return Item{Code: code, Series: s.series.Name, Actions: actions}
}

func (s *seriesSearch) addState() {
	record := s.tx.Catalog().Reconciliation()
	if !s.series.State.Halted() {
		if record != nil && record.HasOpenProblems() {
			item := s.about(client.AttentionReconcileProblems, "reconcile", "acknowledge")
			item.Since = record.FinishedAt
			s.add(item, "the last reconcile could not repair: %s", strings.Join(record.Problems[:min(len(record.Problems), perKind)], "; "))
		}
		return
	}
	item := s.about(client.AttentionHalted, protocol.SeriesActions(s.series.Condition)...)
	item.Since = s.series.HaltedAt
	unfinished := record != nil && record.FinishedAt.IsZero() && record.Obstacle != ""
	switch {
	case unfinished && s.series.ReconcileDue.IsZero():
		item.Code = client.AttentionReconcileStopped
		s.add(item, "the series is halted, and its reconcile has stopped: %s", record.Obstacle)
	case unfinished:
		s.add(item, "the series is halted, and its reconcile waits: %s", record.Obstacle)
	default:
		s.add(item, "%s", s.series.Reason)
	}
}

// addDocuments takes the first few of some that await a person.
func (s *seriesSearch) addDocuments(documents []*document.Document, total int64) {
	from := len(s.Items)
	for _, view := range s.Dispatcher.Explain(s.tx, documents...) {
		switch {
		case view.Damage != "":
			s.addDocument(client.AttentionDamaged, view, view.Damage)
		case view.Status == document.Held:
			s.addDocument(client.AttentionHeld, view, string(view.Cause)+": "+view.Message)
		case view.Unacknowledged:
			s.addDocument(client.AttentionUndelivered, view, "its delivery has failed: "+strings.TrimSpace(view.Delivery.Code+" "+view.Delivery.Message))
		case view.Notice() == document.NoticeBuyerRejected:
			s.addDocument(client.AttentionBuyerRejected, view, "the buyer has rejected it: "+cmp.Or(view.Delivery.Message, "no reason is given"))
		case view.Notice() == document.NoticeRevokeRefused:
			message := "the target has refused to revoke it: " + view.Message
			if view.Delivery.Stage == target.RejectedByBuyer {
				message += "; and the buyer has rejected it"
			}
			s.addDocument(client.AttentionRevokeRefused, view, message)
		case view.Notice() == document.NoticeFailed:
			s.addDocument(client.AttentionFailed, view, "it has failed, and is not sent: "+view.Message)
		}
	}
	s.leaveOut(from, total-int64(len(documents)))
}

func (s *seriesSearch) addDocument(code string, view *protocol.View, message string) {
	item := Item{Code: code, Series: s.series.Name, Document: view, Since: view.UpdatedAt}
	for _, action := range view.Actions {
		// Erasing deals with nothing.
		if action != document.ActionErase {
			item.Actions = append(item.Actions, string(action))
		}
	}
	s.add(item, "%s", message)
}

// addReleased leaves out the number that the next document of an ordered series will take.
func (s *seriesSearch) addReleased() {
	from := len(s.Items)
	released, situation := s.tx.Numbers().HeldBy(series.ByNobody, perKind), s.Runner.Situation(s.tx)
	for _, number := range released {
		item := Item{Code: client.AttentionReleased, Series: s.series.Name, Number: number.Number}
		if situation.CheckVoidNumber(number, s.tx.Numbers().Counter(number.CounterID).Last) == nil {
			item.Actions = []string{"void"}
		} else if !situation.State.NeedsReconcile() {
			continue
		}
		if acts := s.tx.Register().Acts(number.Number); len(acts) > 0 {
			item.Since = acts[len(acts)-1].At
		}
		s.add(item, "number %s waits for a document dated between its neighbours; if none will come, void it", number.Number)
	}
	if len(released) == perKind {
		s.leaveOut(from, s.tx.Numbers().CountReleased()-perKind)
	}
}

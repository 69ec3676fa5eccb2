package protocol

import (
	"cmp"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// The codes of what a document can wait for, beside the allocator's.
const (
	SeriesPaused          series.ObstacleCode = "paused"
	SeriesHalted          series.ObstacleCode = "halted"
	SeriesMoving          series.ObstacleCode = "moving"
	TargetNotConfigured   series.ObstacleCode = "target_not_configured"
	RetryAfter            series.ObstacleCode = "retry_after"
	BreakerOpen           series.ObstacleCode = "breaker_open"
	TooManyUnsettled      series.ObstacleCode = "too_many_unsettled"
	FirstLookupFailing    series.ObstacleCode = "first_lookup_failing"
	RecipientCheckFailing series.ObstacleCode = "recipient_check_failing"
	LookupFailing         series.ObstacleCode = "lookup_failing"
	AwaitingLookup        series.ObstacleCode = "awaiting_lookup"
	AwaitingVerdict       series.ObstacleCode = "awaiting_verdict"
	AwaitingRetry         series.ObstacleCode = "awaiting_retry"
)

// View is a document as users see it. It must not be changed.
type View struct {
	*document.Document
	Series  string
	Actions []document.Action
	// Blocked is what it waits for, other than its turn, or nil.
	Blocked *series.Obstacle
}

// View knows of no other obstacle than the series' state.
func (s Situation) View(d *document.Document) *View {
	return &View{Document: d, Series: s.Rules.Name, Actions: s.Actions(d), Blocked: blockedByState(s.Condition, d)}
}

func blockedByState(condition series.Condition, d *document.Document) *series.Obstacle {
	awaitsSend := d.CallID == 0 && (d.Status == document.Sending || d.Status == document.Revoking)
	blocked := d.Status == document.Queued && condition.State != series.Active || awaitsSend && !condition.State.Sends()
	switch {
	case !blocked && d.Status == document.Queued && condition.NextTarget != "":
		return series.NewObstacle(SeriesMoving, "the series moves to target %s once no document holds an open number", condition.NextTarget)
	case !blocked:
		return nil
	case condition.State == series.Paused:
		return series.NewObstacle(SeriesPaused, "the series is %s", condition.Reason)
	default:
		return series.NewObstacle(SeriesHalted, "the series is halted: %s", condition.Reason)
	}
}

// BlockedInCall says what a numbered document waits for. noCalls is what stops its series' calls, or nil.
func BlockedInCall(d *document.Document, now time.Time, noCalls *series.Obstacle) *series.Obstacle {
	switch {
	case d.LookupError != "":
		return series.NewObstacle(LookupFailing, "lookups of number %s fail: %s", d.Number, d.LookupError)
	case d.Status == document.Pending:
		return series.NewObstacle(AwaitingVerdict, "the target has not yet accepted or rejected number %s", d.Number)
	case noCalls != nil && d.CallID == 0:
		return noCalls
	case d.Status == document.Uncertain:
		return series.NewObstacle(AwaitingLookup, "a lookup must show whether the target has number %s", d.Number)
	case d.CallID == 0 && d.Due.After(now):
		return series.NewObstacle(AwaitingRetry, "the next attempt for number %s is at %s; the last result: %s", d.Number, d.Due.Format(time.RFC3339), cmp.Or(d.Message, "postponed"))
	}
	return nil
}

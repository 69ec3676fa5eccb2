package protocol

import (
	"strings"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
)

// SeriesActions lists what a person may do to a series in this condition, the likeliest remedy first.
func SeriesActions(condition series.Condition) []string {
	switch {
	case !condition.ReconcileDue.IsZero():
		return []string{"pause"}
	case condition.State.NeedsReconcile():
		return []string{"reconcile", "pause"}
	case condition.Closed != "" && condition.State == series.Active:
		return nil
	case condition.Closed != "":
		return []string{"resume"}
	case condition.State == series.Active:
		return []string{"pause", "reconcile"}
	case condition.State == series.Paused:
		return []string{"resume", "reconcile"}
	default:
		return []string{"resume", "pause", "reconcile"}
	}
}

func (c *Change) setState(state series.State, reason string) {
	c.SeriesChanged = true
	c.Series.State = state
	c.Series.Reason = reason
	if !state.Halted() {
		c.Series.HaltedAt = time.Time{}
	}
}

// Pause stops a series from numbering and sending. One that needs a reconcile stays halted, and comes out of it paused.
func (c *Change) Pause(act document.Act) {
	switch {
	case c.Series.State.NeedsReconcile():
		c.SeriesChanged = true
		c.Series.PauseAfter = pauseReason(c.Series.PauseAfter, act)
	case c.Series.State == series.Paused:
		c.setState(series.Paused, pauseReason(c.Series.Reason, act))
	default: // an exhausted one halts again if it still is when it resumes
		c.setState(series.Paused, pauseReason("", act))
	}
}

// pauseReason keeps the first reason for a pause, and the latest.
func pauseReason(earlier string, act document.Act) string {
	const again = "; again "
	reason := strings.TrimSuffix("paused by "+act.Actor+": "+act.Reason, ": ")
	first, _, _ := strings.Cut(earlier, again+"paused by ")
	switch {
	case earlier == "":
		return reason
	case act.Reason == "" || reason == first:
		return earlier
	}
	return first + again + reason
}

// Resume ends a pause, or a halt for exhaustion. exhausted means that documents wait, and no prefix has a number for them.
func (c *Change) Resume(exhausted bool) error {
	switch {
	case c.Series.State.NeedsReconcile():
		return fault.New(fault.Halted, "series %s resumes only through reconcile, because %s", c.Rules.Name, c.Series.Reason)
	case exhausted && c.Series.State == series.Exhausted:
		return fault.New(fault.Halted, "series %s is still %s", c.Rules.Name, c.Series.Reason)
	}
	c.setState(series.Active, "")
	if exhausted {
		c.HaltExhausted()
	}
	return nil
}

// HaltExhausted stops an active series that has no number left.
func (c *Change) HaltExhausted() {
	c.halt(series.Exhausted, "exhausted: no prefix has a number left; add a prefix or raise max, then resume")
}

// HaltDiverged stops a series whose rows may differ from the target's. The first reason stays.
func (c *Change) HaltDiverged(reason string) {
	c.Finding = reason
	if !c.Series.State.NeedsReconcile() {
		c.halt(series.Diverged, reason)
	}
}

// HaltDamaged stops a series that has a row which cannot be read or written. The first such row stays the reason.
func (c *Change) HaltDamaged(reason string) {
	switch c.Series.State {
	case series.Damaged:
		return
	case series.Diverged:
		reason += "; it was halted already, because " + c.Series.Reason
	}
	c.Finding = reason
	c.halt(series.Damaged, reason)
}

// HaltRestored stops a series because the whole database is a copy. A backup's pause may be long over, and is dropped.
func (c *Change) HaltRestored(reason string, fromBackup bool) {
	if fromBackup && c.Series.State == series.Paused {
		c.Series.State = series.Active
	}
	c.halt(series.Diverged, reason)
	c.Series.HaltedAt = c.Now
	// A reconcile that was requested before the copy was made knows nothing of what followed.
	c.Series.ReconcileDue = time.Time{}
}

// halt lets a person's pause outlive it.
func (c *Change) halt(state series.State, reason string) {
	if c.Series.State == series.Paused {
		c.Series.PauseAfter = c.Series.Reason
	}
	if !c.Series.State.NeedsReconcile() {
		c.Series.HaltedAt = c.Now
	}
	c.setState(state, reason)
	c.Halted = true
}

// RequestReconcile halts the series if need be, and schedules a run. last is the stored record, or nil.
func (c *Change) RequestReconcile(request series.ReconcileRequest, last *series.Reconciliation) {
	if !c.Series.State.NeedsReconcile() {
		c.halt(series.Diverged, request.Actor+" asked for a reconcile")
	}
	// What an unfinished run has changed stays in the report.
	record := last
	if last == nil || !last.FinishedAt.IsZero() || last.RequestedAt.Before(c.Series.HaltedAt) {
		record = &series.Reconciliation{}
	}
	record.ReconcileRequest = request
	record.RequestedAt = c.Now
	c.RestartReconcile(record)
}

// RestartReconcile fences off any run, and lets the next begin once sends from before the halt have settled.
func (c *Change) RestartReconcile(record *series.Reconciliation) {
	record.Runner = 0
	record.Obstacle = ""
	c.ScheduleReconcile(record, c.SettledAt())
}

// SettledAt counts, as for any clear number, from the deadline of the last attempt that may have preceded the halt.
func (c *Change) SettledAt() time.Time {
	if c.Rules.Local() {
		return c.Series.HaltedAt
	}
	return c.Policy.SettledAt(c.Series.HaltedAt)
}

// ScheduleReconcile saves the record, and has any node take the run up at due. If that is zero, none does.
func (c *Change) ScheduleReconcile(record *series.Reconciliation, due time.Time) {
	c.Reconciliation = record
	c.Series.ReconcileDue = due
	c.SeriesChanged = true
}

// FinishReconcile ends the halt.
func (c *Change) FinishReconcile(record *series.Reconciliation) {
	record.FinishedAt = c.Now
	record.Obstacle = ""
	c.ScheduleReconcile(record, time.Time{})
	c.Series.ReconciledAt = c.Now
	c.Series.Unreconciled = 0
	if c.Series.PauseAfter == "" {
		c.setState(series.Active, "")
		return
	}
	c.setState(series.Paused, c.Series.PauseAfter)
	c.Series.PauseAfter = ""
}

// AcknowledgeProblems records that a person has dealt with what the last reconcile could not mend.
func (c *Change) AcknowledgeProblems(record *series.Reconciliation, act document.Act) error {
	if record == nil || !record.HasOpenProblems() {
		return fault.New(fault.WrongStatus, "series %s has no finished reconcile with problems to acknowledge", c.Rules.Name)
	}
	record.Acknowledged = act.Actor + ": " + act.Reason
	c.ScheduleReconcile(record, c.Series.ReconcileDue)
	return nil
}

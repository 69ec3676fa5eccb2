package protocol

import (
	"fmt"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
)

// RequestMove stops the numbering until the series has moved. Naming the present target calls a move off.
func (c *Change) RequestMove(targetName string, act document.Act) {
	c.SeriesChanged = true
	c.Series.NextTarget, c.Series.Actor, c.Series.MoveReason = targetName, act.Actor, act.Reason
	if targetName == c.Rules.Target {
		c.forgetMove()
	}
}

func (c *Change) forgetMove() { c.Series.NextTarget, c.Series.Actor, c.Series.MoveReason = "", "", "" }

// FinishMove takes the series' settings with the next target. last is the record of its reconcile, or nil.
func (c *Change) FinishMove(moved *series.Rules, last *series.Reconciliation) {
	c.Entries = append(c.Entries, register.Entry{
		Kind: register.Moved, Actor: c.Series.Actor, At: c.Now,
		Reason: fmt.Sprintf("from target %s to %s: %s", c.Rules.Target, moved.Target, c.Series.MoveReason),
	})
	c.SeriesChanged = true
	c.Series.Former = append(slices.Clone(c.Series.Former), c.Rules.Target)
	c.Rules = moved
	c.forgetMove()
	if !c.Series.State.NeedsReconcile() {
		return
	}
	c.Series.Unreconciled++
	if last != nil && !c.Series.ReconcileDue.IsZero() {
		c.RestartReconcile(last)
	}
}

// Close ends a series for good. What it has taken is still finished. A repeat changes nothing.
func (c *Change) Close(act document.Act) error {
	if err := c.Situation().RequireReconciled(); err != nil || c.Series.Closed != "" {
		return err
	}
	c.SeriesChanged = true
	c.Series.Closed = "closed by " + act.Actor + ": " + act.Reason
	c.Entries = append(c.Entries, register.Entry{Kind: register.Closed, Actor: act.Actor, Reason: act.Reason, At: c.Now})
	return nil
}

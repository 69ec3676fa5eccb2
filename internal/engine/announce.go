package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// announce tells this node's waiters, workers and log about a committed change. Other nodes find out by polling.
func (e *Engine) announce(ctx context.Context, change *document.Change) {
	name := change.Rules.Name
	if change.Halt != "" {
		e.log.Error("series halted", "series", name, "reason", change.Halt)
	}
	if len(change.Documents) == 0 {
		return
	}
	e.waiters.notify(change.Documents)
	var work chores
	unprepared := false
	for _, d := range change.Documents {
		if d.Status == document.Queued && d.Unprepared() {
			unprepared = unprepared || d.Due.IsZero()
			continue
		}
		work.due = work.due || d.CallID == 0 && !d.Due.IsZero() && !d.Due.After(change.Now)
		// In an ordered series, each final status lets the next document go.
		work.queued = work.queued || d.Status == document.Queued || change.Rules.Ordered && !d.Status.Live()
		work.interactive = work.interactive || d.Status == document.Queued && d.Priority == document.Interactive
		if news := change.News(d); news != "" {
			e.metrics.News.WithLabelValues(name, news).Inc()
		}
		e.logDocument(ctx, change, d)
	}
	if d := e.dispatchers[change.Rules.Target]; d != nil {
		d.agenda.add(name, work)
		d.wake()
		if unprepared {
			d.preparer.add(name)
			signal(d.preparer.arrivals)
		}
	}
}

// logDocument leaves out the key and the target's message, which may hold personal data.
func (e *Engine) logDocument(ctx context.Context, change *document.Change, d *document.Document) {
	level := slog.LevelDebug
	switch {
	case !d.UpdatedAt.Equal(change.Now):
		return
	case d.Status == document.Held || d.Status == document.Failed || d.Delivery.Stage == target.Undelivered:
		level = slog.LevelWarn
	case !d.Status.Live():
		level = slog.LevelInfo
	}
	if !e.log.Enabled(ctx, level) {
		return
	}
	attributes := append(make([]slog.Attr, 0, 5), slog.String("series", change.Rules.Name), slog.String("uuid", d.UUID))
	for _, optional := range [...][2]string{
		{"number", d.Number}, {"correlation_id", d.CorrelationID}, {"traceparent", d.Traceparent}, {"cause", string(d.Cause)}, {"delivery", string(d.Delivery.Stage)},
	} {
		if optional[1] != "" {
			attributes = append(attributes, slog.String(optional[0], optional[1]))
		}
	}
	e.log.LogAttrs(ctx, level, "document "+cmp.Or(change.News(d), string(d.Status)), attributes...)
}

// warnOfExhaustion logs each counter that has just entered the last tenth of its range.
func (e *Engine) warnOfExhaustion(change *document.Change) {
	for _, counter := range change.Counters {
		before := counter
		for _, number := range change.NewNumbers {
			if number.CounterID == counter.CounterID {
				before.Last--
			}
		}
		if change.Rules.RunningOut(counter) && !change.Rules.RunningOut(before) {
			e.log.Warn(runningOut(change.Rules, counter), "series", change.Rules.Name)
		}
	}
}

func runningOut(rules *series.Rules, counter series.Counter) string {
	return fmt.Sprintf("%s is running out: %d numbers are left", counter.CounterID, rules.Remaining(counter))
}

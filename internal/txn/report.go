package txn

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/telemetry"
)

// Reporter is the observer that logs and counts changes.
type Reporter struct {
	Metrics *telemetry.Metrics
	Log     *slog.Logger
}

// Observe takes a committed change.
func (r Reporter) Observe(change *protocol.Change) {
	name := change.Rules.Name
	if change.Halted || change.Finding != "" {
		r.Log.Error("series halted", "series", name, "reason", cmp.Or(change.Finding, change.Series.Reason))
	}
	for _, d := range change.Documents {
		if event := change.Event(d); event != "" {
			r.Metrics.News.WithLabelValues(r.Metrics.SeriesLabels.Of(name), event).Inc()
		}
		r.logDocument(change, d)
	}
	r.warnOfExhaustion(change)
}

// logDocument leaves out the key and the target's message, which may hold personal data.
func (r Reporter) logDocument(change *protocol.Change, d *document.Document) {
	ctx, level := context.Background(), slog.LevelDebug
	switch {
	case !d.UpdatedAt.Equal(change.Now):
		return
	case d.Status == document.Held || d.Status == document.Failed || d.Delivery.Stage == target.Undelivered:
		level = slog.LevelWarn
	case !d.Status.Live():
		level = slog.LevelInfo
	}
	if !r.Log.Enabled(ctx, level) {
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
	r.Log.LogAttrs(ctx, level, "document "+cmp.Or(change.Event(d), string(d.Status)), attributes...)
}

// warnOfExhaustion logs each counter that has just entered the last tenth of its range.
func (r Reporter) warnOfExhaustion(change *protocol.Change) {
	for _, counter := range change.Counters {
		if !change.Rules.RunningOut(counter) {
			continue
		}
		before := counter
		for _, number := range change.NewNumbers {
			if number.CounterID == counter.CounterID {
				before.Last--
			}
		}
		if !change.Rules.RunningOut(before) {
			r.Log.Warn(change.Rules.RunningOutWarning(counter), "series", change.Rules.Name)
		}
	}
}

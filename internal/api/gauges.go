package api

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/attention"
	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/telemetry"
)

type gauge struct{ name, help string }

// sample has up to three labels, as names and values in turn.
type sample struct {
	gauge
	labels [6]string
}

// gauges are what one scrape has read. Values that come to share a label are combined.
type gauges struct {
	values    map[sample]float64
	maxLabels int
}

func newGauges(maxLabels int) gauges { return gauges{map[sample]float64{}, maxLabels} }

func sampleOf(g gauge, labels []string) sample {
	s := sample{gauge: g}
	copy(s.labels[:], labels)
	return s
}

func (all gauges) add(g gauge, value float64, labels ...string) {
	all.values[sampleOf(g, labels)] += value
}

func (all gauges) raise(g gauge, value float64, labels ...string) {
	s := sampleOf(g, labels)
	all.values[s] = max(all.values[s], value)
}

func (all gauges) collect(out chan<- prometheus.Metric) {
	for s, value := range all.values {
		labels := prometheus.Labels{}
		for i := 0; i < len(s.labels) && s.labels[i] != ""; i += 2 {
			labels[s.labels[i]] = s.labels[i+1]
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("gapless_"+s.name, s.help, nil, labels), prometheus.GaugeValue, value)
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (all gauges) describe(o query.Overview, list attention.List) {
	// The oldest series have their own labels, so that all nodes agree, and a new one changes nothing.
	slices.SortFunc(o.Series, func(a, b *query.SeriesView) int { return cmp.Compare(a.ID, b.ID) })
	// A dead letter may name a series that does not exist, which gets the empty label.
	labelOf := make(map[string]string, len(o.Series))
	seriesLabels, targetLabels, sinkLabels := telemetry.NewLabels(all.maxLabels), telemetry.NewLabels(all.maxLabels), telemetry.NewLabels(all.maxLabels)
	deadLetters := gauge{"dead_letters", "Messages that could not be processed."}
	all.add(deadLetters, 0, "series", "")
	for _, view := range o.Series {
		labelOf[view.Name] = seriesLabels.Of(view.Name)
		all.describeSeries(view, labelOf[view.Name], o)
		all.add(deadLetters, 0, "series", labelOf[view.Name])
	}
	for name, count := range o.DeadLetters {
		all.add(deadLetters, float64(count), "series", labelOf[name])
	}
	total := gauge{"attention", "How many things need a person or are failing."}
	all.add(total, 0)
	for _, item := range list.Items {
		all.add(total, float64(1+item.More))
		all.add(gauge{"attention_items", "How many things need a person or are failing, by series and code."}, float64(1+item.More), "series", labelOf[item.Series], "code", item.Code)
	}
	for _, t := range o.Targets {
		label := targetLabels.Of(t.Name)
		all.raise(gauge{"breaker_open", "Whether this node's circuit breaker for the target, or for one of its series, is open or half open."}, truth(t.Breaker != dispatch.Closed), "target", label)
		all.add(gauge{"target_calls_in_flight", "This node's calls in progress."}, float64(t.InFlight), "target", label)
	}
	for _, sink := range wireSinks(o.Sinks, o.Now) {
		label := sinkLabels.Of(sink.Name)
		all.add(gauge{"sink_pending_events", "Events that are not delivered yet."}, float64(sink.Pending), "sink", label)
		all.raise(gauge{"sink_lag_seconds", "The age of the oldest undelivered event."}, sink.LagSeconds, "sink", label)
	}
}

func (all gauges) describeSeries(view *query.SeriesView, label string, o query.Overview) {
	for _, status := range document.Statuses() {
		all.add(gauge{"documents", "Documents by status."}, float64(view.Counts[status]), "series", label, "status", string(status))
	}
	for _, state := range []string{client.Active, client.Paused, client.Halted, client.Closed} {
		all.raise(gauge{"series_state", "1 for the state that the series is in."}, truth(wireState(view.Condition) == state), "series", label, "state", state)
	}
	all.raise(gauge{"oldest_queued_seconds", "How long the first queued document has waited."}, age(view.QueuedSince, o.Now), "series", label)
	all.raise(gauge{"oldest_open_number_seconds", "How long a document has held a number without a final status."}, age(view.OpenSince, o.Now), "series", label)
	all.add(gauge{"released_numbers", "Numbers that wait for another document, or to be voided."}, float64(view.Released), "series", label)
	all.add(gauge{"failed_deliveries", "Failed deliveries that nobody has acknowledged yet."}, float64(view.Undelivered), "series", label)
	if label == telemetry.Other {
		return
	}
	for _, stored := range view.Counters {
		c := wireCounter(view.Series, stored)
		labels := []string{"series", label, "prefix", c.Prefix, "period", c.Period}
		all.add(gauge{"counter_last", "The last ordinal given."}, float64(c.Last), labels...)
		all.add(gauge{"counter_remaining", "How many more numbers the counter can give."}, float64(c.Remaining), labels...)
		all.add(gauge{"counter_size", "How many numbers the counter's range has."}, float64(c.Last-c.First+1+c.Remaining), labels...)
	}
}

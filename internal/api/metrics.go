package api

import (
	"bytes"
	"context"
	"slices"

	"github.com/gapless/gapless/internal/attention"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/query"
)

const metricsPath = "/metrics"

// metrics answers with this node's own figures even when the database does not answer, since that is when they matter.
func (h *Handler) metrics(ctx context.Context, _ *struct{}) (*bytesReply, error) {
	rights := visitOf(ctx).Rights
	overview, failure := h.Query.Overview(ctx, rights.Series)
	var list attention.List
	if failure == nil {
		list, failure = h.Attention.List(ctx, rights.Series)
	}
	stored := prometheus.NewRegistry()
	stored.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		gauges(out).set("database_up", "Whether the database answered this scrape, and takes writes.", truth(failure == nil && !slices.ContainsFunc(list.Items, isDatabase)))
		if failure == nil {
			gauges(out).describe(overview)
			gauges(out).count(list, overview.Series)
		}
	}))
	families, err := prometheus.Gatherers{stored, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := h.Metrics.Gather()
		return within(rights, families), err
	})}.Gather()
	format := expfmt.NewFormat(expfmt.TypeTextPlain)
	var text bytes.Buffer
	for i := 0; err == nil && i < len(families); i++ {
		err = expfmt.NewEncoder(&text, format).Encode(families[i])
	}
	return &bytesReply{string(format), text.Bytes()}, err
}

// within leaves a limited token only what is labelled with one of its series.
func within(rights access.Rights, families []*dto.MetricFamily) []*dto.MetricFamily {
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		family.Metric = slices.DeleteFunc(family.GetMetric(), func(metric *dto.Metric) bool {
			return rights.Limited() && !slices.ContainsFunc(metric.GetLabel(), func(label *dto.LabelPair) bool {
				return label.GetName() == "series" && rights.Sees(label.GetValue())
			})
		})
		return len(family.GetMetric()) == 0
	})
}

type gauges chan<- prometheus.Metric

// set takes labels as names and values in turn.
func (out gauges) set(name, help string, value float64, labels ...string) {
	var names, values []string
	for pair := range slices.Chunk(labels, 2) {
		names, values = append(names, pair[0]), append(values, pair[1])
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("gapless_"+name, help, names, nil), prometheus.GaugeValue, value, values...)
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func isDatabase(item attention.Item) bool { return item.Code == client.AttentionDatabase }

// count leaves out the label of a series that does not exist, which a dead letter may name.
func (out gauges) count(list attention.List, all []*query.SeriesView) {
	exists := make(map[string]bool, len(all))
	for _, view := range all {
		exists[view.Name] = true
	}
	counts, total := map[[2]string]int64{}, int64(0)
	for _, item := range list.Items {
		if !exists[item.Series] {
			item.Series = ""
		}
		counts[[2]string{item.Series, item.Code}] += 1 + item.More
		total += 1 + item.More
	}
	out.set("attention", "How many things need a person or are failing.", float64(total))
	for labels, count := range counts {
		out.set("attention_items", "The same, by series and code.", float64(count), "series", labels[0], "code", labels[1])
	}
}

func (out gauges) describe(o query.Overview) {
	// A message may name any series, and only those that exist become labels.
	var stray int64
	for _, count := range o.DeadLetters {
		stray += count
	}
	for _, view := range o.Series {
		s := wireSeries(view)
		for status, count := range s.Counts {
			out.set("documents", "Documents by status.", float64(count), "series", s.Name, "status", string(status))
		}
		for _, state := range []string{client.Active, client.Paused, client.Halted} {
			out.set("series_state", "1 for the state that the series is in.", truth(s.State == state), "series", s.Name, "state", state)
		}
		out.set("oldest_queued_seconds", "How long the first queued document has waited.", age(view.QueuedSince, o.Now), "series", s.Name)
		out.set("oldest_open_number_seconds", "How long a document has held a number without a final status.", age(view.OpenSince, o.Now), "series", s.Name)
		out.set("released_numbers", "Numbers that wait for another document, or to be voided.", float64(s.Released), "series", s.Name)
		out.set("failed_deliveries", "Failed deliveries that await a person.", float64(s.Undelivered), "series", s.Name)
		out.set("dead_letters", "Messages that could not be carried out.", float64(o.DeadLetters[s.Name]), "series", s.Name)
		stray -= o.DeadLetters[s.Name]
		for _, c := range s.Counters {
			labels := []string{"series", s.Name, "prefix", c.Prefix, "period", c.Period}
			out.set("counter_last", "The last ordinal given.", float64(c.Last), labels...)
			out.set("counter_remaining", "How many more numbers the counter can give.", float64(c.Remaining), labels...)
			out.set("counter_size", "How many numbers the counter's range has.", float64(c.Last-c.First+1+c.Remaining), labels...)
		}
	}
	out.set("dead_letters", "Messages that could not be carried out.", float64(stray), "series", "")
	for _, t := range o.Targets {
		out.set("breaker_open", "Whether this node's circuit breaker for the target, or for one of its series, is open or half open.", truth(t.Breaker != dispatch.Closed), "target", t.Name)
		out.set("target_calls_in_flight", "This node's calls under way.", float64(t.InFlight), "target", t.Name)
	}
	for _, sink := range wireSinks(o.Sinks, o.Now) {
		out.set("sink_pending_events", "Events that are not delivered yet.", float64(sink.Pending), "sink", sink.Name)
		out.set("sink_lag_seconds", "The age of the oldest undelivered event.", sink.LagSeconds, "sink", sink.Name)
	}
}

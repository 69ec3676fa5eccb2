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
)

const metricsPath = "/metrics"

// metrics answers with this node's own figures even when the database does not answer, since that is when they matter.
func (h *Handler) metrics(ctx context.Context, _ *struct{}) (*bytesReply, error) {
	rights := visitOf(ctx).Rights
	overview, failure := h.Query.Overview(ctx, rights.Series, "", allSeries)
	var list attention.List
	if failure == nil {
		list, failure = h.Attention.List(ctx, rights.Series)
	}
	up := !slices.ContainsFunc(list.Items, isDatabase)
	// The node may only have been too busy for those.
	if failure != nil {
		up = h.Store.CheckWrites(ctx) == nil
	}
	values := newGauges(h.Metrics.MaxLabels)
	values.add(gauge{"database_up", "Whether the database answered this scrape, and accepts writes."}, truth(up))
	if failure == nil {
		values.describe(overview, list)
	}
	stored := prometheus.NewRegistry()
	stored.MustRegister(prometheus.CollectorFunc(values.collect))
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

func isDatabase(item attention.Item) bool { return item.Code == client.AttentionDatabase }

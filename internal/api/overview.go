package api

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/store"
)

// allSeries is a limit that leaves none out.
const allSeries = 1 << 30

func (h *Handler) addOverviewRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/overview", id: "overview", scope: access.Read, filters: true, summary: "Describe every series, target and sink"}, h.overview)
	add(h, route{
		method: http.MethodPost, path: "/v1/search", id: "search-series", scope: access.Read, filters: true, summary: "Find the series that have a key, a number or a searchable value",
	}, h.searchSeries)
	add(h, route{
		method: http.MethodPost, path: "/v1/find", id: "find", scope: access.Read, filters: true, summary: "Find documents by key, number, last digits or searchable value",
	}, h.find)
	add(h, route{method: http.MethodGet, path: "/v1/attention", id: "attention", scope: access.Read, filters: true, summary: "List what needs a person and what is failing"}, h.attention)
	answersWith(add(h, route{method: http.MethodGet, path: metricsPath, id: "metrics", scope: access.Read, filters: true, summary: "Prometheus metrics"}, h.metrics), "string", "text/plain")
}

// age is 0 for what has not begun.
func age(since, now time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, now.Sub(since).Seconds())
}

func wireSinks(sinks []store.Sink, now time.Time) []client.Sink {
	return converted(sinks, func(s store.Sink) client.Sink { return wireSink(s, now) })
}

type overviewInput struct {
	Limit    int    `query:"limit" minimum:"1" maximum:"1000" doc:"Of series, and of sinks. By default there is none."`
	After    string `query:"after" doc:"The value of next in the previous page."`
	Contains string `query:"contains" maxLength:"200" doc:"Only the series that have this in their name or their target's, in any case."`
	Order    string `query:"order" enum:"name,attention" default:"name" doc:"attention puts the series that are on the attention list first, the worst at the top."`
}

// rankedSeries is in order of rank, and then of name.
type rankedSeries struct {
	rank int64
	name string
}

func (a rankedSeries) compare(b rankedSeries) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
}

// selectSeries returns the names on a page of a list that is filtered or ranked, and so is made from all names.
func (h *Handler) selectSeries(ctx context.Context, in *overviewInput, limit int) (names []string, next *string, err error) {
	after := rankedSeries{rank: math.MinInt64}
	if in.After != "" {
		if after.rank, after.name, err = readNumberedName(in.After); err != nil {
			return nil, nil, err
		}
	}
	ranks := map[string]int64{}
	if in.Order == "attention" {
		list, err := h.Attention.List(ctx, visitOf(ctx).Series)
		if err != nil {
			return nil, nil, err
		}
		codes := client.AttentionCodes()
		for _, item := range list.Items {
			ranks[item.Series] = min(ranks[item.Series], int64(slices.Index(codes, item.Code)-len(codes)))
		}
	}
	names, err = h.Query.SeriesNames(ctx, visitOf(ctx).Series, in.Contains)
	all := converted(names, func(name string) rankedSeries { return rankedSeries{ranks[name], name} })
	all = slices.DeleteFunc(all, func(s rankedSeries) bool { return s.compare(after) <= 0 })
	slices.SortFunc(all, rankedSeries.compare)
	all, next = page(all, limit, func(last rankedSeries) string { return numberedName(last.rank, last.name) })
	return converted(all, func(s rankedSeries) string { return s.name }), next, err
}

func (h *Handler) overviewPage(ctx context.Context, in *overviewInput, limit int) (o query.Overview, next *string, err error) {
	if in.Contains != "" || in.Order != "name" {
		names, next, err := h.selectSeries(ctx, in, limit)
		if err == nil {
			o, err = h.Query.OverviewOf(ctx, visitOf(ctx).Series, names, limit)
		}
		return o, next, err
	}
	if err := checkNameCursor(in.After); err != nil {
		return o, nil, err
	}
	o, err = h.Query.Overview(ctx, visitOf(ctx).Series, in.After, limit+1)
	o.Series, next = page(o.Series, limit, func(last *query.SeriesView) string { return last.Name })
	return o, next, err
}

func (h *Handler) overview(ctx context.Context, in *overviewInput) (*reply[client.Overview], error) {
	limit := cmp.Or(in.Limit, allSeries)
	o, next, err := h.overviewPage(ctx, in, limit)
	overview := client.Overview{
		Now: o.Now, Series: converted(o.Series, wireSeries), Next: next, Sinks: wireSinks(o.Sinks[:min(len(o.Sinks), limit)], o.Now),
		Targets: converted(o.Targets, func(t *query.TargetView) client.Target {
			return client.Target{Name: t.Name, Breaker: t.Breaker.String(), Cause: optional(t.Cause), InFlight: t.InFlight, Concurrency: t.Concurrency}
		}),
	}
	for _, count := range o.DeadLetters {
		overview.DeadLetters += count
	}
	return &reply[client.Overview]{overview}, err
}

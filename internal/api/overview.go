package api

import (
	"cmp"
	"context"
	"net/http"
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
	Limit int    `query:"limit" minimum:"1" maximum:"1000" doc:"Of series, and of sinks. By default there is none."`
	After string `query:"after" doc:"The next of the page before."`
}

func (h *Handler) overview(ctx context.Context, in *overviewInput) (*reply[client.Overview], error) {
	if err := checkNameCursor(in.After); err != nil {
		return nil, err
	}
	limit := cmp.Or(in.Limit, allSeries)
	o, err := h.Query.Overview(ctx, visitOf(ctx).Series, in.After, limit+1)
	views, next := page(o.Series, limit, func(last *query.SeriesView) string { return last.Name })
	overview := client.Overview{
		Now: o.Now, Series: converted(views, wireSeries), Next: next, Sinks: wireSinks(o.Sinks[:min(len(o.Sinks), limit)], o.Now),
		Targets: converted(o.Targets, func(t *query.TargetView) client.Target {
			return client.Target{Name: t.Name, Breaker: t.Breaker.String(), Cause: optional(t.Cause), InFlight: t.InFlight, Concurrency: t.Concurrency}
		}),
	}
	for _, count := range o.DeadLetters {
		overview.DeadLetters += count
	}
	return &reply[client.Overview]{overview}, err
}

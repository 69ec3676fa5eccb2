package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// allSeries is a limit that leaves none out.
const allSeries = 1 << 30

type sinkInput struct {
	Name string `path:"name"`
}

func (h *Handler) addOverviewRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/overview", id: "overview", scope: access.Read, filters: true, summary: "Describe every series, target and sink"}, h.overview)
	add(h, route{
		method: http.MethodPost, path: "/v1/search", id: "search-series", scope: access.Read, filters: true, summary: "Find the series that have a key, a number or a searchable value",
	}, h.searchSeries)
	add(h, route{method: http.MethodGet, path: "/v1/attention", id: "attention", scope: access.Read, filters: true, summary: "List what needs a person and what is failing"}, h.attention)
	add(h, route{method: http.MethodGet, path: "/v1/sinks", id: "list-sinks", scope: access.Read, summary: "List event sinks with their lag"}, h.listSinks)
	add(h, route{
		method: http.MethodDelete, path: "/v1/sinks/{name}", id: "drop-sink", scope: access.Admin, summary: "Forget a sink that no running node has, with its undelivered events",
	}, func(ctx context.Context, in *sinkInput) (*reply[client.SinkList], error) {
		if err := h.Events.Drop(ctx, in.Name, visitOf(ctx).Name); err != nil {
			return nil, err
		}
		return h.listSinks(ctx, nil)
	})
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
	return converted(sinks, func(s store.Sink) client.Sink {
		sink := client.Sink{Name: s.Sink, Pending: s.Pending, LagSeconds: age(s.Oldest, now), Served: s.LeasedUntil.After(now)}
		if s.Pending > 0 {
			sink.Error = optional(s.Error)
		}
		return sink
	})
}

func (h *Handler) listSinks(ctx context.Context, _ *struct{}) (*reply[client.SinkList], error) {
	sinks, now, err := h.Events.Sinks(ctx)
	return &reply[client.SinkList]{client.SinkList{Sinks: wireSinks(sinks, now)}}, err
}

type overviewInput struct {
	Limit int    `query:"limit" minimum:"1" maximum:"1000" doc:"Of series. By default there is none."`
	After string `query:"after" doc:"The next of the page before."`
}

func (h *Handler) overview(ctx context.Context, in *overviewInput) (*reply[client.Overview], error) {
	if in.After != "" && !series.ValidName(in.After) {
		return nil, badCursor()
	}
	limit := cmp.Or(in.Limit, allSeries)
	o, err := h.Query.Overview(ctx, visitOf(ctx).Series, in.After, limit+1)
	views, next := page(o.Series, limit, func(last *query.SeriesView) string { return last.Name })
	overview := client.Overview{
		Now: o.Now, Series: converted(views, wireSeries), Next: next, Sinks: wireSinks(o.Sinks, o.Now),
		Targets: converted(o.Targets, func(t *query.TargetView) client.Target {
			return client.Target{Name: t.Name, Breaker: t.Breaker.String(), Cause: optional(t.Cause), InFlight: t.InFlight, Concurrency: t.Concurrency}
		}),
	}
	for _, count := range o.DeadLetters {
		overview.DeadLetters += count
	}
	return &reply[client.Overview]{overview}, err
}

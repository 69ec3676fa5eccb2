package api

import (
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/engine"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/strictjson"
)

func (h *Handler) addSeriesRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/series", id: "list-series", summary: "List series"}, h.listSeries)
	add(h, route{method: http.MethodGet, path: seriesPath, id: "get-series", summary: "Get a series"},
		func(ctx context.Context, in *InSeries) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, in.Series, nil)
		})
	add(h, route{
		method: http.MethodPut, path: seriesPath, id: "put-series", status: http.StatusOK, also: http.StatusCreated,
		summary: "Create a series, or replace its settings",
	}, h.putSeries)
	addSeriesAction(h, route{path: "/pause", id: "pause", summary: "Stop numbering and sending"},
		func(ctx context.Context, name string, body client.Reason) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.engine.Pause(ctx, name, h.act(body.Reason)))
		})
	addSeriesAction(h, route{path: "/resume", id: "resume", summary: "End a pause, or a halt for exhaustion"},
		func(ctx context.Context, name string, body client.Reason) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.engine.Resume(ctx, name, h.act(body.Reason)))
		})
	addSeriesAction(h, route{path: "/reconcile", id: "reconcile", status: http.StatusAccepted, summary: "Halt, compare with the target, mend and resume"},
		func(ctx context.Context, name string, body client.ReconcileRequest) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.engine.Reconcile(ctx, name, series.ReconcileRequest{
				Actor: h.options.Actor, Window: body.Window, Since: body.Since, LastNumbers: body.LastNumbers,
			}))
		})
}

// seriesAfter answers with the series, unless what came before has failed.
func (h *Handler) seriesAfter(ctx context.Context, name string, err error) (*reply[client.Series], error) {
	if err != nil {
		return nil, err
	}
	view, err := h.engine.Series(ctx, name)
	if err != nil {
		return nil, err
	}
	return &reply[client.Series]{wireSeries(view)}, nil
}

func (h *Handler) listSeries(ctx context.Context, in *Paging) (*reply[client.SeriesPage], error) {
	if in.After != "" && !series.ValidName(in.After) {
		return nil, badCursor()
	}
	views, err := h.engine.ListSeries(ctx, in.After, in.Limit+1)
	views, next := page(views, in.Limit, func(last *engine.SeriesView) string { return last.Name })
	list := make([]client.Series, len(views))
	for i, view := range views {
		list[i] = wireSeries(view)
	}
	return &reply[client.SeriesPage]{client.SeriesPage{Series: list, Next: next}}, err
}

func (h *Handler) putSeries(ctx context.Context, in *seriesInput[client.Settings]) (*replyWithStatus[client.Series], error) {
	body, err := in.read(maxPlainBody, "the limit for settings, their schema included, is 1 MiB")
	if err != nil {
		return nil, err
	}
	// What GET answers can be changed and put back.
	var given client.Series
	if err := strictjson.Decode(body, &given); err != nil {
		return nil, err
	}
	rules, err := series.Compile(in.Series, fromWireSettings(given.Settings))
	if err != nil {
		return nil, err
	}
	created, err := h.engine.PutSeries(ctx, rules)
	answer, err := h.seriesAfter(ctx, in.Series, err)
	if err != nil {
		return nil, err
	}
	if created {
		return &replyWithStatus[client.Series]{http.StatusCreated, answer.Body}, nil
	}
	return &replyWithStatus[client.Series]{http.StatusOK, answer.Body}, nil
}

func fromWireSettings(s client.Settings) series.Settings {
	settings := series.Settings{
		Target: s.Target, Issuer: s.Issuer, Format: s.Format, Prefixes: s.Prefixes, Reset: s.Reset, Timezone: s.Timezone,
		YearStarts: s.YearStarts, Max: s.Max, BackdateDays: s.BackdateDays, Ordered: s.Ordered, OnReject: s.OnReject,
		Schema: s.Schema, Encoding: s.Encoding,
	}
	for _, start := range s.ContinueFrom {
		settings.ContinueFrom = append(settings.ContinueFrom, series.Start(start))
	}
	return settings
}

// WireSettings are a series' settings as users see them.
func WireSettings(s series.Settings) client.Settings {
	settings := client.Settings{
		Target: s.Target, Issuer: s.Issuer, Format: s.Format, Prefixes: s.Prefixes, Reset: s.Reset, Timezone: s.Timezone,
		YearStarts: s.YearStarts, Max: s.Max, BackdateDays: s.BackdateDays, Ordered: s.Ordered, OnReject: s.OnReject,
		Schema: s.Schema, Encoding: s.Encoding, ContinueFrom: []client.Start{},
	}
	for _, start := range s.ContinueFrom {
		settings.ContinueFrom = append(settings.ContinueFrom, client.Start(start))
	}
	return settings
}

func wireSeries(v *engine.SeriesView) client.Series {
	s := client.Series{
		Name: v.Name, Settings: WireSettings(v.Settings), State: string(v.State), Reason: optional(v.Reason),
		Counts: map[client.Status]int64{}, Counters: []client.Counter{}, Warnings: append([]string{}, v.Warnings...),
		Reconciliation: wireReconciliation(v),
	}
	if v.State.Halted() {
		s.State = client.Halted
	}
	for status, count := range v.Counts {
		s.Counts[client.Status(status)] = count
	}
	for _, c := range v.Counters {
		s.Counters = append(s.Counters, client.Counter{
			Prefix: c.Prefix, Period: c.Period, First: c.First, Last: c.Last, LastDate: c.LastDate, Remaining: v.Remaining(c),
		})
	}
	return s
}

func wireReconciliation(v *engine.SeriesView) *client.Reconciliation {
	record := v.Reconciliation
	if record == nil {
		return nil
	}
	r := &client.Reconciliation{
		Actor: record.Actor, RequestedAt: record.RequestedAt, Obstacle: optional(record.Obstacle),
		Restored: record.Restored, External: record.External, Requeued: record.Requeued, Released: record.Released,
		Changes: append([]string{}, record.Changes...), Problems: append([]string{}, record.Problems...),
	}
	switch {
	case !record.FinishedAt.IsZero():
		r.State, r.FinishedAt = client.ReconcileFinished, &record.FinishedAt
	case v.ReconcileDue.IsZero():
		r.State = client.ReconcileStopped
	case record.Runner == 0:
		r.State, r.StartsAt = client.ReconcileWaiting, &v.ReconcileDue
	default:
		r.State = client.ReconcileRunning
	}
	return r
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

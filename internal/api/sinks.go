package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/definitions"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const sinkPath = "/v1/sinks/{name}"

func (h *Handler) addSinkRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/sinks", id: "list-sinks", scope: access.Read, forTenants: true, summary: "List event sinks with their lag"}, h.listSinks)
	add(h, route{method: http.MethodGet, path: sinkPath, id: "get-sink", scope: access.Read, forTenants: true, summary: "Get a sink"}, h.getSink)
	add(h, route{
		method: http.MethodPut, path: sinkPath, id: "put-sink", scope: access.Admin, forTenants: true, status: http.StatusOK, also: http.StatusCreated,
		summary: "Create a sink, or replace its settings",
	}, h.putSink)
	add(h, route{
		method: http.MethodDelete, path: sinkPath, id: "drop-sink", scope: access.Admin, forTenants: true,
		summary: "Delete a sink and its undelivered events, if no running node has it in its file",
	}, func(ctx context.Context, in *ByName) (*reply[client.SinkList], error) {
		if err := h.Definitions.DeleteSink(ctx, in.Name, visitOf(ctx).Rights); err != nil {
			return nil, err
		}
		return h.listSinks(ctx, &sinksInput{Limit: client.MaxPageSize})
	})
}

func wireSink(s store.Sink, now time.Time) client.Sink {
	sink := client.Sink{Name: s.Sink, Pending: s.Pending, LagSeconds: age(s.Oldest, now), Served: s.Served}
	if s.Pending > 0 {
		sink.Error = optional(s.Error)
	}
	return sink
}

func wireSinkView(view definitions.SinkView, now time.Time) client.Sink {
	sink := wireSink(view.Sink, now)
	sink.InFile = view.InFile
	if view.SecretWarning != nil {
		sink.Warning = view.SecretWarning.Error()
	}
	sink.Settings = &client.SinkSettings{Webhook: view.Webhook, Exchange: view.Exchange, Types: view.Types, Series: view.Series, Payload: view.Payload}
	return sink
}

type sinksInput struct {
	Limit int    `query:"limit" minimum:"1" maximum:"1000" doc:"By default there is none."`
	After string `query:"after" doc:"The value of next from the previous page."`
	ByPrefix
}

func (h *Handler) listSinks(ctx context.Context, in *sinksInput) (*reply[client.SinkList], error) {
	if err := checkNameCursor(in.After); err != nil {
		return nil, err
	}
	by, limit := visitOf(ctx).Rights, cmp.Or(in.Limit, allSeries)
	views, now, err := h.Definitions.ListSinks(ctx, by, by.Owned().StartingWith(in.Prefix), in.After, limit+1)
	views, next := page(views, limit, func(last definitions.SinkView) string { return last.Sink.Sink })
	sinks := converted(views, func(view definitions.SinkView) client.Sink { return wireSinkView(view, now) })
	return &reply[client.SinkList]{client.SinkList{Sinks: sinks, Next: next}}, err
}

func (h *Handler) getSink(ctx context.Context, in *ByName) (*reply[client.Sink], error) {
	missing := fault.New(fault.NotFound, "there is no sink %.100q", in.Name)
	if !series.ValidName(in.Name) {
		return nil, missing
	}
	views, now, err := h.Definitions.ListSinks(ctx, visitOf(ctx).Rights, series.Set{in.Name}, "", 1)
	if len(views) == 0 {
		return nil, cmp.Or(err, missing)
	}
	return &reply[client.Sink]{wireSinkView(views[0], now)}, err
}

type sinkInput struct {
	ByName
	JSONBody[client.SinkSettings]
}

func (h *Handler) putSink(ctx context.Context, in *sinkInput) (*replyWithStatus[client.StoredSink], error) {
	body, err := in.readPlain()
	if err != nil {
		return nil, err
	}
	created, err := h.Definitions.PutSink(ctx, in.Name, body, visitOf(ctx).Rights)
	if err != nil {
		return nil, err
	}
	stored, err := h.getSink(ctx, &in.ByName)
	if err != nil {
		return nil, err
	}
	warnings := h.warningsAbout(ctx, stored.Body.Settings.Series, "put the sink again")
	if stored.Body.Warning != "" {
		warnings = append(warnings, stored.Body.Warning)
	}
	return createdIf(created, client.StoredSink{Sink: stored.Body, Warnings: warnings}), nil
}

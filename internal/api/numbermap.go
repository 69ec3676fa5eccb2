package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

func (h *Handler) addMapRoutes() {
	add(h, route{method: http.MethodGet, path: seriesPath + "/counters", id: "list-counters", scope: access.Read, summary: "List counters, the newest period first"}, h.listCounters)
	add(h, route{method: http.MethodGet, path: seriesPath + "/map", id: "get-map", scope: access.Read, summary: "Show what happened to a counter's numbers"}, h.getMap)
	add(h, route{method: http.MethodGet, path: seriesPath + "/released", id: "list-released", scope: access.Read, summary: "List released numbers"}, h.listReleased)
}

type seriesPageInput struct {
	InSeries
	Paging
}

func (h *Handler) listCounters(ctx context.Context, in *seriesPageInput) (*reply[client.CounterPage], error) {
	var after *series.CounterID
	if period, prefix, found := strings.Cut(in.After, "/"); found {
		after = &series.CounterID{Prefix: prefix, Period: period}
	} else if in.After != "" {
		return nil, badCursor()
	}
	s, counters, err := h.Query.Counters(ctx, in.Series, after, in.Limit+1)
	counters, next := page(counters, in.Limit, func(last series.Counter) string { return last.Period + "/" + last.Prefix })
	wire := converted(counters, func(c series.Counter) client.Counter { return wireCounter(s, c) })
	return &reply[client.CounterPage]{client.CounterPage{Counters: wire, Next: next}}, err
}

func wireCounter(s *store.Series, c series.Counter) client.Counter {
	wire := client.Counter{Prefix: c.Prefix, Period: c.Period, First: c.First, Last: c.Last, LastDate: c.LastDate, Remaining: s.Remaining(c)}
	if c.LastDate != "" && c.Last > 0 {
		wire.LastNumber = s.Spell(c, c.Last)
	}
	return wire
}

type mapInput struct {
	InSeries
	Prefix string `query:"prefix"`
	Period string `query:"period"`
	From   int64  `query:"from" minimum:"0" doc:"An ordinal. By default, the counter's first."`
	To     int64  `query:"to" minimum:"0" doc:"An ordinal. By default, the counter's last."`
}

func (h *Handler) getMap(ctx context.Context, in *mapInput) (*reply[client.NumberMap], error) {
	m, err := h.Query.Map(ctx, in.Series, store.Span{CounterID: series.CounterID{Prefix: in.Prefix, Period: in.Period}, From: in.From, To: in.To})
	if err != nil {
		return nil, err
	}
	wire := client.NumberMap{Counter: wireCounter(m.Series, m.Counter), Step: m.Step, Exact: m.Exact, Counts: map[string]int64{}}
	for _, cell := range m.Cells {
		worst := cell.Worst()
		wire.Cells = append(wire.Cells, client.MapCell{First: cell.First, Last: cell.Last, Fate: worst.String(), Count: cell.Counts[worst], Number: cell.Number})
		for fate, count := range cell.Counts {
			wire.Counts[register.Fate(fate).String()] += count
		}
	}
	return &reply[client.NumberMap]{wire}, nil
}

func (h *Handler) listReleased(ctx context.Context, in *seriesPageInput) (*reply[client.ReleasedPage], error) {
	numbers, err := h.Query.Released(ctx, in.Series, in.After, in.Limit+1)
	numbers, next := page(numbers, in.Limit, func(last string) string { return last })
	return &reply[client.ReleasedPage]{client.ReleasedPage{Numbers: numbers, Next: next}}, err
}

package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// CounterPage is a page of a series' counters, the newest period first.
type CounterPage struct {
	Counters []Counter `json:"counters"`
	Next     *string   `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// MapView selects part of a counter. From and To are ordinals, and 0 stands for the counter's own end.
type MapView struct {
	Prefix, Period string
	From, To       int64
}

// NumberMap says what became of a run of numbers, in at most 1000 cells.
type NumberMap struct {
	Counter Counter          `json:"counter"`
	Step    int64            `json:"step" doc:"A power of ten. A cell ends at a multiple of it, or at the end of the view."`
	Exact   bool             `json:"exact" doc:"Every number's row was read. In a wider view, a missing number counts as issued."`
	Counts  map[string]int64 `json:"counts" doc:"How many numbers in the view have each fate."`
	Cells   []MapCell        `json:"cells"`
}

// MapCell is the ordinals First to Last.
type MapCell struct {
	First  int64  `json:"first"`
	Last   int64  `json:"last"`
	Fate   string `json:"fate" enum:"missing,held,released,open,voided,external,revoked,issued" doc:"The worst fate in the cell. The values are listed from worst to best."`
	Count  int64  `json:"count" doc:"How many of its numbers have that fate."`
	Number string `json:"number,omitempty" doc:"The full number, when step is 1."`
}

// ReleasedPage is a page of the numbers that wait for another document, or to be voided.
type ReleasedPage struct {
	Numbers []string `json:"numbers"`
	Next    *string  `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// Counters returns a page of every counter that has given a number, those of past periods too.
func (c *Client) Counters(ctx context.Context, series string, page Page) (*CounterPage, error) {
	return call[CounterPage](ctx, c, request{http.MethodGet, seriesPath(series) + "/counters", page.values(), nil})
}

// Map returns what became of a counter's numbers. Its cost does not grow with the issued ones.
func (c *Client) Map(ctx context.Context, series string, view MapView) (*NumberMap, error) {
	query := url.Values{
		"prefix": {view.Prefix}, "period": {view.Period}, "from": {strconv.FormatInt(view.From, 10)}, "to": {strconv.FormatInt(view.To, 10)},
	}
	return call[NumberMap](ctx, c, request{http.MethodGet, seriesPath(series) + "/map", query, nil})
}

// Released returns a page of a series' released numbers, in order.
func (c *Client) Released(ctx context.Context, series string, page Page) (*ReleasedPage, error) {
	return call[ReleasedPage](ctx, c, request{http.MethodGet, seriesPath(series) + "/released", page.values(), nil})
}

package client

import (
	"context"
	"net/http"
)

// FindRequest is what a person has typed into a search box.
type FindRequest struct {
	Text string `json:"text" doc:"A key, a number in any case, a number's last digits or, with the scope payloads, the value of a searchable field."`
}

// Found is a page of what a text may mean, by series and then the newest first.
type Found struct {
	Documents []Document     `json:"documents"`
	Numbers   []SeriesNumber `json:"numbers" doc:"Matching numbers that no document has. If nothing is stored, the number in each series that could print it."`
	Indexing  bool           `json:"indexing" doc:"Some series' older documents are still being indexed, so a value may have been missed."`
	Next      *string        `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// SeriesNumber names a number.
type SeriesNumber struct {
	Series string `json:"series"`
	Number string `json:"number"`
}

// Find looks through all the series that the token sees.
func (c *Client) Find(ctx context.Context, text string, page Page) (*Found, error) {
	return call[Found](ctx, c, request{http.MethodPost, "/v1/find", page.values(), FindRequest{text}})
}

// SeriesSelection narrows and orders the series of an overview.
type SeriesSelection struct {
	Page
	// Contains keeps to those that have it in their name or their target's, in any case.
	Contains string
	// TroubleFirst puts those on the attention list first, the worst at the top.
	TroubleFirst bool
}

// OverviewOf is OverviewPage for a selection.
func (c *Client) OverviewOf(ctx context.Context, selection SeriesSelection) (*Overview, error) {
	query := selection.values()
	query.Set("contains", selection.Contains)
	if selection.TroubleFirst {
		query.Set("order", "attention")
	}
	return call[Overview](ctx, c, request{http.MethodGet, "/v1/overview", query, nil})
}

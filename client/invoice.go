package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// Buyer is whom a document is addressed to.
type Buyer struct {
	Key   string `json:"key" doc:"The document's."`
	TaxID string `json:"tax_id"`
	Name  string `json:"name"`
}

// BuyerList has the buyers of some documents.
type BuyerList struct {
	Buyers []Buyer `json:"buyers" doc:"In the order of the keys. A document that is unknown, erased or has no buyer is left out."`
}

// Buyers returns those of some documents in a ubl-tr series.
func (c *Client) Buyers(ctx context.Context, series string, keys []string) (*BuyerList, error) {
	return call[BuyerList](ctx, c, request{http.MethodPost, seriesPath(series) + "/buyers", nil, Keys{keys}})
}

// Line is a line of a document, as its XML has it. A despatch note's has no price.
type Line struct {
	Name       string `json:"name"`
	Quantity   string `json:"quantity"`
	Unit       string `json:"unit" doc:"A UN/ECE code, such as C62."`
	UnitPrice  string `json:"unit_price,omitempty"`
	VATPercent string `json:"vat_percent,omitempty"`
	VAT        string `json:"vat,omitempty"`
	Amount     string `json:"amount,omitempty" doc:"Without taxes."`
}

// LineList has a document's lines.
type LineList struct {
	Lines []Line `json:"lines"`
}

// Lines returns those of a document in a ubl-tr series, whether it came as JSON or as ready XML.
func (c *Client) Lines(ctx context.Context, series, key string) (*LineList, error) {
	return call[LineList](ctx, c, request{http.MethodGet, documentPath(series, key) + "/lines", nil, nil})
}

// PayloadSchema returns the JSON Schema of "efatura", "earsiv" or "irsaliye".
func (c *Client) PayloadSchema(ctx context.Context, kind string) (json.RawMessage, error) {
	return c.bytes(ctx, request{http.MethodGet, "/v1/schemas/" + segment(kind), nil, nil})
}

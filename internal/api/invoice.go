package api

import (
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
)

func (h *Handler) addInvoiceRoutes() {
	add(h, route{method: http.MethodPost, path: seriesPath + "/buyers", id: "get-buyers", scope: access.Payloads, summary: "Get the buyers of documents, by key"}, h.getBuyers)
	add(h, route{method: http.MethodGet, path: documentPath + "/lines", id: "get-lines", scope: access.Payloads, summary: "Get a Turkish document's lines"},
		func(ctx context.Context, in *InDocument) (*reply[client.LineList], error) {
			lines, err := h.Query.Lines(ctx, in.Series, in.key())
			return &reply[client.LineList]{client.LineList{Lines: converted(lines, func(l document.Line) client.Line { return client.Line(l) })}}, err
		})
}

func (h *Handler) getBuyers(ctx context.Context, in *seriesInput[client.Keys]) (*reply[client.BuyerList], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	} else if len(body.Keys) > client.MaxPageSize {
		return nil, fault.New(fault.Invalid, "keys has %d entries; the limit is %d", len(body.Keys), client.MaxPageSize)
	}
	views, err := h.Query.GetMany(ctx, in.Series, body.Keys)
	var buyers []client.Buyer
	for _, view := range views {
		if s := view.Summary; s != nil && s.BuyerTaxID+s.BuyerName != "" {
			buyers = append(buyers, client.Buyer{Key: view.Key, TaxID: s.BuyerTaxID, Name: s.BuyerName})
		}
	}
	return &reply[client.BuyerList]{client.BuyerList{Buyers: buyers}}, err
}

package api

import (
	"context"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/series"
)

type searchSeriesInput struct {
	Paging
	JSONBody[client.SeriesSearch]
}

// searchSeries is a POST, so that personal data stays out of addresses.
func (h *Handler) searchSeries(ctx context.Context, in *searchSeriesInput) (*reply[client.SeriesMatches], error) {
	search, err := in.decode()
	if err != nil {
		return nil, err
	}
	rights := visitOf(ctx).Rights
	withoutPayloads := route{scope: access.Payloads, filters: true}.allow(rights, "")
	if search.Field != "" && withoutPayloads != nil {
		return nil, withoutPayloads
	}
	found, err := h.Query.SearchSeries(ctx, rights.Series, series.Term{Field: search.Field, Text: search.Text}, in.After, in.Limit+1)
	matches := client.SeriesMatches{Fields: []string{}}
	matches.Series, matches.Next = page(append([]string{}, found.Series...), in.Limit, func(last string) string { return last })
	if withoutPayloads == nil {
		matches.Fields = append(matches.Fields, found.Fields...)
	}
	return &reply[client.SeriesMatches]{matches}, err
}

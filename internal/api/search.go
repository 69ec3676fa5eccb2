package api

import (
	"context"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/query"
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
	var matches client.SeriesMatches
	matches.Series, matches.Next = page(found.Series, in.Limit, func(last string) string { return last })
	if withoutPayloads == nil {
		matches.Fields = found.Fields
	}
	return &reply[client.SeriesMatches]{matches}, err
}

type findInput struct {
	Paging
	JSONBody[client.FindRequest]
}

func (h *Handler) find(ctx context.Context, in *findInput) (*reply[client.Found], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	}
	wanted := query.Wanted{Text: strings.TrimSpace(body.Text), Values: visitOf(ctx).Has(access.Payloads), Limit: in.Limit}
	if wanted.Text == "" || len(wanted.Text) > maxFindBytes {
		return nil, fault.New(fault.Invalid, "text must have 1 to %d bytes", maxFindBytes)
	}
	if in.After != "" {
		if wanted.After.BelowID, wanted.After.Series, err = readNumberedName(in.After); err != nil {
			return nil, err
		}
	}
	found, err := h.Query.Find(ctx, visitOf(ctx).Series, wanted)
	answer := client.Found{
		Documents: documentPage(found.Documents, nil).Body.Documents, Indexing: found.Indexing,
		Numbers: converted(found.Numbers, func(n query.SeriesNumber) client.SeriesNumber { return client.SeriesNumber(n) }),
	}
	if found.Next != nil {
		answer.Next = new(numberedName(found.Next.BelowID, found.Next.Series))
	}
	return &reply[client.Found]{answer}, err
}

// maxFindBytes holds any key or number, and a searchable text of 1,000 letters.
const maxFindBytes = 4000

// numberedName is a cursor of a number and a series' name.
func numberedName(number int64, name string) string {
	return strconv.FormatInt(number, 10) + ":" + name
}

func readNumberedName(cursor string) (number int64, name string, err error) {
	digits, name, _ := strings.Cut(cursor, ":")
	if number, err = strconv.ParseInt(digits, 10, 64); err != nil || !series.ValidName(name) {
		return 0, "", badCursor()
	}
	return number, name, nil
}

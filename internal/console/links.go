package console

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
)

// link adds names and values to a path, but for empty values. Keys and numbers travel in the query, since a browser
// would resolve ".." in a path.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// seriesLink leads to a page of a series, such as "/audit", or with "" to its map.
func seriesLink(series, page string, pairs ...string) string {
	return link(root+"series/"+url.PathEscape(series)+page, pairs...)
}

func documentLink(series, key string) string { return seriesLink(series, "/document", "key", key) }

func numberLink(series, number string) string { return seriesLink(series, "/number", "number", number) }

func mapLink(series string, view client.MapView, pairs ...string) string {
	ordinal := func(n int64) string { return strings.TrimPrefix(strconv.FormatInt(n, 10), "0") }
	return seriesLink(series, "", append(pairs, "prefix", view.Prefix, "period", view.Period, "from", ordinal(view.From), "to", ordinal(view.To))...)
}

func counterLink(series, prefix, period string) string {
	return mapLink(series, client.MapView{Prefix: prefix, Period: period})
}

// placeLink leads to the map around one number.
func placeLink(series, prefix, period string, ordinal int64) string {
	return mapLink(series, blockAround(client.MapView{Prefix: prefix, Period: period}, ordinal, 100))
}

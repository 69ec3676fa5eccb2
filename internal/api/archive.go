package api

import (
	"context"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
)

func (h *Handler) addArchiveRoute() {
	addSeriesAction(h, route{
		path: "/archive", id: "archive-series", scope: access.Admin, summary: "Move old final documents to the archive",
	}, func(ctx context.Context, seriesName string, body client.ArchiveRequest) (*reply[client.Archived], error) {
		result, err := h.Archive.Archive(ctx, seriesName, body.Before)
		left := converted(result.Left, func(d *document.Document) client.LeftBehind {
			return client.LeftBehind{Key: d.Key, Number: d.Number, Status: client.Status(d.Status), Reason: whyLeft(d)}
		})
		return &reply[client.Archived]{client.Archived{Documents: result.Documents, Segments: result.Segments, Left: left, LeftCount: result.LeftCount}}, err
	})
}

func whyLeft(d *document.Document) string {
	switch {
	case d.Damage != "":
		return d.Damage
	case d.Status.Live():
		return "it is not final"
	case d.Notice() != "" || d.Unacknowledged:
		return "nobody has acknowledged it yet"
	case d.Delivery.Stage != "" && !d.Delivery.Final:
		return "its delivery is still tracked"
	}
	return "it has changed meanwhile, or one of its rows cannot be read"
}

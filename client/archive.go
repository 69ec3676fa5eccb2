package client

import (
	"context"
	"net/http"
)

// ArchiveRequest asks for a series' old documents to be archived.
type ArchiveRequest struct {
	Before string `json:"before" doc:"Final documents with an earlier date are archived. No document can take an earlier date afterwards."`
}

// Archived is the result.
type Archived struct {
	Documents int          `json:"documents" doc:"The number of documents that this request has archived."`
	Segments  int          `json:"segments"`
	Left      []LeftBehind `json:"left" doc:"The first 100 of the old documents that stay in the database."`
	LeftCount int          `json:"left_count"`
}

// LeftBehind is an old document that cannot be archived yet.
type LeftBehind struct {
	Key    string `json:"key"`
	Number string `json:"number,omitempty"`
	Status Status `json:"status"`
	Reason string `json:"reason"`
}

// Archive moves the final documents dated before a day to the archive, and returns when that is done. It is safe to repeat.
func (c *Client) Archive(ctx context.Context, series, before string) (*Archived, error) {
	return call[Archived](ctx, c, request{http.MethodPost, seriesPath(series) + "/archive", nil, ArchiveRequest{before}})
}

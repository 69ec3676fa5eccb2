package client

import (
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
)

// ExportRequest selects one of a series' exports.
type ExportRequest struct {
	// Of is "register", "documents" or "bundle".
	Of string
	// Format is "jsonl", "csv" or "xlsx", and Dialect, for CSV, "plain", "excel" or "excel-semicolon". A bundle has neither.
	Format, Dialect string
	// From and To are issue dates. Either may be empty.
	From, To string
}

// OpenExport returns the name that the server gives the file, and its content, which the caller closes.
func (c *Client) OpenExport(ctx context.Context, series string, wanted ExportRequest) (name string, content io.ReadCloser, err error) {
	path := seriesPath(series) + "/export"
	if wanted.Of != "register" {
		path += "/" + segment(wanted.Of)
	}
	query := url.Values{"format": {wanted.Format}, "dialect": {wanted.Dialect}, "from": {wanted.From}, "to": {wanted.To}}
	response, err := c.send(ctx, request{http.MethodGet, path, query, nil})
	if err != nil {
		return "", nil, err
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition")) // without one, the name is empty
	return parameters["filename"], response.Body, nil
}

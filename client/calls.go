package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

func (s Submission) encode() ([]byte, error) {
	if err := requireUTF8("key", s.Key); err != nil {
		return nil, err
	}
	payload := s.Payload
	s.Payload = nil
	return withPayload(s, payload)
}

// Submit stores a document durably, and reports whether it is new. If wait is not 0, it answers once the document
// is no longer queued, sending, uncertain or revoking, or when that time is up.
func (c *Client) Submit(ctx context.Context, series string, submission Submission, wait time.Duration) (document *Document, created bool, err error) {
	body, err := submission.encode()
	if err != nil {
		return nil, false, err
	}
	document, status, err := callForStatus[Document](ctx, c, request{http.MethodPost, seriesPath(series) + "/documents", waiting(wait), body})
	return document, status == http.StatusAccepted, err
}

// SubmitBatch queues submissions in order. One that is refused has an Error in its result, and stops no other.
func (c *Client) SubmitBatch(ctx context.Context, series string, submissions []Submission) ([]Result, error) {
	return c.batch(ctx, series, submissions, nil)
}

// DryRun answers as SubmitBatch would now, and stores nothing.
func (c *Client) DryRun(ctx context.Context, series string, submissions []Submission) ([]Result, error) {
	return c.batch(ctx, series, submissions, url.Values{"dry_run": {"true"}})
}

func (c *Client) batch(ctx context.Context, series string, submissions []Submission, query url.Values) ([]Result, error) {
	body := []byte(`{"documents":[`)
	for i, submission := range submissions {
		encoded, err := submission.encode()
		if err != nil {
			return nil, fmt.Errorf("submission %d: %w", i, err)
		}
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, encoded...)
	}
	batch, err := call[BatchResult](ctx, c, request{http.MethodPost, seriesPath(series) + "/batches", query, append(body, "]}"...)})
	if err != nil {
		return nil, err
	}
	return batch.Results, nil
}

// Get returns a document, waiting as Submit does.
func (c *Client) Get(ctx context.Context, series, key string, wait time.Duration) (*Document, error) {
	return call[Document](ctx, c, request{http.MethodGet, documentPath(series, key), waiting(wait), nil})
}

// GetMany returns the documents with the keys, in that order and without unknown ones. It waits for all of them.
func (c *Client) GetMany(ctx context.Context, series string, keys []string, wait time.Duration) ([]Document, error) {
	page, err := call[DocumentPage](ctx, c, request{http.MethodPost, seriesPath(series) + "/lookups", waiting(wait), Keys{keys}})
	if err != nil {
		return nil, err
	}
	return page.Documents, nil
}

// ListOptions filter and order a list of documents.
type ListOptions struct {
	Page
	Status Status
	Number string
	// ByNumber lists the numbered documents in order of number, instead of all in order of arrival.
	ByNumber bool
	// Undelivered lists those whose failed delivery awaits a person.
	Undelivered bool
	// Newest lists the latest arrival first. It does not go with ByNumber.
	Newest bool
	// From and To keep to the numbered documents with an issue date from one day to another. Either may be empty.
	From, To string
	// Kind, Type and Delivery keep to the documents with that kind, type and delivery stage. With these or dates, a page that
	// is not the last may be short, or empty.
	Kind, Type, Delivery string
}

// List returns a page of documents.
func (c *Client) List(ctx context.Context, series string, options ListOptions) (*DocumentPage, error) {
	query := options.values()
	query.Set("status", string(options.Status))
	query.Set("number", options.Number)
	if options.Undelivered {
		query.Set("undelivered", "true")
	}
	for name, value := range map[string]string{"from": options.From, "to": options.To, "kind": options.Kind, "type": options.Type, "delivery": options.Delivery} {
		query.Set(name, value)
	}
	if options.Newest {
		query.Set("order", "newest")
	}
	if options.ByNumber {
		query.Set("order", "number")
	}
	return call[DocumentPage](ctx, c, request{http.MethodGet, seriesPath(series) + "/documents", query, nil})
}

// Search returns a page of the documents whose payload has a text, or a number written so, at a searchable field.
func (c *Client) Search(ctx context.Context, series, field, equals string, page Page) (*DocumentPage, error) {
	return call[DocumentPage](ctx, c, request{http.MethodPost, seriesPath(series) + "/search", page.values(), map[string]string{"field": field, "equals": equals}})
}

// Payload returns a document's current payload, as it was given.
func (c *Client) Payload(ctx context.Context, series, key string) (json.RawMessage, error) {
	payload, err := call[json.RawMessage](ctx, c, request{http.MethodGet, documentPath(series, key) + "/payload", nil, nil})
	if err != nil {
		return nil, err
	}
	return *payload, nil
}

// History returns every attempt at a document, and every action on it.
func (c *Client) History(ctx context.Context, series, key string) (*History, error) {
	return call[History](ctx, c, request{http.MethodGet, documentPath(series, key) + "/history", nil, nil})
}

func (c *Client) act(ctx context.Context, series, key, action string, body any) (*Document, error) {
	return call[Document](ctx, c, request{http.MethodPost, documentPath(series, key) + "/" + action, nil, body})
}

// Act carries out one of a document's Actions, other than amend.
func (c *Client) Act(ctx context.Context, series, key, name string, action Action) (*Document, error) {
	return c.act(ctx, series, key, segment(name), action)
}

// Cancel withdraws a document that has no number yet. While its series awaits a reconcile, the cancel of a token with the
// scope operate is kept for later, and the document comes back unchanged.
func (c *Client) Cancel(ctx context.Context, series, key string, cancellation Cancellation) (*Document, error) {
	return c.act(ctx, series, key, "cancel", cancellation)
}

// Amend gives new content to a document that is queued, cancelled, failed, or held as rejected or exhausted.
func (c *Client) Amend(ctx context.Context, series, key string, amendment Amendment) (*Document, error) {
	payload := amendment.Payload
	amendment.Payload = nil
	body, err := withPayload(amendment, payload)
	if err != nil {
		return nil, err
	}
	return c.act(ctx, series, key, "amend", body)
}

// Retry sends a held document again.
func (c *Client) Retry(ctx context.Context, series, key, reason string) (*Document, error) {
	return c.act(ctx, series, key, "retry", Reason{reason})
}

// Void gives up a held document and its number.
func (c *Client) Void(ctx context.Context, series, key string, voiding Voiding) (*Document, error) {
	return c.act(ctx, series, key, "void", voiding)
}

// Release frees a held document's number for another document.
func (c *Client) Release(ctx context.Context, series, key, reason string) (*Document, error) {
	return c.act(ctx, series, key, "release", Reason{reason})
}

// Confirm attests that the target has accepted a document that is held as undecidable or exhausted.
func (c *Client) Confirm(ctx context.Context, series, key, reason string) (*Document, error) {
	return c.act(ctx, series, key, "confirm", Reason{reason})
}

// Revoke withdraws an issued document, at the target too.
func (c *Client) Revoke(ctx context.Context, series, key, reason string) (*Document, error) {
	return c.act(ctx, series, key, "revoke", Reason{reason})
}

// Erase removes a final document's payloads, its search entries and the target's messages about it.
func (c *Client) Erase(ctx context.Context, series, key, reason string) (*Document, error) {
	return c.act(ctx, series, key, "erase", Reason{reason})
}

// RetryAll retries every held document of a series that can be.
func (c *Client) RetryAll(ctx context.Context, series, reason string) (*RetryResult, error) {
	return call[RetryResult](ctx, c, request{http.MethodPost, seriesPath(series) + "/retry", nil, Reason{reason}})
}

// VoidNumber gives up a released number that no document has taken.
func (c *Client) VoidNumber(ctx context.Context, series, number, reason string) (*Number, error) {
	return call[Number](ctx, c, request{http.MethodPost, seriesPath(series) + "/void", nil, NumberVoiding{number, reason}})
}

// Number says what became of any number that the series could print.
func (c *Client) Number(ctx context.Context, series, number string) (*Number, error) {
	return call[Number](ctx, c, request{http.MethodGet, seriesPath(series) + "/numbers/" + segment(number), nil, nil})
}

// PutSeries creates a series or replaces its settings.
func (c *Client) PutSeries(ctx context.Context, series string, settings Settings) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPut, seriesPath(series), nil, settings})
}

// Series returns one series.
func (c *Client) Series(ctx context.Context, series string) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodGet, seriesPath(series), nil, nil})
}

// ListSeries returns a page of series.
func (c *Client) ListSeries(ctx context.Context, page Page) (*SeriesPage, error) {
	return call[SeriesPage](ctx, c, request{http.MethodGet, "/v1/series", page.values(), nil})
}

// Pause stops a series from numbering and sending. It still takes documents.
func (c *Client) Pause(ctx context.Context, series, reason string) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPost, seriesPath(series) + "/pause", nil, Reason{reason}})
}

// Resume ends a pause, or a halt for exhaustion.
func (c *Client) Resume(ctx context.Context, series string) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPost, seriesPath(series) + "/resume", nil, nil})
}

// Reconcile starts to compare a series with its target. Series shows the progress.
func (c *Client) Reconcile(ctx context.Context, series string, guidance ReconcileRequest) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPost, seriesPath(series) + "/reconcile", nil, guidance})
}

// Register returns a page of a series' register.
func (c *Client) Register(ctx context.Context, series string, page Page) (*EntryPage, error) {
	return call[EntryPage](ctx, c, request{http.MethodGet, seriesPath(series) + "/register", page.values(), nil})
}

// AuditOptions widen an audit.
type AuditOptions struct {
	// Remote compares the register with the target too, at two lookups for each document.
	Remote bool
	// Payloads opens every payload too, and compares it with its hash.
	Payloads bool
	// Head is an earlier head hash that the chain must still contain.
	Head string
}

// Audit accounts for every number of a series.
func (c *Client) Audit(ctx context.Context, series string, options AuditOptions) (*Audit, error) {
	query := url.Values{"remote": {strconv.FormatBool(options.Remote)}, "head": {options.Head}}
	if options.Payloads { // an older server refuses the parameter
		query.Set("payloads", "true")
	}
	return call[Audit](ctx, c, request{http.MethodGet, seriesPath(series) + "/audit", query, nil})
}

// Export writes a series' register to out, as "jsonl", "csv" or "xlsx".
func (c *Client) Export(ctx context.Context, series, format string, out io.Writer) error {
	return c.download(ctx, request{http.MethodGet, seriesPath(series) + "/export", url.Values{"format": {format}}, nil}, out)
}

// ExportDocuments writes the numbered documents with buyer and totals, as Export does. from and to are issue dates,
// and may be empty.
func (c *Client) ExportDocuments(ctx context.Context, series, format, from, to string, out io.Writer) error {
	return c.download(ctx, request{http.MethodGet, seriesPath(series) + "/export/documents", url.Values{"format": {format}, "from": {from}, "to": {to}}, nil}, out)
}

// SettingChanges returns a page of the history of a series' settings.
func (c *Client) SettingChanges(ctx context.Context, series string, page Page) (*SettingChangePage, error) {
	return call[SettingChangePage](ctx, c, request{http.MethodGet, seriesPath(series) + "/history", page.values(), nil})
}

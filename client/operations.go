package client

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// DeadLetter is a message from a queue that could not be carried out.
type DeadLetter struct {
	ID         int64     `json:"id"`
	Series     *string   `json:"series"`
	Key        *string   `json:"key"`
	Code       string    `json:"code" doc:"The error code that the same request would get over HTTP."`
	Cause      string    `json:"cause"`
	Queue      string    `json:"queue"`
	MessageID  *string   `json:"message_id"`
	Bytes      int       `json:"bytes"`
	ReceivedAt time.Time `json:"received_at"`
}

// DeadLetterPage is a page of dead letters, oldest first.
type DeadLetterPage struct {
	DeadLetters []DeadLetter `json:"dead_letters"`
	Next        *string      `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

func letterPath(id int64) string { return "/v1/dead-letters/" + strconv.FormatInt(id, 10) }

// DeadLetters returns a page of them.
func (c *Client) DeadLetters(ctx context.Context, page Page) (*DeadLetterPage, error) {
	return call[DeadLetterPage](ctx, c, request{http.MethodGet, "/v1/dead-letters", page.values(), nil})
}

// KeptLetters returns a page of the cancels and revocations that wait to be carried out. They can be dropped too.
func (c *Client) KeptLetters(ctx context.Context, page Page) (*DeadLetterPage, error) {
	query := page.values()
	query.Set("kept", "true")
	return call[DeadLetterPage](ctx, c, request{http.MethodGet, "/v1/dead-letters", query, nil})
}

// DeadLetterMessage returns the message as it arrived.
func (c *Client) DeadLetterMessage(ctx context.Context, id int64) ([]byte, error) {
	return c.bytes(ctx, request{http.MethodGet, letterPath(id) + "/message", nil, nil})
}

// ReplayDeadLetter carries one out and drops it. If it is refused again, it stays.
func (c *Client) ReplayDeadLetter(ctx context.Context, id int64) (*DeadLetter, error) {
	return call[DeadLetter](ctx, c, request{http.MethodPost, letterPath(id) + "/replay", nil, nil})
}

// DropDeadLetter deletes one.
func (c *Client) DropDeadLetter(ctx context.Context, id int64) (*DeadLetter, error) {
	return call[DeadLetter](ctx, c, request{http.MethodDelete, letterPath(id), nil, nil})
}

// Sink is where events go, and how far behind it is.
type Sink struct {
	Name       string        `json:"name"`
	Pending    int64         `json:"pending" doc:"Events that are not delivered yet."`
	LagSeconds float64       `json:"lag_seconds" doc:"The age of the oldest undelivered event."`
	Served     bool          `json:"served" doc:"Whether a running node delivers to it."`
	Error      *string       `json:"error" doc:"Why its last delivery failed."`
	Settings   *SinkSettings `json:"settings,omitempty" doc:"Without the secret, and without the query of the webhook's address. Not in the overview."`
	InFile     bool          `json:"in_file,omitempty"`
	Warning    string        `json:"warning,omitempty" doc:"Why its secret should be replaced. Not in the overview."`
}

// SinkList is every sink, or a page of them.
type SinkList struct {
	Sinks []Sink  `json:"sinks"`
	Next  *string `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// Sinks returns them all.
func (c *Client) Sinks(ctx context.Context) (*SinkList, error) {
	return call[SinkList](ctx, c, request{http.MethodGet, "/v1/sinks", nil, nil})
}

// DropSink forgets a sink that is in no running node's file, with its undelivered events, and returns the rest.
func (c *Client) DropSink(ctx context.Context, name string) (*SinkList, error) {
	return call[SinkList](ctx, c, request{http.MethodDelete, "/v1/sinks/" + segment(name), nil, nil})
}

// Target is a target's condition on the node that answers.
type Target struct {
	Name        string  `json:"name"`
	Breaker     string  `json:"breaker" enum:"closed,half-open,open"`
	Cause       *string `json:"cause" doc:"Why the circuit breaker is not closed."`
	InFlight    int     `json:"in_flight"`
	Concurrency int     `json:"concurrency"`
}

// Overview tells whether all is well, within a token's series.
type Overview struct {
	Now         time.Time `json:"now" doc:"The database's clock."`
	Series      []Series  `json:"series"`
	Targets     []Target  `json:"targets"`
	Sinks       []Sink    `json:"sinks" doc:"Empty for a token that is limited to some series."`
	DeadLetters int64     `json:"dead_letters"`
	Next        *string   `json:"next" doc:"Pass it as after to get the next page of series. Null on the last page."`
}

// Overview returns one snapshot.
func (c *Client) Overview(ctx context.Context) (*Overview, error) {
	return call[Overview](ctx, c, request{http.MethodGet, "/v1/overview", nil, nil})
}

// OverviewPage is Overview with a page of the series, and their targets. Without a limit it has them all.
func (c *Client) OverviewPage(ctx context.Context, page Page) (*Overview, error) {
	return call[Overview](ctx, c, request{http.MethodGet, "/v1/overview", page.values(), nil})
}

// SeriesSearch asks in which series something is.
type SeriesSearch struct {
	Text  string `json:"text" required:"false" doc:"A key or a full document number. If field is set, the value to search for."`
	Field string `json:"field,omitempty" doc:"A searchable field. It needs the scope payloads."`
}

// SeriesMatches is a page of the series that a search has found.
type SeriesMatches struct {
	Series []string `json:"series" doc:"If no document has the key or the number: the series whose format matches the number."`
	Fields []string `json:"fields" doc:"The fields that the token can search by, in any series."`
	Next   *string  `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// SearchSeries looks through all the series that the token sees.
func (c *Client) SearchSeries(ctx context.Context, search SeriesSearch, page Page) (*SeriesMatches, error) {
	return call[SeriesMatches](ctx, c, request{http.MethodPost, "/v1/search", page.values(), search})
}

// Finding is the result of one question to a target.
type Finding struct {
	Check   string `json:"check"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Skipped bool   `json:"skipped" doc:"The target does not support this step. The check does not fail because of it."`
}

// TargetCheck is the result of CheckTarget.
type TargetCheck struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// CheckTarget tries a series' credentials, prefixes and lookups at its target. It sends no document.
func (c *Client) CheckTarget(ctx context.Context, series string) (*TargetCheck, error) {
	return call[TargetCheck](ctx, c, request{http.MethodPost, seriesPath(series) + "/check", nil, nil})
}

// FormerDocument is one that a former system issued.
type FormerDocument struct {
	Key       string `json:"key"`
	Number    string `json:"number"`
	UUID      string `json:"uuid,omitempty"`
	IssueDate string `json:"issue_date" format:"date"`
}

// Import is a former system's documents. Send them in order of number, or a hole is recorded and then filled.
type Import struct {
	Documents []FormerDocument `json:"documents" maxItems:"1000"`
}

// Hole is a run of numbers that no imported document has. They are recorded as external, and never given out.
type Hole struct {
	First string `json:"first"`
	Last  string `json:"last"`
	Count int64  `json:"count"`
}

// ImportResult has one result for each document, in order: 201 new, 200 imported before, 409 a duplicate, 422 invalid.
type ImportResult struct {
	Results []Result `json:"results"`
	Holes   []Hole   `json:"holes"`
	Notes   []string `json:"notes"`
}

// Import records a former system's documents as issued, so that their keys are never issued again.
func (c *Client) Import(ctx context.Context, series string, documents []FormerDocument) (*ImportResult, error) {
	for _, d := range documents {
		if err := requireUTF8("key", d.Key); err != nil {
			return nil, err
		}
	}
	return call[ImportResult](ctx, c, request{http.MethodPost, seriesPath(series) + "/imports", nil, Import{documents}})
}

package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// TargetSettings say how to reach a target; see docs/settings.md. Durations are written as in 10s. A secret that is left
// out stays as it is stored, unless the host changes.
type TargetSettings struct {
	Kind    string            `json:"kind,omitempty" doc:"http, mapped, nilvera or izibiz."`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitzero" doc:"A secret, for http and mapped."`
	TLS     *TargetTLS        `json:"tls,omitempty" doc:"A secret."`

	// These are for the kind mapped; docs/mapped.md describes each.
	Secrets        map[string]string `json:"secrets,omitzero" doc:"A secret, for mapped."`
	Basic          map[string]any    `json:"basic,omitzero" doc:"A secret, for mapped. {} removes it."`
	OAuth2         map[string]any    `json:"oauth2,omitzero" doc:"A secret, for mapped. {} removes it."`
	Login          map[string]any    `json:"login,omitzero"`
	Send           map[string]any    `json:"send,omitzero"`
	Lookup         map[string]any    `json:"lookup,omitzero"`
	LookupByNumber map[string]any    `json:"lookup_by_number,omitzero"`
	Revoke         map[string]any    `json:"revoke,omitzero"`

	APIKey       string `json:"api_key,omitempty" doc:"A secret, for nilvera."`
	TemplateUUID string `json:"template_uuid,omitempty"`

	Username    string `json:"username,omitempty"`
	Password    string `json:"password,omitempty" doc:"A secret, for izibiz."`
	SenderAlias string `json:"sender_alias,omitempty"`
	XSLTName    string `json:"xslt_name,omitempty"`
	AuthURL     string `json:"auth_url,omitempty"`
	EInvoiceURL string `json:"efatura_url,omitempty"`
	EArchiveURL string `json:"earsiv_url,omitempty"`
	DespatchURL string `json:"irsaliye_url,omitempty"`

	Timeout     string      `json:"timeout,omitempty" example:"10s"`
	Concurrency int         `json:"concurrency,omitempty"`
	Rate        float64     `json:"rate,omitempty"`
	Retry       RetryPolicy `json:"retry,omitzero"`
	Poll        string      `json:"poll,omitempty"`
	Settle      string      `json:"settle,omitempty"`
}

// TargetTLS is a client certificate with its key, and the authorities to trust in place of the system's. Each is PEM.
type TargetTLS struct {
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
	CA   string `json:"ca,omitempty"`
}

// RetryPolicy bounds the waits between a target's calls, and how often one document may fail.
type RetryPolicy struct {
	Min      string `json:"min,omitempty"`
	Max      string `json:"max,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
}

// TargetDefinition is a target's settings, without its secret.
type TargetDefinition struct {
	Name string `json:"name"`
	TargetSettings
	InFile  bool     `json:"in_file" doc:"It is in the file of the node that answers. Only the host of its URL is shown then."`
	Secrets []string `json:"secrets" doc:"The settings that are set, and not shown."`
	Error   string   `json:"error,omitempty" doc:"Why its stored settings cannot be used."`
}

// TargetPage is a page of targets.
type TargetPage struct {
	Targets []TargetDefinition `json:"targets"`
	Next    *string            `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// NamePage selects part of a list that is in order of name.
type NamePage struct {
	Page
	// Prefix keeps to the names that start with it.
	Prefix string
}

func (p NamePage) values() url.Values {
	query := p.Page.values()
	if p.Prefix != "" {
		query.Set("prefix", p.Prefix)
	}
	return query
}

func targetPath(name string) string { return "/v1/targets/" + segment(name) }

// PutTarget makes a target, or replaces its settings. Where series have given numbers at it, another address or account
// needs sameSystem, which attests that it has the same documents.
func (c *Client) PutTarget(ctx context.Context, name string, settings TargetSettings, sameSystem bool) (*TargetDefinition, error) {
	query := url.Values{}
	if sameSystem {
		query.Set("same_system", "true")
	}
	return call[TargetDefinition](ctx, c, request{http.MethodPut, targetPath(name), query, settings})
}

// Target returns one.
func (c *Client) Target(ctx context.Context, name string) (*TargetDefinition, error) {
	return call[TargetDefinition](ctx, c, request{http.MethodGet, targetPath(name), nil, nil})
}

// Targets returns a page of them.
func (c *Client) Targets(ctx context.Context, page NamePage) (*TargetPage, error) {
	return call[TargetPage](ctx, c, request{http.MethodGet, "/v1/targets", page.values(), nil})
}

// DeleteTarget removes one that no series needs. For a series' former target, that says that it is gone for good.
func (c *Client) DeleteTarget(ctx context.Context, name string) error {
	return c.download(ctx, request{http.MethodDelete, targetPath(name), nil, nil}, io.Discard)
}

// SinkSettings say where events go; see docs/events.md. A secret that is left out stays as it is stored, unless the host changes.
type SinkSettings struct {
	Webhook  string   `json:"webhook,omitempty"`
	Secret   string   `json:"secret,omitempty"`
	Exchange string   `json:"exchange,omitempty"`
	Types    []string `json:"types,omitempty"`
	Series   []string `json:"series,omitempty" doc:"An entry may end in *. By default, all series that the token can access."`
	Payload  bool     `json:"payload,omitempty"`
}

// StoredSink is the answer to PutSink.
type StoredSink struct {
	Sink
	Warnings []string `json:"warnings"`
}

// PutSink makes a sink, or replaces its settings.
func (c *Client) PutSink(ctx context.Context, name string, settings SinkSettings) (*StoredSink, error) {
	return call[StoredSink](ctx, c, request{http.MethodPut, "/v1/sinks/" + segment(name), nil, settings})
}

// Sink returns one.
func (c *Client) Sink(ctx context.Context, name string) (*Sink, error) {
	return call[Sink](ctx, c, request{http.MethodGet, "/v1/sinks/" + segment(name), nil, nil})
}

// SinksByName returns a page of them. Without a limit it has all.
func (c *Client) SinksByName(ctx context.Context, page NamePage) (*SinkList, error) {
	return call[SinkList](ctx, c, request{http.MethodGet, "/v1/sinks", page.values(), nil})
}

// SeriesByName is ListSeries with a filter.
func (c *Client) SeriesByName(ctx context.Context, page NamePage) (*SeriesPage, error) {
	return call[SeriesPage](ctx, c, request{http.MethodGet, "/v1/series", page.values(), nil})
}

// Move asks for a series' new documents to go to another target.
type Move struct {
	Target string `json:"target" doc:"Give the current target to cancel a move that is waiting."`
	Reason string `json:"reason" doc:"The register keeps it permanently."`
}

// Move returns the series, whose MovingTo is set while the move waits for open numbers.
func (c *Client) Move(ctx context.Context, series string, move Move) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPost, seriesPath(series) + "/move", nil, move})
}

// CloseSeries has a series refuse new keys for good.
func (c *Client) CloseSeries(ctx context.Context, series, reason string) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPost, seriesPath(series) + "/close", nil, Reason{reason}})
}

// Erasure is the result of EraseSeries.
type Erasure struct {
	Erased     int `json:"erased" doc:"Documents that this request has erased."`
	Unfinished int `json:"unfinished" doc:"Documents that are not final, and so keep their payloads."`
}

// EraseSeries erases every final document of a closed series, and deletes its dead letters. It is safe to repeat.
func (c *Client) EraseSeries(ctx context.Context, series, reason string) (*Erasure, error) {
	return call[Erasure](ctx, c, request{http.MethodPost, seriesPath(series) + "/erase", nil, Reason{reason}})
}

// DeleteSeries removes one that has never had a document.
func (c *Client) DeleteSeries(ctx context.Context, series string) error {
	return c.download(ctx, request{http.MethodDelete, seriesPath(series), nil, nil}, io.Discard)
}

// ExportBundle writes a zip with a series' register and its documents in the clear. from and to are issue dates, and may be empty.
func (c *Client) ExportBundle(ctx context.Context, series, from, to string, out io.Writer) error {
	query := url.Values{}
	for name, date := range map[string]string{"from": from, "to": to} {
		if date != "" {
			query.Set(name, date)
		}
	}
	return c.download(ctx, request{http.MethodGet, seriesPath(series) + "/export/bundle", query, nil}, out)
}

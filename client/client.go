// Package client is the Go client of a gapless server, and the types that travel between them. It depends on the
// standard library alone.
//
// A refusal is a *Problem. After any other error, or a Problem with a status of 500 or more, the request may or may not
// have been carried out; repeating a submission or a cancel is always safe.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Client is safe for concurrent use.
type Client struct {
	// HTTPClient may be replaced before the first call.
	HTTPClient *http.Client

	baseURL, token string
}

// New returns a client of the server at baseURL, such as http://127.0.0.1:8420.
func New(baseURL, token string) *Client {
	return &Client{HTTPClient: http.DefaultClient, baseURL: strings.TrimRight(baseURL, "/"), token: token}
}

// The codes of a Problem. Later releases may add others.
const (
	CodeUnreadable      = "unreadable"
	CodeUnauthorized    = "unauthorized"
	CodeForbidden       = "forbidden"
	CodeTooSlow         = "too_slow"
	CodeErased          = "erased"
	CodeTaken           = "taken"
	CodeNotFound        = "not_found"
	CodeWrongMethod     = "wrong_method"
	CodeKeyTaken        = "key_taken"
	CodeAlreadyNumbered = "already_numbered"
	CodeWrongStatus     = "wrong_status"
	CodeNotClear        = "not_clear"
	CodeNumberUsed      = "number_used"
	CodeStale           = "stale"
	CodeHalted          = "halted"
	CodeClosed          = "closed"
	CodeInUse           = "in_use"
	CodeInFile          = "in_file"
	CodeQueueFull       = "queue_full"
	CodeRateLimited     = "rate_limited"
	CodeTooLarge        = "too_large"
	CodeInvalid         = "invalid"
	CodeOverloaded      = "overloaded"
	CodeUnavailable     = "unavailable"
	CodeInternal        = "internal"
)

// Problem is an RFC 9457 problem.
type Problem struct {
	Title    string    `json:"title"`
	Status   int       `json:"status"`
	Code     string    `json:"code" doc:"Stable, unlike detail."`
	Detail   string    `json:"detail"`
	Document *Document `json:"document,omitempty" doc:"With key_taken, the document that has the key. With stale, the document as it is now."`
	Outcome  string    `json:"outcome,omitempty" doc:"Present when the code is taken; its value is then also taken."`
}

func (p *Problem) Error() string { return p.Detail }

// Temporary reports whether the same request may succeed later.
func (p *Problem) Temporary() bool {
	return p.Status == http.StatusTooManyRequests || p.Status > http.StatusNotImplemented
}

// Page selects part of a list. The zero value is the first page, of the server's default size.
type Page struct {
	Limit int
	// After is the Next of the page before.
	After string
}

func (p Page) values() url.Values {
	values := url.Values{"after": {p.After}}
	if p.Limit != 0 {
		values.Set("limit", strconv.Itoa(p.Limit))
	}
	return values
}

func waiting(wait time.Duration) url.Values {
	if wait == 0 {
		return nil
	}
	return url.Values{"wait": {wait.String()}}
}

type request struct {
	method, path string
	query        url.Values
	// body is sent as it is if it is a []byte, and as JSON otherwise.
	body any
}

func seriesPath(series string) string { return "/v1/series/" + segment(series) }

func documentPath(series, key string) string {
	return seriesPath(series) + "/documents/" + segment(key)
}

// segment escapes dots too, so that "." and ".." stay names.
func segment(text string) string {
	if strings.Trim(text, ".") == "" {
		return strings.ReplaceAll(text, ".", "%2E")
	}
	return url.PathEscape(text)
}

// call decodes the answer into a new T.
func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	result, _, err := callForStatus[T](ctx, c, r)
	return result, err
}

func callForStatus[T any](ctx context.Context, c *Client, r request) (*T, int, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	var result T
	body, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(body, &result)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("reading the answer to %s %s: %w", r.method, r.path, err)
	}
	return &result, response.StatusCode, nil
}

// bytes returns an answer that is not JSON.
func (c *Client) bytes(ctx context.Context, r request) ([]byte, error) {
	var body bytes.Buffer
	err := c.download(ctx, r, &body)
	return body.Bytes(), err
}

func (c *Client) download(ctx context.Context, r request, out io.Writer) error {
	response, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(out, response.Body); err != nil {
		return fmt.Errorf("the answer is incomplete: %w", err)
	}
	return nil
}

// requireUTF8 keeps encoding/json from replacing bad bytes, and so making two names one.
func requireUTF8(what, text string) error {
	if !utf8.ValidString(text) {
		return errors.New("the " + what + " is not UTF-8")
	}
	return nil
}

// send returns a successful response, whose body the caller closes.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	body, raw := r.body.([]byte)
	if !raw && r.body != nil {
		var err error
		if body, err = marshal(r.body); err != nil {
			return nil, err
		}
	}
	for name, values := range r.query {
		if values[0] == "" {
			delete(r.query, name)
		}
	}
	address := strings.TrimSuffix(c.baseURL+r.path+"?"+r.query.Encode(), "?")
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	outgoing.Header.Set("Content-Type", "application/json")
	response, err := c.HTTPClient.Do(outgoing)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	var problem Problem
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Code == "" {
		problem = Problem{Title: http.StatusText(response.StatusCode), Detail: "the server answered " + response.Status}
	}
	problem.Status = response.StatusCode
	return nil, &problem
}

func marshal(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

// withPayload encodes an object and adds a payload to it byte for byte, which encoding/json would respace.
func withPayload(object any, payload json.RawMessage) ([]byte, error) {
	encoded, err := marshal(object)
	if err != nil || len(payload) == 0 {
		return encoded, err
	}
	if !json.Valid(payload) {
		return nil, errors.New("the payload is not valid JSON")
	}
	if encoded = encoded[:len(encoded)-1]; len(encoded) > 1 {
		encoded = append(encoded, ',')
	}
	return append(append(append(encoded, `"payload":`...), payload...), '}'), nil
}

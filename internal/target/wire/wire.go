// Package wire makes the HTTP calls of every target: once, without redirects, and telling "never sent" from "unknown".
package wire

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"github.com/gapless/gapless/internal/target"
)

const (
	maxHeaderBytes = 256 << 10
	maxReasonBytes = 2000
	maxRetryAfter  = 24 * time.Hour
)

// Client is safe for concurrent use.
type Client struct {
	http *http.Client
	// room is for the bytes of the large replies that are being read.
	room *semaphore.Weighted
}

// NewClient returns a client that keeps up to concurrency connections open.
func NewClient(concurrency int) Client {
	transport := newTransport(concurrency)
	transport.Proxy = http.ProxyFromEnvironment
	return ClientOver(transport)
}

func newTransport(concurrency int) *http.Transport {
	return &http.Transport{
		MaxIdleConnsPerHost: concurrency,
		// Below common server settings, since a send on a connection that the server is closing is uncertain.
		IdleConnTimeout:        4 * time.Second,
		DisableCompression:     true,
		ForceAttemptHTTP2:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// ClientOver takes a transport that calls httptrace's GotConn before it sends anything.
func ClientOver(transport http.RoundTripper) Client {
	return Client{&http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, semaphore.NewWeighted(replyRoom)}
}

// HTTP is for a library that makes calls of its own, which are then bound by the same rules.
func (c Client) HTTP() *http.Client { return c.http }

// Close drops idle connections.
func (c Client) Close() { c.http.CloseIdleConnections() }

// Request is one call. Header is only read.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	Expects     ReplyKind
	target.Trace
}

// Reply starts out as NoAnswer, or NotTaken if no connection was made. Its Status is 0 unless it was read whole.
type Reply struct {
	target.Answer
	Status int
	Header http.Header
	Body   []byte
}

// Do makes the call.
func (c Client) Do(ctx context.Context, call Request) Reply {
	// That no connection was ever handed out is the only proof that nothing was sent.
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, call.Method, call.URL, bytes.NewReader(call.Body))
	if err != nil {
		return failed(target.NotTaken, err)
	}
	request.GetBody = nil // with it, net/http may send a POST a second time
	request.Header = withTrace(call.Header, call.Trace)
	response, err := c.http.Do(request)
	if err != nil && !connected.Load() {
		reply := failed(target.NotTaken, err)
		reply.Unreachable = true
		return reply
	} else if err != nil {
		return failed(target.NoAnswer, err)
	}
	defer response.Body.Close()

	result := Reply{Status: response.StatusCode, Header: response.Header}
	result.Outcome, result.Detail = target.NoAnswer, "the target answered "+strconv.Itoa(response.StatusCode)
	result.Body, err = c.readBody(ctx, call, response)
	if err != nil {
		result = failed(target.NoAnswer, err)
	}
	result.RetryAfter = RetryAfter(response.Header)
	return result
}

func withTrace(header http.Header, trace target.Trace) http.Header {
	if trace == (target.Trace{}) {
		return header
	}
	header = header.Clone()
	if trace.CorrelationID != "" {
		header.Set("X-Correlation-Id", trace.CorrelationID)
	}
	if trace.Traceparent != "" {
		header.Set("Traceparent", trace.Traceparent)
	}
	return header
}

func failed(outcome target.Outcome, err error) Reply {
	// The URL may hold a secret.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	detail := "no reply from the target: "
	if outcome == target.NotTaken {
		detail = "no connection to the target: "
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Reply{Answer: target.Answer{Outcome: outcome, Detail: detail + "timed out"}}
	}
	return Reply{Answer: target.Answer{Outcome: outcome, Detail: detail + err.Error()}}
}

// Text cuts a target's own words down to what can be stored.
func Text(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), maxReasonBytes)], ""), "\x00", "")
}

// Limits of a record's details.
const (
	MaxDetails     = 16
	maxDetailBytes = 16 << 10
)

// Details leaves out what cannot be stored. A value is never cut, since half of a code is a wrong one.
func Details(given map[string]string) (kept map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if value := given[name]; value != "" && len(name)+len(value) <= maxDetailBytes && utf8.ValidString(name+value) && len(kept) < MaxDetails {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[name] = value
		}
	}
	return kept
}

// RetryAfter reads that header, in either of its forms.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
		return time.Duration(max(0, min(seconds, int64(maxRetryAfter.Seconds())))) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return max(0, min(time.Until(until), maxRetryAfter))
}

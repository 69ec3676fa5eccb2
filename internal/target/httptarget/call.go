package httptarget

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/target"
)

const (
	maxReplyBytes = 4 << 20
	maxRetryAfter = 24 * time.Hour
)

func newClient(concurrency int) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxIdleConnsPerHost: concurrency,
			// Below common server settings, since a send on a connection that the server is closing is uncertain.
			IdleConnTimeout:    4 * time.Second,
			DisableCompression: true,
			ForceAttemptHTTP2:  true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// reply starts out as NoAnswer, or NotTaken if no connection was made. Its status is 0 unless it was read whole.
type reply struct {
	target.Answer
	status int
	body   []byte
}

func (r reply) as(outcome target.Outcome) target.Answer {
	var explained struct {
		Reason looseText `json:"reason"`
	}
	_ = json.Unmarshal(r.body, &explained) // the reason is optional
	r.Outcome, r.Reason = outcome, string(explained.Reason)
	return r.Answer
}

func (t *Target) call(ctx context.Context, method, path string, body []byte, correlationID string) reply {
	// That no connection was ever handed out is the only proof that nothing was sent.
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, t.base+path, bytes.NewReader(body))
	if err != nil {
		return failed(target.NotTaken, err)
	}
	request.GetBody = nil      // with it, net/http may send a POST a second time
	request.Header = t.headers // which net/http only reads
	if correlationID != "" {
		request.Header = t.headers.Clone()
		request.Header.Set("X-Correlation-Id", correlationID)
	}
	response, err := t.client.Do(request)
	if err != nil && !connected.Load() {
		return failed(target.NotTaken, err)
	} else if err != nil {
		return failed(target.NoAnswer, err)
	}
	defer response.Body.Close()

	result := reply{status: response.StatusCode}
	result.Outcome, result.Detail = target.NoAnswer, "the target answered "+strconv.Itoa(response.StatusCode)
	if result.body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)); err != nil {
		result = failed(target.NoAnswer, err)
	}
	result.RetryAfter = retryAfter(response.Header)
	return result
}

func failed(outcome target.Outcome, err error) reply {
	// The URL may hold a secret.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	detail := "no reply from the target: "
	if outcome == target.NotTaken {
		detail = "no connection to the target: "
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return reply{Answer: target.Answer{Outcome: outcome, Detail: detail + "timed out"}}
	}
	return reply{Answer: target.Answer{Outcome: outcome, Detail: detail + err.Error()}}
}

func retryAfter(header http.Header) time.Duration {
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

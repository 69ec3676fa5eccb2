// Package inprocess connects an HTTP client to a handler in the same process, with no port that anyone else could reach.
package inprocess

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
	"time"
)

// URL is a base address for a Transport's requests. No network resolves it.
const URL = "http://gapless.invalid"

// Transport is an http.RoundTripper that fails as a connection would: an answer that the handler aborts ends with
// io.ErrUnexpectedEOF, and a caller that gives up cancels the handler without waiting for it. Answers stream, so that
// an export is never held in memory.
type Transport struct {
	handler http.Handler
	log     *slog.Logger

	mu       sync.Mutex
	closed   bool
	handlers sync.WaitGroup
	// graceOver is closed when Shutdown has stopped waiting.
	graceOver chan struct{}
}

// NewTransport logs the handler's panics to log.
func NewTransport(handler http.Handler, log *slog.Logger) *Transport {
	return &Transport{handler: handler, log: log, graceOver: make(chan struct{})}
}

// RoundTrip returns once the handler has begun its answer.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Context().Err() != nil {
		closeBody(r)
		return nil, context.Cause(r.Context())
	}
	body, pipe := io.Pipe()
	w := &responseWriter{pipe: pipe, header: http.Header{}, started: make(chan struct{})}
	// As over a network, the handler never sees the caller's deadline, only that the caller has gone.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	if err := t.start(w, incomingRequest(ctx, r), cancel); err != nil {
		cancel()
		closeBody(r)
		return nil, err
	}
	go func() {
		select {
		case <-ctx.Done():
		case <-r.Context().Done():
			w.end(context.Cause(r.Context()))
		case <-t.graceOver:
			w.end(io.ErrUnexpectedEOF)
		}
		cancel()
	}()
	<-w.started
	if w.err != nil {
		return nil, w.err
	}
	return &http.Response{
		StatusCode: w.status, Status: strconv.Itoa(w.status) + " " + http.StatusText(w.status), Header: w.sent,
		Body: responseBody{body, cancel}, ContentLength: -1, Request: r,
	}, nil
}

func incomingRequest(ctx context.Context, r *http.Request) *http.Request {
	incoming := r.Clone(ctx)
	incoming.Header.Set("Content-Length", strconv.FormatInt(r.ContentLength, 10)) // the API books memory by it
	if incoming.Body == nil {
		incoming.Body = http.NoBody
	}
	return incoming
}

func closeBody(r *http.Request) {
	if r.Body != nil {
		_ = r.Body.Close()
	}
}

// start runs the handler in the background, and then calls done.
func (t *Transport) start(w *responseWriter, r *http.Request, done func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return net.ErrClosed
	}
	t.handlers.Go(func() {
		defer done()
		defer closeBody(r)
		w.end(t.serve(w, r))
	})
	return nil
}

// serve fails if the handler panics.
func (t *Transport) serve(w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		err = io.ErrUnexpectedEOF
		if cause != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
			t.log.Error("a request panicked", "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	t.handler.ServeHTTP(w, r)
	w.WriteHeader(http.StatusOK)
	return nil
}

// Shutdown refuses new requests, waits up to grace for those under way, and cancels the rest. Call it once.
func (t *Transport) Shutdown(grace time.Duration) {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	finished := make(chan struct{})
	go func() {
		t.handlers.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(grace):
		close(t.graceOver)
	}
}

package console

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
)

var errAborted = errors.New("the API broke its answer off")

// transport hands requests to a handler in this process. Answers stream, so that an export is never held in memory.
type transport struct {
	handler http.Handler
	log     *slog.Logger
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	incoming := r.Clone(r.Context())
	incoming.Header.Set("Content-Length", strconv.FormatInt(r.ContentLength, 10)) // the API books memory by it
	body, pipe := io.Pipe()
	w := &pipedResponse{PipeWriter: pipe, header: http.Header{}, started: make(chan struct{})}
	go func() {
		defer func() {
			var err error
			if cause := recover(); cause != nil {
				if err = errAborted; cause != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
					t.log.Error("a request of the console panicked", "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
				}
			}
			w.WriteHeader(http.StatusOK)
			pipe.CloseWithError(err)
		}()
		t.handler.ServeHTTP(w, incoming)
	}()
	<-w.started
	return &http.Response{StatusCode: w.status, Status: http.StatusText(w.status), Header: w.sent, Body: body, ContentLength: -1, Request: r}, nil
}

type pipedResponse struct {
	*io.PipeWriter
	header http.Header

	once sync.Once
	// started is closed once status and sent are final.
	started chan struct{}
	status  int
	sent    http.Header
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) {
	w.once.Do(func() {
		w.status, w.sent = status, w.header.Clone()
		close(w.started)
	})
}

func (w *pipedResponse) Write(part []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.PipeWriter.Write(part)
}

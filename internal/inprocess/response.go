package inprocess

import (
	"context"
	"io"
	"net/http"
	"sync"
)

// responseWriter is the handler's end of an answer.
type responseWriter struct {
	pipe   *io.PipeWriter
	header http.Header

	once sync.Once
	// started is closed once status and sent are final, or err says why no answer has begun.
	started chan struct{}
	status  int
	sent    http.Header
	err     error
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) WriteHeader(status int) {
	w.once.Do(func() {
		w.status = status
		w.sent = w.header.Clone()
		close(w.started)
	})
}

func (w *responseWriter) Write(part []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.pipe.Write(part)
}

// end closes the answer, as a whole one if err is nil. Only the first call counts.
func (w *responseWriter) end(err error) {
	w.once.Do(func() {
		w.err = err
		close(w.started)
	})
	w.pipe.CloseWithError(err)
}

// responseBody is the caller's end. Closing it cancels the handler.
type responseBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b responseBody) Close() error {
	b.cancel()
	return b.ReadCloser.Close()
}

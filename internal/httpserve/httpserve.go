// Package httpserve holds what the API and the console do alike to a response.
package httpserve

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/gapless/gapless/internal/panics"
)

// writeTimeout is how long a client may leave one part of an answer unread.
const writeTimeout = 30 * time.Second

// Serve runs a handler. It drops a client that has stopped reading, however long the answer as a whole may take. If the
// handler panics, failed answers in its place, or the connection is cut if the answer has begun.
func Serve(w http.ResponseWriter, r *http.Request, log *slog.Logger, handler, failed http.HandlerFunc) {
	answer := &writer{ResponseWriter: w}
	if !panics.Contain(log, "a request", func() { handler(answer, r) }) {
		return
	}
	if answer.begun {
		panic(panics.Abort)
	}
	failed(answer, r)
}

type writer struct {
	http.ResponseWriter
	begun bool
}

func (w *writer) WriteHeader(status int) {
	w.begun = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *writer) Write(part []byte) (int, error) {
	w.begun = true
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has one
	return w.ResponseWriter.Write(part)
}

func (w *writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

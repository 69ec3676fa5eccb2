// Package httpserve holds what the API and the console do alike to a response.
package httpserve

import (
	"net/http"
	"time"
)

// writeTimeout is how long a client may leave one part of an answer unread.
const writeTimeout = 30 * time.Second

// WithWriteTimeout drops a client that has stopped reading, however long the answer as a whole may take.
func WithWriteTimeout(w http.ResponseWriter) http.ResponseWriter { return timedWriter{w} }

type timedWriter struct{ http.ResponseWriter }

func (w timedWriter) Write(part []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has one
	return w.ResponseWriter.Write(part)
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

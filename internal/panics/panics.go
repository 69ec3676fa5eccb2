// Package panics keeps a bug in the handling of one thing from ending the process.
package panics

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
)

// Message is that of the log line, which has the stack.
const Message = "a panic was contained"

// Contain reports whether work has panicked. what names the thing that must then fail.
func Contain(log *slog.Logger, what string, work func()) (panicked bool) {
	defer func() {
		cause := recover()
		// That one is how a handler cuts an answer short.
		if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
			panic(cause)
		}
		if cause != nil {
			panicked = true
			log.Error(Message, "in", what, "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	work()
	return false
}

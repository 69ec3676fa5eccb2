// Package panics keeps a bug in the handling of one thing from ending the process.
package panics

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
)

// Abort is the one panic that is not contained. It is how a handler cuts an answer short.
var Abort any = http.ErrAbortHandler

// Contain reports whether work has panicked. what names the thing that must then fail.
func Contain(log *slog.Logger, what string, work func()) (panicked bool) {
	defer func() {
		cause := recover()
		if cause == Abort {
			panic(cause)
		}
		if cause != nil {
			panicked = true
			log.Error("a panic was contained", "in", what, "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	work()
	return false
}

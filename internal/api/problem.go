package api

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/repair"
	"github.com/gapless/gapless/internal/store"
)

const (
	problemType  = "application/problem+json"
	serverFailed = "the server failed; its log has the cause"
)

var statusOf = map[fault.Code]int{
	fault.Unreadable:      http.StatusBadRequest,
	fault.Unauthorized:    http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.TooSlow:         http.StatusRequestTimeout,
	fault.Taken:           http.StatusConflict,
	fault.Erased:          http.StatusGone,
	fault.NotFound:        http.StatusNotFound,
	fault.WrongMethod:     http.StatusMethodNotAllowed,
	fault.KeyTaken:        http.StatusConflict,
	fault.AlreadyNumbered: http.StatusConflict,
	fault.WrongStatus:     http.StatusConflict,
	fault.NotClear:        http.StatusConflict,
	fault.NumberUsed:      http.StatusConflict,
	fault.Stale:           http.StatusConflict,
	fault.Halted:          http.StatusConflict,
	fault.Closed:          http.StatusConflict,
	fault.InUse:           http.StatusConflict,
	fault.InFile:          http.StatusConflict,
	fault.QueueFull:       http.StatusTooManyRequests,
	fault.RateLimited:     http.StatusTooManyRequests,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.Invalid:         http.StatusUnprocessableEntity,
	fault.Internal:        http.StatusInternalServerError,
	fault.Overloaded:      http.StatusServiceUnavailable,
	fault.Unavailable:     http.StatusServiceUnavailable,
}

// problemResponse is a problem as huma writes it.
type problemResponse struct{ client.Problem }

func (p *problemResponse) GetStatus() int            { return p.Status }
func (p *problemResponse) ContentType(string) string { return problemType }

func (p *problemResponse) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return http.Header{"Retry-After": {"1"}}
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	}
	return nil
}

// Problem is a refusal as users see it.
func Problem(code fault.Code, detail string) *client.Problem {
	return &client.Problem{Title: http.StatusText(statusOf[code]), Status: statusOf[code], Code: string(code), Detail: detail}
}

func newProblem(code fault.Code, detail string) *problemResponse {
	return &problemResponse{*Problem(code, detail)}
}

// huma makes its own errors, about parameters, through a package variable.
func init() { //nolint:gochecknoinits // there is no other hook
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		var details []string
		for _, cause := range causes {
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				details = append(details, strings.TrimPrefix(detail.Location, "query.")+": "+detail.Message)
			}
		}
		if len(details) > 0 {
			message = strings.Join(details, "; ")
		}
		if status >= http.StatusInternalServerError {
			return newProblem(fault.Internal, message)
		}
		return newProblem(fault.Invalid, message)
	}
}

// problemFor shows a refusal's own message, and of any other error nothing but that the log has it.
func (h *Handler) problemFor(ctx context.Context, operation string, err error) *problemResponse {
	if ready, ok := errors.AsType[*problemResponse](err); ok {
		return ready
	}
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok {
		refusal = &fault.Error{Code: fault.Internal, Message: serverFailed}
	}
	if failed := refusal.Code == fault.Internal || errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrContention); failed && ctx.Err() == nil {
		h.Log.Error("request failed", "operation", operation, "error", err)
	}
	problem := newProblem(refusal.Code, refusal.Message)
	if stale, ok := errors.AsType[*repair.StaleError](err); ok {
		problem.Document = wireOthersDocument(ctx, stale.Present)
	}
	return problem
}

func writeProblem(w http.ResponseWriter, p *problemResponse) {
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	writeJSON(w, p)
}

func writeJSON(w io.Writer, value any) {
	_ = compatjson.WriteLine(w, value) // if the client has gone, no one is left to tell
}

package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/semaphore"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/fault"
)

const (
	// Requests that wait for documents have as many places again, so that they keep no other out.
	maxRequests = 4096
	// A body takes several times its size until it is stored. Small ones are bounded by maxRequests alone; larger ones
	// and batches each have room of their own, so that no kind crowds out a smaller one.
	smallBody  = 16 << 10
	mediumBody = 1<<20 + smallBody
	mediumRoom = 24 << 20
	largeRoom  = client.MaxBatchBytes
	roomWait   = time.Second

	// A body must start within bodyGrace, and then keep up minBodyRate bytes a second.
	bodyGrace   = 5 * time.Second
	minBodyRate = 64 << 10
)

var errOverloaded = fault.New(fault.Overloaded, "the node has too many requests in progress; try again shortly")

// limits bound what requests can make a node hold.
type limits struct{ requests, waits, medium, large *semaphore.Weighted }

func newLimits() limits {
	return limits{semaphore.NewWeighted(maxRequests), semaphore.NewWeighted(maxRequests), semaphore.NewWeighted(mediumRoom), semaphore.NewWeighted(largeRoom)}
}

// visit is one authenticated request.
type visit struct {
	*access.Token
	traceparent string
	limits      limits
	// leave gives back the room that the body took.
	leave func()
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

// makeRoom books memory for a body until the request ends.
func (v *visit) makeRoom(ctx context.Context, size int) error {
	room := v.limits.large
	if size <= mediumBody {
		room = v.limits.medium
	}
	ctx, cancel := context.WithTimeout(ctx, roomWait)
	defer cancel()
	weight := int64(min(size, largeRoom))
	if room.Acquire(ctx, weight) != nil {
		return errOverloaded
	}
	v.leave = sync.OnceFunc(func() { room.Release(weight) })
	return nil
}

// admit serves a request if the node has room for it and its token is valid.
func (h *Handler) admit(w http.ResponseWriter, r *http.Request) {
	places := h.limits.requests
	if r.URL.RawQuery != "" && r.URL.Query().Has("wait") {
		places = h.limits.waits
	}
	if !places.TryAcquire(1) {
		writeProblem(w, h.problemFor(r.Context(), "admit", errOverloaded))
		return
	}
	defer places.Release(1)
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	token, err := h.Tokens.Recognise(r.Context(), secret)
	if err == nil {
		err = h.Tokens.Admit(token)
	}
	if err != nil {
		writeProblem(w, h.problemFor(r.Context(), "admit", err))
		return
	}
	v := &visit{Token: token, limits: h.limits, leave: func() {}}
	defer func() { v.leave() }()
	w.Header().Set("Cache-Control", "no-store")
	h.route(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
}

// guard checks a request's rights before anything else is read of it, and measures it.
func (h *Handler) guard(r route) func(huma.Context, func(huma.Context)) {
	return func(request huma.Context, next func(huma.Context)) {
		v, began := visitOf(request.Context()), time.Now()
		span := h.Tracer.StartRequest(request.Header("traceparent"), r.method, r.path, request.TLS() != nil)
		v.traceparent = span.Traceparent
		if err := r.allow(v.Rights, request.Param("series")); err != nil {
			request.SetHeader("Content-Type", problemType)
			request.SetStatus(http.StatusForbidden)
			writeJSON(request.BodyWriter(), newProblem(fault.Forbidden, err.Error()))
		} else {
			next(request)
		}
		status := max(request.Status(), http.StatusOK)
		h.Metrics.Requests.WithLabelValues(r.id, strconv.Itoa(status)).Observe(time.Since(began).Seconds())
		span.EndWithStatus(status, status >= http.StatusInternalServerError)
	}
}

func (r route) allow(rights access.Rights, seriesName string) error {
	if r.filters || r.forTenants && rights.IsTenant() {
		rights.Series = nil
	}
	if r.scope == anyToken || r.orScope != "" && rights.Allow(r.orScope, seriesName) == nil {
		return nil
	}
	return rights.Allow(r.scope, seriesName)
}

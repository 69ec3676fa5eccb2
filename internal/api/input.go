package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
)

// The types that inputs embed are exported because huma fills only those.

// InSeries is the path of a series.
type InSeries struct {
	Series string `path:"series"`
}

// InDocument is the path of a document.
type InDocument struct {
	InSeries
	Key string `path:"key" doc:"Percent-encoded."`
}

// The mux takes a segment that is nothing but an encoded slash for the end of the path. So the key "/" passes it
// as slashKey, which no real key can be.
const slashKey = "\x01/"

var slashKeyPath = regexp.MustCompile(`^(/v1/series/[^/]+/documents/|/v1/resources/)%2[Ff](/|$)`)

func withSlashKeyMarked(r *http.Request) *http.Request {
	if !slashKeyPath.MatchString(r.URL.RawPath) {
		return r
	}
	r = r.Clone(r.Context())
	r.URL.RawPath = slashKeyPath.ReplaceAllString(r.URL.RawPath, "${1}"+url.PathEscape(slashKey)+"${2}")
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath)
	return r
}

func unmarked(segment string) string {
	if segment == slashKey {
		return "/"
	}
	return segment
}

func (in InDocument) key() string { return unmarked(in.Key) }

const defaultPageSize = 100

// Paging selects part of a list.
type Paging struct {
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	After string `query:"after" doc:"The value of next from the previous page."`
}

// ByName is the path of a target or a sink.
type ByName struct {
	Name string `path:"name"`
}

// ByPrefix filters a list that is in order of name.
type ByPrefix struct {
	Prefix string `query:"prefix" doc:"Only the names that start with this."`
}

type namesInput struct {
	Paging
	ByPrefix
}

func checkNameCursor(after string) error {
	if after != "" && !series.ValidName(after) {
		return badCursor()
	}
	return nil
}

// afterID reads a cursor that is a number.
func (p Paging) afterID() (int64, error) {
	after, err := strconv.ParseInt(cmp.Or(p.After, "0"), 10, 64)
	if err != nil {
		return 0, badCursor()
	}
	return after, nil
}

// page cuts a list that was read with one more than the limit, and gives the cursor if that one is there.
func page[T any](items []T, limit int, cursor func(T) string) ([]T, *string) {
	if len(items) <= limit {
		return items, nil
	}
	return items[:limit], new(cursor(items[limit-1]))
}

func badCursor() error {
	return fault.New(fault.Invalid, "after must be the value of next from an earlier page of this list")
}

// Waiting is how long to wait for documents to come to rest.
type Waiting struct {
	Wait string `query:"wait" example:"5s" doc:"Answer once the document is not queued, sending, uncertain or revoking, or after this long. At most 60s."`
}

func (w Waiting) timeout() (time.Duration, error) {
	if w.Wait == "" {
		return 0, nil
	}
	timeout, err := time.ParseDuration(w.Wait)
	if err != nil || timeout < 0 || timeout > client.MaxWait {
		return 0, fault.New(fault.Invalid, "wait must be a duration such as 5s or 500ms; the limit is 60s")
	}
	return timeout, nil
}

// beginWait gives back the room that the request's body took, and returns a context that also ends when the node stops.
func (h *Handler) beginWait(ctx context.Context) (context.Context, context.CancelFunc) {
	visitOf(ctx).leave()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(h.waits, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (h *Handler) await(ctx context.Context, view *protocol.View, timeout time.Duration) *protocol.View {
	if timeout == 0 {
		return view
	}
	ctx, end := h.beginWait(ctx)
	defer end()
	return h.Query.Await(ctx, view, timeout)
}

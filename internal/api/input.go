package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/engine"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/strictjson"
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

var slashKeyPath = regexp.MustCompile(`^(/v1/series/[^/]+/documents/)%2[Ff](/|$)`)

func withSlashKeyMarked(r *http.Request) *http.Request {
	if !slashKeyPath.MatchString(r.URL.RawPath) {
		return r
	}
	r = r.Clone(r.Context())
	r.URL.RawPath = slashKeyPath.ReplaceAllString(r.URL.RawPath, "${1}"+url.PathEscape(slashKey)+"${2}")
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath)
	return r
}

func (in InDocument) key() string {
	if in.Key == slashKey {
		return "/"
	}
	return in.Key
}

// Paging selects part of a list.
type Paging struct {
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	After string `query:"after" doc:"The next of the page before."`
}

// page cuts a list that was read with one more than the limit, and gives the cursor if that one is there.
func page[T any](items []T, limit int, cursor func(T) string) ([]T, *string) {
	if len(items) <= limit {
		return items, nil
	}
	return items[:limit], new(cursor(items[limit-1]))
}

func badCursor() error {
	return fault.New(fault.Invalid, "after must be the next of an earlier page of this list")
}

// Waiting is how long to wait for documents to come to rest.
type Waiting struct {
	Wait string `query:"wait" example:"5s" doc:"Answer once the document is not queued, sending, uncertain or revoking, or after this long. At most 60s."`
}

func (w Waiting) patience() (time.Duration, error) {
	if w.Wait == "" {
		return 0, nil
	}
	patience, err := time.ParseDuration(w.Wait)
	if err != nil || patience < 0 || patience > client.MaxWait {
		return 0, fault.New(fault.Invalid, "wait must be a duration such as 5s or 500ms; the limit is 60s")
	}
	return patience, nil
}

func (h *Handler) await(ctx context.Context, views []*engine.View, patience time.Duration) []*engine.View {
	if patience == 0 {
		return views
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.waits, cancel)()
	return h.engine.Await(ctx, views, patience)
}

const (
	// maxPlainBody is the limit of a body without a payload.
	maxPlainBody = 1 << 20
	bodyTimeout  = time.Minute
)

// JSONBody is a request's body of type T. It is read here rather than by huma, which would validate a payload as
// numbers and maps, quote it in errors, and refuse a whole batch for one item.
type JSONBody[T any] struct {
	request huma.Context
}

// Resolve implements huma.Resolver.
func (b *JSONBody[T]) Resolve(request huma.Context) []error {
	b.request = request
	return nil
}

func (*JSONBody[T]) bodyType() reflect.Type { return reflect.TypeFor[T]() }

// read returns the body, whatever its Content-Type. what names it in the refusal of one that is too large.
func (b *JSONBody[T]) read(limit int, what string) ([]byte, error) {
	declared, _ := strconv.Atoi(b.request.Header("Content-Length"))
	var body bytes.Buffer
	if declared <= limit {
		// Room grows with what arrives, beyond the size of an ordinary request.
		body.Grow(min(max(declared, 0), 2<<20) + bytes.MinRead)
		_ = b.request.SetReadDeadline(time.Now().Add(bodyTimeout))
		if _, err := body.ReadFrom(io.LimitReader(b.request.BodyReader(), int64(limit)+1)); err != nil {
			return nil, fault.New(fault.Unreadable, "the body did not arrive whole within %s", bodyTimeout)
		}
		_ = b.request.SetReadDeadline(time.Time{})
	}
	if max(declared, body.Len()) > limit {
		return nil, fault.New(fault.TooLarge, "the body is too large: %s", what)
	}
	return body.Bytes(), nil
}

// decode reads a body without a payload. An empty one is the zero value.
func (b *JSONBody[T]) decode() (T, error) {
	return b.decodeUpTo(maxPlainBody, "the limit is "+strconv.Itoa(maxPlainBody)+" bytes")
}

// decodeWithPayload leaves room for a payload of the limit's size and the fields around it.
func (b *JSONBody[T]) decodeWithPayload(maxPayloadBytes int) (T, error) {
	const envelope = 16 << 10
	return b.decodeUpTo(maxPayloadBytes+envelope, "the limit for a payload is "+strconv.Itoa(maxPayloadBytes)+" bytes")
}

func (b *JSONBody[T]) decodeUpTo(limit int, what string) (value T, err error) {
	body, err := b.read(limit, what)
	if _, required := any(value).(client.Submission); err != nil || !required && len(bytes.TrimSpace(body)) == 0 {
		return value, err
	}
	err = strictjson.Decode(body, &value)
	return value, err
}

package api

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/strictjson"
)

// maxPlainBody is the limit of a body without a payload.
const maxPlainBody = 1 << 20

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
	size, err := strconv.Atoi(b.request.Header("Content-Length"))
	declared := err == nil
	if !declared {
		size = limit
	} else if size > limit {
		return nil, fault.New(fault.TooLarge, "the body is too large: %s", what)
	}
	var body bytes.Buffer
	reader := &pacedReader{request: b.request, deadline: time.Now().Add(bodyGrace)}
	body.Grow(min(size, smallBody) + bytes.MinRead)
	_, err = body.ReadFrom(io.LimitReader(reader, smallBody+1))
	if err == nil && body.Len() > smallBody {
		if err := visitOf(b.request.Context()).makeRoom(b.request.Context(), size); err != nil {
			return nil, err
		}
		reader.deadline = reader.deadline.Add(roomWait)
		if declared {
			body.Grow(size - body.Len() + bytes.MinRead)
		}
		_, err = body.ReadFrom(io.LimitReader(reader, int64(limit+1-body.Len())))
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fault.New(fault.TooSlow, "the body must start within %s, and then arrive at %d KiB a second or more", bodyGrace, minBodyRate>>10)
	case err != nil:
		return nil, fault.New(fault.Unreadable, "the body is incomplete")
	case body.Len() > limit:
		return nil, fault.New(fault.TooLarge, "the body is too large: %s", what)
	}
	_ = b.request.SetReadDeadline(time.Time{}) // not every connection has one
	return body.Bytes(), nil
}

// pacedReader gives a body more time for each byte that has arrived, but never much in advance.
type pacedReader struct {
	request  huma.Context
	deadline time.Time
}

func (r *pacedReader) Read(buffer []byte) (int, error) {
	_ = r.request.SetReadDeadline(r.deadline) // not every connection has one
	n, err := r.request.BodyReader().Read(buffer)
	r.deadline = time.Now().Add(min(bodyGrace, time.Until(r.deadline)+time.Duration(n)*time.Second/minBodyRate))
	return n, err
}

// readWithPayload leaves room for a payload of the limit's size and the fields around it.
func (b *JSONBody[T]) readWithPayload(maxPayloadBytes int) ([]byte, error) {
	const envelope = 16 << 10
	return b.read(maxPayloadBytes+envelope, "the limit for a payload is "+strconv.Itoa(maxPayloadBytes)+" bytes")
}

// readPlain reads a body without a payload.
func (b *JSONBody[T]) readPlain() ([]byte, error) {
	return b.read(maxPlainBody, "the limit is "+strconv.Itoa(maxPlainBody)+" bytes")
}

// decode takes an empty body for the zero value.
func (b *JSONBody[T]) decode() (T, error) { return decoded[T](b.readPlain()) }

func (b *JSONBody[T]) decodeWithPayload(maxPayloadBytes int) (T, error) {
	return decoded[T](b.readWithPayload(maxPayloadBytes))
}

func decoded[T any](body []byte, readErr error) (value T, err error) {
	if readErr != nil || len(bytes.TrimSpace(body)) == 0 {
		return value, readErr
	}
	err = strictjson.Decode(body, &value)
	return value, err
}

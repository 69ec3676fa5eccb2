package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

// ReplyKind decides how large a reply may be.
type ReplyKind int

// The kinds.
const (
	// Data is a receipt, a record or a list. It may quote the request.
	Data ReplyKind = iota
	// File is a PDF, perhaps in base64.
	File
	// StatusOnly is a reply whose body means nothing.
	StatusOnly
)

const (
	maxDataBytes = 4 << 20
	maxFileBytes = 32 << 20
	// Replies above smallReply share replyRoom, and wait for it.
	smallReply = 64 << 10
	replyRoom  = 64 << 20
)

func (r Request) replyLimit() int64 {
	if r.Expects == File {
		return maxFileBytes
	}
	return min(maxDataBytes+2*int64(len(r.Body)), maxFileBytes)
}

func (c Client) readBody(ctx context.Context, call Request, response *http.Response) ([]byte, error) {
	if call.Expects == StatusOnly {
		_, _ = io.CopyN(io.Discard, response.Body, smallReply) // which lets the connection be used again
		return nil, nil
	}
	limit := call.replyLimit()
	if response.ContentLength > limit {
		return nil, errTooLarge(limit)
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, smallReply+1))
	if err != nil || len(start) <= smallReply {
		return start, err
	}
	size := limit
	if response.ContentLength > 0 {
		size = response.ContentLength
	}
	if err := c.room.Acquire(ctx, size); err != nil {
		return nil, err
	}
	defer c.room.Release(size)
	body := bytes.NewBuffer(start)
	body.Grow(int(max(0, response.ContentLength)))
	_, err = body.ReadFrom(io.LimitReader(response.Body, limit+1-int64(len(start))))
	if int64(body.Len()) > limit {
		return nil, errTooLarge(limit)
	}
	return body.Bytes(), err
}

func errTooLarge(limit int64) error {
	return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

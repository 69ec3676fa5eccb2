// Package register holds the hash chain that records what became of each number, and the audit of it.
package register

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/gapless/gapless/internal/series"
)

// Kind is what happened to a number.
type Kind string

// The kinds.
const (
	Issued   Kind = "issued"
	Voided   Kind = "voided"
	Released Kind = "released"
	External Kind = "external"
	Revoked  Kind = "revoked"
	// Undelivered: delivery failed after the number was issued. Acknowledged: a person has dealt with that.
	Undelivered  Kind = "undelivered"
	Acknowledged Kind = "acknowledged"
	// These two are about the series, and have no number.
	Moved  Kind = "moved"
	Closed Kind = "closed"
)

// HasNumber reports whether an entry of the kind is about one.
func (k Kind) HasNumber() bool { return k != Moved && k != Closed }

// ImportReason is that of an issued entry whose document a former system issued.
const ImportReason = "imported from a former system"

// Entry is one link of a series' chain.
type Entry struct {
	Seq  int64
	Kind Kind
	series.Slot
	Key         string
	UUID        string
	ContentHash []byte
	Actor       string
	Reason      string
	At          time.Time
	Hash        []byte
}

// Head is the end of a chain. The zero value is that of an empty one.
type Head struct {
	Seq  int64
	Hash []byte
}

// Append gives the entry the next place in the chain of the named series, and moves the head.
func (h *Head) Append(seriesName string, entry *Entry) {
	entry.Seq = h.Seq + 1
	entry.Hash = entry.hash(seriesName, h.Hash)
	h.Seq, h.Hash = entry.Seq, entry.Hash
}

// hash is documented in docs/audit.md. Stored chains depend on every byte of it.
func (e *Entry) hash(seriesName string, previous []byte) []byte {
	input := make([]byte, sha256.Size, 512)
	copy(input, previous)
	for _, field := range [...]string{
		seriesName, strconv.FormatInt(e.Seq, 10), string(e.Kind),
		e.Prefix, e.Period, strconv.FormatInt(e.Ordinal, 10), e.Number, e.Date,
		e.Key, e.UUID, hex.EncodeToString(e.ContentHash),
		e.Actor, e.Reason, e.At.UTC().Format(time.RFC3339Nano),
	} {
		input = binary.BigEndian.AppendUint32(input, uint32(len(field))) //nolint:gosec // fields are bounded far below 4 GiB
		input = append(input, field...)
	}
	sum := sha256.Sum256(input)
	return sum[:]
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
)

// Archive is the tables segments, archived and archived_numbers, and the objects that they point to.
type Archive Tx

// Archive gives access to it.
func (tx *Tx) Archive() *Archive { return (*Archive)(tx) }

// ErrNoArchive is for a node whose configuration has none.
var ErrNoArchive = errors.New("this node's configuration has no archive")

// archiveReader keeps an archive that hangs from tying up the database's connections: after a failure, one read at a
// time waits for it.
type archiveReader struct {
	objects objects.Store
	failure atomic.Pointer[error]
	trying  sync.Mutex
}

const archiveTimeout = 5 * time.Second

func (a *archiveReader) read(ctx context.Context, name string, part segment.Part) ([]byte, error) {
	if a.objects == nil {
		return nil, ErrNoArchive
	}
	if failure := a.failure.Load(); failure != nil {
		if !a.trying.TryLock() {
			return nil, *failure
		}
		defer a.trying.Unlock()
	}
	limited, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	content, err := a.objects.Read(limited, name, part.Start, part.Size)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		a.failure.Store(&err)
	} else if ctx.Err() == nil {
		a.failure.Store(nil)
	}
	return content, err
}

// SegmentError says what is wrong with one. It is no Damage, since the series can go on issuing.
func SegmentError(name string, cause error) error {
	if errors.Is(cause, fs.ErrNotExist) {
		return fault.New(fault.Unavailable, "segment %s is missing from the archive", name)
	}
	return fault.New(fault.Unavailable, "segment %s of the archive cannot be read: %v", name, cause)
}

// StoredSegment is what the database knows of one.
type StoredSegment struct {
	ID, Nth int64
	Name    string
	SHA256  []byte
	// Cut is the last of the register's entries that are in this segment or an earlier one.
	Cut register.Head

	sealedKey []byte
	register  segment.Part
}

const selectSegments = `SELECT id, nth, name, sha256, last_entry, last_hash, key, register_start, register_size FROM segments `

func scanSegment(r row) (s StoredSegment, err error) {
	err = r.Scan(&s.ID, &s.Nth, &s.Name, &s.SHA256, &s.Cut.Seq, &s.Cut.Hash, &s.sealedKey, &s.register.Start, &s.register.Size)
	return s, err
}

func segmentPlace(name string) []string { return []string{"segment", name} }

// Segments returns a page of the series' segments, in order.
func (tx *Archive) Segments(after int64, limit int) []StoredSegment {
	return query(tx, scanSegment, selectSegments+`WHERE series_id = $1 AND nth > $2 ORDER BY nth LIMIT $3`, tx.Series.ID, after, limit)
}

// Last returns the series' newest segment, or the zero value.
func (tx *Archive) Last() StoredSegment {
	last, _ := first(query(tx, scanSegment, selectSegments+`WHERE series_id = $1 ORDER BY nth DESC LIMIT 1`, tx.Series.ID))
	return last
}

// AnySegment reports whether any series has one.
func (tx *Archive) AnySegment() bool {
	return len(query(tx, scanOne[int64], `SELECT id FROM segments LIMIT 1`)) > 0
}

// NameAfter is that of the segment which follows another.
func (tx *Archive) NameAfter(last StoredSegment) string {
	return segment.Name(tx.store.Installation.String(), tx.Series.Name, last.Nth+1)
}

// readPart fails the transaction if open does, or the archive cannot be read.
func (s *session) readPart(stored StoredSegment, part segment.Part, open func(segment.Key, []byte) error) {
	if s.err != nil {
		return
	}
	key, err := s.openBytes(stored.sealedKey, segmentPlace(stored.Name)...)
	var content []byte
	if err == nil {
		content, err = s.store.archive.read(s.ctx, stored.Name, part)
	}
	if err == nil {
		err = open(key, content)
	}
	if err != nil {
		s.fail(SegmentError(stored.Name, err))
	}
}

// archivedEntries returns the first entries after one, as far as one segment has them.
func (tx *Register) archivedEntries(after int64, limit int) (entries []*register.Entry) {
	stored, found := first(query(tx, scanSegment, selectSegments+`WHERE series_id = $1 AND last_entry > $2 ORDER BY last_entry, nth LIMIT 1`, tx.Series.ID, after))
	if !found {
		return nil
	}
	if tx.opened.entriesOf != stored.ID {
		tx.readPart(stored, stored.register, func(key segment.Key, sealed []byte) (err error) {
			tx.opened.entriesOf = stored.ID
			tx.opened.entries, err = key.Entries(sealed)
			return err
		})
	}
	for _, e := range tx.opened.entries {
		if e.Seq > after && len(entries) < limit && tx.err == nil {
			entries = append(entries, e.Entry())
		}
	}
	return entries
}

// openedParts spare a transaction a second read of what it has just read.
type openedParts struct {
	records     map[int64]*segment.Record
	recordBytes int
	entriesOf   int64
	entries     []segment.Entry
}

const (
	maxOpenedBytes = 16 << 20
	// Records share a read if they lie this close together, up to this size.
	maxGap, maxRead = 32 << 10, 4 << 20
)

// eachRecord visits those of the documents that are archived, in no order. visit must not use the transaction.
func (s *session) eachRecord(stubs []stub, visit func(*segment.Record)) {
	var unread []stub
	for _, one := range stubs {
		if record := s.opened.records[one.id]; record != nil {
			visit(record)
		} else {
			unread = append(unread, one)
		}
	}
	slices.SortFunc(unread, func(a, b stub) int {
		return cmp.Or(cmp.Compare(a.segmentID, b.segmentID), cmp.Compare(a.Start, b.Start))
	})
	var stored StoredSegment
	for len(unread) > 0 && s.err == nil {
		count, start := 1, unread[0]
		for count < len(unread) && unread[count].segmentID == start.segmentID &&
			unread[count].Start-unread[count-1].End() <= maxGap && unread[count].End()-start.Start <= maxRead {
			count++
		}
		if stored.ID != start.segmentID {
			var found bool
			if stored, found = first(query(s, scanSegment, selectSegments+`WHERE id = $1`, start.segmentID)); !found {
				s.fail(SegmentError(fmt.Sprint(start.segmentID), errors.New("its row in table segments is missing")))
			}
		}
		s.readRecords(stored, unread[:count], visit)
		unread = unread[count:]
	}
}

// readRecords takes stubs in order of place.
func (s *session) readRecords(stored StoredSegment, stubs []stub, visit func(*segment.Record)) {
	whole := segment.Part{Start: stubs[0].Start, Size: stubs[len(stubs)-1].End() - stubs[0].Start}
	wrongStub := func(one stub) error {
		return fmt.Errorf("the row of document %d in table archived does not fit it", one.id)
	}
	if i := slices.IndexFunc(stubs, func(one stub) bool { return one.Start < 0 || one.Size <= 0 || one.End() > whole.End() }); i >= 0 {
		s.fail(SegmentError(stored.Name, wrongStub(stubs[i])))
	}
	s.readPart(stored, whole, func(key segment.Key, content []byte) error {
		for _, one := range stubs {
			record, err := key.Record(content[one.Start-whole.Start:one.End()-whole.Start], one.Secret)
			if err != nil {
				return fmt.Errorf("at document %d (number %s), %w", one.id, cmp.Or(one.number, "none"), err)
			}
			if record.ID != one.id {
				return wrongStub(one)
			}
			s.opened.keep(record)
			visit(record)
		}
		return nil
	})
}

func (o *openedParts) keep(record *segment.Record) {
	if o.records == nil || o.recordBytes > maxOpenedBytes {
		o.records, o.recordBytes = map[int64]*segment.Record{}, 0
	}
	const overhead = 1 << 10
	o.records[record.ID] = record
	for _, revision := range record.Revisions {
		o.recordBytes += overhead + len(revision.Payload) + len(revision.Form)
	}
}

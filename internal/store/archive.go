package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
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
		return fault.New(fault.Unavailable, "segment %s is missing from the archive; check archive.url and data_dir, or copy the file back from a backup", name)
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

// openPart fails the transaction if open does, or if the part could not be read.
func (s *session) openPart(stored StoredSegment, content []byte, readErr error, open func(segment.Key, []byte) error) {
	key, err := s.openBytes(stored.sealedKey, segmentPlace(stored.Name)...)
	if err = cmp.Or(err, readErr); err == nil {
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
		content, err := tx.store.archive.read(tx.ctx, stored.Name, stored.register)
		tx.openPart(stored, content, err, func(key segment.Key, sealed []byte) (err error) {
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

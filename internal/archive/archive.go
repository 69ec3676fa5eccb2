// Package archive moves old final documents out of the database, into segments; see docs/archive.md.
//
// A segment is written, read back and recorded. Only then are rows deleted, in short transactions, each of which gives
// its documents their stubs. So a document is always in exactly one place, and a run may stop anywhere.
package archive

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const (
	// batchSize bounds how long one transaction holds the series' locks.
	batchSize = 250
	// objectTimeout is for a whole segment.
	objectTimeout = 2 * time.Minute
	maxNamed      = 100
)

// Service is safe for concurrent use.
type Service struct {
	Store  *store.Store
	Runner *txn.Runner
	// Objects is nil if the configuration has no archive.
	Objects objects.Store
	Env     worker.Env
	Log     *slog.Logger

	// issued counts the register entries that this node has committed.
	issued  atomic.Int64
	running sync.Map
	schedule
}

// Observe is told of each commit.
func (s *Service) Observe(change *protocol.Change) { s.issued.Add(int64(len(change.Entries))) }

// Result is that of one run.
type Result struct {
	Documents, Segments int
	// Left are the first of the old documents that stay in the database, and LeftCount all of them.
	Left      []*document.Document
	LeftCount int
}

// run is one pass over a series.
type run struct {
	*Service
	Result
	name   string
	cutoff store.Cutoff
	// after is the last document that it has looked at.
	after int64
	// These tell whether documents were issued during a step.
	seenIssued, seenHead int64
}

// Archive moves a series' final documents that are dated before a day, and closes the series up to it.
func (s *Service) Archive(ctx context.Context, seriesName, before string) (Result, error) {
	switch {
	case s.Objects == nil:
		return Result{}, fault.New(fault.Invalid, "%v; with PostgreSQL, set archive.url to a folder or a bucket that every node can reach", store.ErrNoArchive)
	case !series.ValidDate(before):
		return Result{}, fault.New(fault.Invalid, "before must be a date written YYYY-MM-DD")
	}
	stored, _ := s.running.LoadOrStore(seriesName, worker.NewTokens(1))
	turn, _ := stored.(worker.Tokens)
	if !s.Env.Receive(ctx, turn) {
		return Result{}, errors.Join(store.ErrUnavailable, ctx.Err())
	}
	defer turn.Put(1)
	r := &run{Service: s, name: seriesName, cutoff: store.Cutoff{Date: before}, seenIssued: s.issued.Load()}
	err := r.write(ctx, r.closeSeries)
	for more := true; more && err == nil; {
		more, err = r.nextSegment(ctx)
	}
	if err == nil {
		err = s.Runner.ShowAtLength(ctx, seriesName, func(tx *store.Tx) error {
			r.Left, r.LeftCount = tx.Archive().LeftBehind(r.cutoff, maxNamed)
			return nil
		})
	}
	if r.Segments > 0 {
		s.Log.Info("documents archived", "series", seriesName, "before", before, "documents", r.Documents, "segments", r.Segments, "left", r.LeftCount)
	}
	return r.Result, err
}

func (r *run) closeSeries(tx *store.Tx, _ *protocol.Change) error {
	before := r.cutoff.Date
	if today := tx.Series.Today(tx.Now); before > today {
		return fault.New(fault.Invalid, "before is %s; it cannot be after today, which is %s in %s", before, today, tx.Series.Timezone)
	}
	if queued := tx.Archive().OldestQueuedDate(); queued != "" && queued < before && before > tx.Series.ArchivedBefore {
		return fault.New(fault.WrongStatus, "a queued document is dated %s, and would fail once the series is closed up to %s; let it be issued, or cancel it", queued, before)
	}
	r.cutoff.Moment = tx.Series.StartOfDay(before).UnixMicro()
	tx.Archive().CloseBefore(before)
	return nil
}

// write refuses a series whose rows may be out of date.
func (r *run) write(ctx context.Context, work func(*store.Tx, *protocol.Change) error) error {
	if err := ctx.Err(); err != nil {
		return errors.Join(store.ErrUnavailable, err)
	}
	return r.Runner.Act(ctx, r.name, func(tx *store.Tx, change *protocol.Change) error {
		if err := change.Situation().RequireReconciled(); err != nil {
			return err
		}
		return work(tx, change)
	})
}

// giveWay follows a step, and leaves most of the time to issuing while there is any.
func (r *run) giveWay(ctx context.Context, began time.Time, head int64) {
	const restPerWork, maxRest = 9, 5 * time.Second
	issued := r.issued.Load()
	if issued != r.seenIssued || r.seenHead != 0 && head != r.seenHead {
		r.Env.Sleep(ctx, min(restPerWork*r.Env.Now().Sub(began), maxRest))
	}
	r.seenIssued, r.seenHead = issued, head
}

// Unknown returns a series' last segment and, if the archive has one more, that one.
func (s *Service) Unknown(ctx context.Context, seriesName string) (last store.StoredSegment, next *segment.Segment, err error) {
	if s.Objects == nil {
		return last, nil, nil
	}
	var name string
	if err := s.Runner.Read(ctx, seriesName, func(tx *store.Tx) error {
		last = tx.Archive().Last()
		name = tx.Archive().NameAfter(last)
		return nil
	}); err != nil {
		return last, nil, err
	}
	// Without the last one, the folder may not be mounted, and its silence proves nothing.
	if last.Name != "" {
		if _, err := s.read(ctx, last.Name, 1); err != nil {
			return last, nil, store.SegmentError(last.Name, err)
		}
	}
	next, err = s.open(ctx, name)
	return last, next, err
}

// UnopenedError is for a segment that is there, and whose manifest cannot be decrypted. Trying again does not help.
type UnopenedError struct{ error }

// Unwrap lets users see the message.
func (e *UnopenedError) Unwrap() error { return e.error }

// open reads a whole segment, and returns nil if there is none.
func (s *Service) open(ctx context.Context, name string) (*segment.Segment, error) {
	content, err := s.read(ctx, name, objects.Whole)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, store.SegmentError(name, err)
	}
	opened, err := segment.Open(name, content, s.Store.Keyring)
	if err != nil {
		return nil, &UnopenedError{store.SegmentError(name, err)}
	}
	return opened, nil
}

func (s *Service) read(ctx context.Context, name string, size int64) ([]byte, error) {
	ctx, cancel := s.Env.WithTimeout(ctx, objectTimeout)
	defer cancel()
	return s.Objects.Read(ctx, name, 0, size)
}

// nextSegment records a segment that an earlier run or another node has left. If there is none, it writes a new one.
func (r *run) nextSegment(ctx context.Context) (more bool, err error) {
	last, next, err := r.Unknown(ctx, r.name)
	if err != nil {
		return false, err
	}
	if next == nil {
		// Rows are left if a run stopped after it had recorded its segment.
		if err := r.deleteEntries(ctx, last); err != nil {
			return false, err
		}
		return r.writeSegment(ctx, last)
	}
	return true, r.adopt(ctx, last, next)
}

func (r *run) adopt(ctx context.Context, last store.StoredSegment, next *segment.Segment) error {
	records := make([]store.Located, len(next.Records))
	for i, part := range next.Records {
		record, err := next.Record(part)
		if err != nil {
			return store.SegmentError(next.Name, err)
		}
		records[i] = store.Located{Record: record, Part: part}
	}
	var added store.StoredSegment
	if err := r.write(ctx, func(tx *store.Tx, change *protocol.Change) error {
		if tx.Archive().Last().Nth == last.Nth && !haltIfOlder(tx, change, next) {
			tx.Archive().AddSegment(last, next)
		}
		added = append(tx.Archive().Segments(last.Nth, 1), store.StoredSegment{})[0]
		return nil
	}); err != nil {
		return err
	}
	if !slices.Equal(added.SHA256, next.Hash()) {
		return store.SegmentError(next.Name, segment.ErrChanged)
	}
	r.Segments++
	for batch := range slices.Chunk(records, batchSize) {
		began := r.Env.Now()
		var moved int
		var head int64
		if err := r.write(ctx, func(tx *store.Tx, _ *protocol.Change) error {
			moved, head = tx.Archive().Move(added.ID, batch), tx.Register().Head().Seq
			return nil
		}); err != nil {
			return err
		}
		r.Documents += moved
		r.giveWay(ctx, began, head)
	}
	return nil
}

func haltIfOlder(tx *store.Tx, change *protocol.Change, s *segment.Segment) bool {
	older := tx.Archive().IsOlderThan(s)
	if older {
		change.HaltDiverged("the database is older than segment " + s.Name + " of the archive, so it was restored from a backup")
	}
	return older
}

// deleteEntries removes the register's rows that the last two segments hold.
func (r *run) deleteEntries(ctx context.Context, last store.StoredSegment) error {
	if last.Nth == 0 {
		return nil
	}
	// No lock is needed, since nothing reads or changes these rows any more.
	_, err := r.Runner.Change(ctx, r.name, 0, func(tx *store.Tx, _ *protocol.Change) error {
		tx.Archive().DeleteEntries(last.Cut.Seq-2*maxEntries, last.Cut.Seq)
		return nil
	})
	return err
}

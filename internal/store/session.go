package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"time"
)

const commit = `COMMIT`

// mode is how a transaction treats locks.
type mode int

const (
	reading mode = iota
	// waiting gives a lock LongWait.
	waiting
	// waitingBriefly gives it BriefWait.
	waitingBriefly
	// skipping passes over a series whose lock is taken, and gives any other lock BriefWait.
	skipping
)

// session is one database transaction. Writes are queued, and travel with the next read or the commit. The first error
// sticks: later reads find nothing, nothing commits, and that error is the transaction's result.
type session struct {
	// Now is the database's clock, read after the locks were taken.
	Now time.Time
	// Lineage tells the database from its copies and its promoted standbys.
	Lineage Lineage
	// SealingKey is the id of the key that seals.
	SealingKey byte
	// ShowsDamage has a document whose rows cannot be read loaded with its Damage set, in place of failing the transaction.
	ShowsDamage bool
	// ReadsArchive has archived documents loaded whole, and not as Partial. It is off in a write, which would hold its
	// locks while the archive hangs.
	ReadsArchive bool

	store *Store
	ctx   context.Context //nolint:containedctx // a session lives within one call
	conn  connection
	mode  mode

	pending []statement
	// applied gathers the changes of many series, so that each table takes one statement.
	applied   *writes
	err       error
	discarded bool
	// published names the sinks that have got events.
	published    []string
	sinksVersion int64
	knownSinks   *subscribers
	groups       uuidGroups
	opened       openedParts
}

func (s *Store) transact(ctx context.Context, mode mode, work func(*session) error) (err error) {
	defer func() {
		if mode != reading && errors.Is(err, ErrUnavailable) {
			s.writeFailed.Store(true)
		}
	}()
	if s.intercept == nil {
		return s.runTransaction(ctx, mode, work)
	}
	return s.intercept(mode != reading, func(refuseCommit bool) error {
		return s.runTransaction(ctx, mode, func(session *session) error {
			err := work(session)
			if err == nil && refuseCommit {
				return ErrUnavailable
			}
			return err
		})
	})
}

func (s *Store) runTransaction(ctx context.Context, mode mode, work func(*session) error) (err error) {
	conn, opening, err := s.database.begin(ctx, mode)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer conn.release()
	session := &session{store: s, ctx: ctx, conn: conn, pending: opening, mode: mode, ReadsArchive: mode == reading}
	defer func() {
		if cause := recover(); cause != nil {
			// After a failure, reads return nothing, which may itself cause a panic.
			err = cmp.Or(session.err, panicked(cause, mode))
		}
	}()
	err = work(session)
	if err == nil && mode != reading && !session.discarded {
		session.exec(commit)
		session.flush()
		if len(session.published) > 0 && s.onPublished != nil {
			s.onPublished(session.published)
		}
	}
	return cmp.Or(session.err, err)
}

// panicked does not blame the stored rows for a read, which any request can make.
func panicked(cause any, mode mode) error {
	if mode == reading {
		return fmt.Errorf("a read panicked: %v\n%s", cause, debug.Stack())
	}
	return &Damage{Place: "a transaction panicked", Cause: fmt.Errorf("%v", cause), Stack: string(debug.Stack())}
}

// Discard ends a write without a commit, which saves a flush when there was nothing to do.
func (s *session) Discard() { s.discarded = true }

// fail makes err, unless it is nil, the transaction's result.
func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *session) readClock() {
	var now int64
	s.queue(s.store.database.clock(), into(&now, &s.Lineage.Actual))
	s.flush()
	s.Now = instant(now)
	if s.store.clock != nil {
		s.Now = instant(micros(s.store.clock()))
	}
}

func (s *session) exec(sql string, args ...any) { s.queue(sql, nil, args...) }

func (s *session) queue(sql string, scan func(row) error, args ...any) {
	s.queueApplied()
	next := statement{sql: sql, args: args}
	if scan != nil {
		next.scan = func(r row) error {
			if err := scan(r); err != nil {
				return unreadable(err, "a row of table %s", tableOf(sql))
			}
			return nil
		}
	}
	s.pending = append(s.pending, next)
}

var fromTable = regexp.MustCompile(`FROM (\w+)`)

func tableOf(sql string) string {
	if match := fromTable.FindStringSubmatch(sql); match != nil {
		return match[1]
	}
	return "unknown"
}

func (s *session) insert(b bulk) {
	s.queueApplied()
	if len(b.rows) > 0 {
		s.pending = append(s.pending, statement{bulk: &b})
	}
}

func (s *session) flush() {
	statements := s.pending
	s.pending = nil
	if s.err != nil || len(statements) == 0 {
		return
	}
	if err := s.conn.run(s.ctx, statements); err != nil {
		s.fail(s.classify(err))
	}
}

// querier is a session, or one of the views of it.
type querier interface {
	queue(sql string, scan func(row) error, args ...any)
	flush()
}

// Later is the result of a queued query. Calling it makes one round trip for all that are queued.
type Later[T any] func() T

// each queues a query whose rows are handed over one at a time.
func each[T any](q querier, visit func(T), scan func(row) (T, error), sql string, args ...any) {
	q.queue(sql, func(r row) error {
		item, err := scan(r)
		if err == nil {
			visit(item)
		}
		return err
	}, args...)
}

// collect queues a query whose rows are appended to list.
func collect[T any](q querier, list *[]T, scan func(row) (T, error), sql string, args ...any) {
	each(q, func(item T) { *list = append(*list, item) }, scan, sql, args...)
}

// query runs a query now, and returns its rows.
func query[T any](q querier, scan func(row) (T, error), sql string, args ...any) []T {
	var list []T
	collect(q, &list, scan, sql, args...)
	q.flush()
	return list
}

func into(dest ...any) func(row) error {
	return func(r row) error { return r.Scan(dest...) }
}

func scanOne[T any](r row) (value T, err error) {
	err = r.Scan(&value)
	return value, err
}

func first[T any](list []T) (item T, found bool) {
	if len(list) == 0 {
		return item, false
	}
	return list[0], true
}

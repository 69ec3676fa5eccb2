package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/vault"
)

const (
	commit       = `COMMIT`
	writeTimeout = 15 * time.Second
)

// Lock is a set of rows to lock. They are always taken in the order listed here.
type Lock int

// The locks. Documents have none of their own: each is guarded by one of its series'.
const (
	// Installation guards the set of series, and the database's lineage.
	Installation Lock = 1 << iota
	// Gate guards the rate, and the count of unsettled numbers, of the series' target.
	Gate
	// Arrivals guards the series' keys.
	Arrivals
	// Numbering guards its counters, its released numbers and its documents without a number.
	Numbering
	// Register guards its chain and its numbered documents. A change of state or settings takes Numbering too.
	Register

	// WholeSeries keeps every other writer of the series out.
	WholeSeries = Arrivals | Numbering | Register
)

// Tx is one transaction. Writes are queued, and travel with the next read or the commit. The first error sticks:
// later reads find nothing, nothing commits, and that error is the transaction's result.
type Tx struct {
	// Now is the database's clock, read after the locks were taken.
	Now time.Time
	// Series is the one that the transaction was opened for.
	Series *Series
	// Gate is loaded with its lock.
	Gate TargetGate
	// Lineage tells the database from its copies and its promoted standbys.
	Lineage Lineage
	// SealingKey is the id of the key that seals.
	SealingKey byte

	store                       *Store
	ctx                         context.Context //nolint:containedctx // a Tx lives within one call
	conn                        connection
	pending                     []statement
	err                         error
	held                        Lock
	write, discarded, published bool
	subscriptions               []Subscription

	lastID int64
	head   register.Head
}

// Lineage is what the database says about itself now, and what it said when it was last written to.
type Lineage struct{ Actual, Recorded string }

// Moved reports whether the database may have lost commits.
func (l Lineage) Moved() bool { return l.Actual != l.Recorded }

// Promoted reports whether only PostgreSQL's timeline differs.
func (l Lineage) Promoted() bool {
	actual, _, _ := strings.Cut(l.Actual, "/")
	recorded, _, _ := strings.Cut(l.Recorded, "/")
	return l.Moved() && actual == recorded
}

// Write runs change under locks of the named series and commits, even if nothing was written: what it read is then
// as durable as a write. It does not end with ctx, since a commit cut short is an unconfirmed one. The name is empty
// for what belongs to no series.
func (s *Store) Write(ctx context.Context, seriesName string, locks Lock, change func(*Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	// Only a server can fail to answer. Giving up on SQLite would just undo work that a slow disk is getting through.
	if _, remote := s.database.(*postgres); remote {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, writeTimeout)
		defer cancel()
	}
	return s.transact(ctx, true, func(tx *Tx) error {
		tx.lock(seriesName, locks)
		tx.open(seriesName)
		switch {
		case tx.err != nil:
			return tx.err
		case locks&Installation != 0 || seriesName == "":
		case tx.Lineage.Moved():
			return ErrMoved
		case tx.Series == nil:
			return unknownSeries(seriesName)
		}
		return change(tx)
	})
}

// Read runs look on a snapshot. The name may be empty.
func (s *Store) Read(ctx context.Context, seriesName string, look func(*Tx) error) error {
	return s.transact(ctx, false, func(tx *Tx) error {
		if tx.open(seriesName); tx.err != nil {
			return tx.err
		}
		if seriesName != "" && tx.Series == nil {
			return unknownSeries(seriesName)
		}
		return look(tx)
	})
}

func unknownSeries(name string) error {
	return fault.New(fault.NotFound, "there is no series %q", name)
}

func (s *Store) transact(ctx context.Context, write bool, work func(*Tx) error) error {
	conn, opening, err := s.database.begin(ctx, write)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer conn.release()
	tx := &Tx{store: s, ctx: ctx, conn: conn, pending: opening, write: write}
	if err = work(tx); err == nil && write && !tx.discarded {
		tx.exec(commit)
		if tx.flush(); tx.published {
			s.signalPublished()
		}
	}
	if tx.err != nil {
		return tx.err
	}
	return err
}

// Discard ends a write without a commit, which saves a flush when there was nothing to do.
func (tx *Tx) Discard() { tx.discarded = true }

// Holds reports whether all of the locks are held.
func (tx *Tx) Holds(locks Lock) bool { return tx.held&locks == locks }

// Lock takes further locks of the series, and reads the clock and the series again.
func (tx *Tx) Lock(locks Lock) {
	if locks &^= tx.held; locks != 0 {
		name := tx.Series.Name
		tx.lock(name, locks)
		tx.open(name)
	}
}

func (tx *Tx) lock(seriesName string, locks Lock) {
	if lowest := locks & -locks; locks != 0 && lowest < tx.held {
		panic("store: locks taken out of order")
	}
	tx.held |= locks
	const ofSeries = ` WHERE series_id = (SELECT id FROM series WHERE name = $1) FOR UPDATE`
	if locks&Installation != 0 {
		tx.exec(`SELECT 1 FROM installation WHERE id = 1 FOR UPDATE`)
	}
	if locks&Gate != 0 {
		tx.queue(selectGate+`(SELECT target FROM series WHERE name = $1) FOR UPDATE`, tx.Gate.scan, seriesName)
	}
	if locks&Arrivals != 0 {
		tx.queue(`SELECT last_id FROM arrivals`+ofSeries, into(&tx.lastID), seriesName)
	}
	if locks&Numbering != 0 {
		tx.exec(`SELECT 1 FROM series WHERE name = $1 FOR UPDATE`, seriesName)
	}
	if locks&Register != 0 {
		tx.queue(`SELECT seq, hash FROM heads`+ofSeries, into(&tx.head.Seq, &tx.head.Hash), seriesName)
	}
}

// open reads what every transaction needs. Each statement sees what was committed before the locks were granted.
func (tx *Tx) open(seriesName string) {
	tx.queue(`SELECT lineage, sealing_key FROM installation WHERE id = 1`, into(&tx.Lineage.Recorded, &tx.SealingKey))
	if seriesName != "" {
		tx.queueSeries(seriesName)
	}
	if tx.write {
		tx.subscriptions = nil
		collect(tx, &tx.subscriptions, scanSubscription, `SELECT name, types, series FROM sinks`)
	}
	tx.readClock()
}

func (tx *Tx) readClock() {
	var now int64
	tx.queue(tx.store.database.clock(), into(&now, &tx.Lineage.Actual))
	tx.flush()
	tx.Now = instant(now)
	if tx.store.clock != nil {
		tx.Now = instant(micros(tx.store.clock()))
	}
}

// AcceptLineage records that the database's move has been dealt with. It needs the Installation lock.
func (tx *Tx) AcceptLineage() {
	tx.exec(`UPDATE installation SET lineage = $1 WHERE id = 1`, tx.Lineage.Actual)
}

func (tx *Tx) exec(sql string, args ...any) { tx.queue(sql, nil, args...) }

func (tx *Tx) queue(sql string, scan func(row) error, args ...any) {
	tx.pending = append(tx.pending, statement{sql: sql, args: args, scan: scan})
}

func (tx *Tx) insert(b bulk) {
	if len(b.rows) > 0 {
		tx.pending = append(tx.pending, statement{bulk: &b})
	}
}

func (tx *Tx) flush() {
	statements := tx.pending
	tx.pending = nil
	if tx.err != nil || len(statements) == 0 {
		return
	}
	switch err := tx.conn.run(tx.ctx, statements); {
	case err == nil:
	case tx.store.database.isConstraint(err):
		tx.err = fmt.Errorf("%w: %w", ErrConstraint, err)
	case errors.Is(err, vault.ErrUnreadable):
		// Waiting for the database would not help.
		tx.err = err
	default:
		tx.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// collect queues a query whose rows are appended to list.
func collect[T any](tx *Tx, list *[]T, scan func(row) (T, error), sql string, args ...any) {
	tx.queue(sql, func(r row) error {
		item, err := scan(r)
		if err == nil {
			*list = append(*list, item)
		}
		return err
	}, args...)
}

// query runs a query now, and returns its rows.
func query[T any](tx *Tx, scan func(row) (T, error), sql string, args ...any) []T {
	var list []T
	collect(tx, &list, scan, sql, args...)
	tx.flush()
	return list
}

// each runs a query now, and hands over its rows one at a time.
func each[T any](tx *Tx, visit func(T), scan func(row) (T, error), sql string, args ...any) {
	tx.queue(sql, func(r row) error {
		item, err := scan(r)
		if err == nil {
			visit(item)
		}
		return err
	}, args...)
	tx.flush()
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

package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/register"
)

// Tx is one series' view of a transaction, which other series may share. The SQL is grouped by table: tx.Documents(),
// tx.Numbers() and so on.
type Tx struct {
	*session
	// Series is nil in a transaction that was opened for none.
	Series *Series
	// Gate is loaded with its lock, and shared by the series of one target.
	Gate *Gate
	// LastSuccess is when the series' latest successful send began. It is loaded with the Chain lock.
	LastSuccess time.Time

	held, missing Lock
	lastID        int64
	head          register.Head
}

// For returns another series' view of the transaction, without locks.
func (tx *Tx) For(s *Series) *Tx { return &Tx{session: tx.session, Series: s} }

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

// AcceptLineage records that the database's move has been dealt with. It needs the Installation lock.
func (tx *Tx) AcceptLineage() {
	tx.exec(`UPDATE installation SET lineage = $1 WHERE id = 1`, tx.Lineage.Actual)
}

// Read runs look on a snapshot. The name may be empty.
func (s *Store) Read(ctx context.Context, seriesName string, look func(*Tx) error) error {
	return s.transact(ctx, reading, func(session *session) error {
		part := &Part{Series: seriesName}
		session.open([]*Part{part})
		if err := cmp.Or(session.err, part.Err); err != nil {
			return err
		}
		return look(part.Tx)
	})
}

// Write runs change under locks of the named series and commits, even if nothing was written: what it read is then
// as durable as a write. The name is empty for what belongs to no series. change may run more than once.
func (s *Store) Write(ctx context.Context, seriesName string, locks Lock, change func(*Tx) error) error {
	part := &Part{Series: seriesName, Locks: locks}
	try := func(mode mode) error {
		err := s.write(ctx, mode, []*Part{part}, func([]*Part) error { return change(part.Tx) })
		return cmp.Or(err, part.Err)
	}
	err := try(waitingBriefly)
	if !errors.Is(err, ErrContention) {
		return err
	}
	select {
	case s.longWaits <- struct{}{}:
		defer func() { <-s.longWaits }()
		return try(waiting)
	case <-time.After(LongWait):
		return err
	}
}

// maxLongWaits keeps series whose rows are locked from taking every connection.
const maxLongWaits = 6

// Part is one series' part in a shared transaction.
type Part struct {
	Series string
	Locks  Lock
	// One of these is set once the locks have been tried. A series that was passed over has ErrContention.
	Tx  *Tx
	Err error
}

// How long PostgreSQL waits for a lock: in Write, and in WriteShared or WriteBriefly.
const (
	LongWait  = 6 * time.Second
	BriefWait = 50 * time.Millisecond
)

// WriteShared is Write for many series. change gets the parts whose locks were free.
func (s *Store) WriteShared(ctx context.Context, parts []*Part, change func([]*Part) error) error {
	return s.write(ctx, skipping, parts, change)
}

// WriteBriefly is WriteShared for one series, and waits briefly for its locks rather than pass over it.
func (s *Store) WriteBriefly(ctx context.Context, part *Part, change func([]*Part) error) error {
	return s.write(ctx, waitingBriefly, []*Part{part}, change)
}

// ReadTimeout is for queries that must answer soon, even when the database hangs.
const ReadTimeout = 10 * time.Second

const writeTimeout = 15 * time.Second

var errMissingLock = errors.New("the transaction needs a lock that it did not take")

// write does not end with ctx, since a commit cut short is an unconfirmed one.
func (s *Store) write(ctx context.Context, mode mode, parts []*Part, change func([]*Part) error) error {
	ctx = context.WithoutCancel(ctx)
	// Only a server can fail to answer. Giving up on SQLite would just undo work that a slow disk is getting through.
	if window := s.WriteWindow(); window > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, window)
		defer cancel()
	}
	for {
		err := s.transact(ctx, mode, func(session *session) error { return session.write(parts, change) })
		if !errors.Is(err, errMissingLock) {
			return err
		}
	}
}

func (s *session) write(parts []*Part, change func([]*Part) error) error {
	s.open(parts)
	if s.err != nil {
		return s.err
	}
	if s.Lineage.Moved() && parts[0].Series != "" && parts[0].Locks&Installation == 0 {
		return ErrMoved
	}
	locked := slices.DeleteFunc(slices.Clone(parts), func(p *Part) bool { return p.Err != nil })
	if len(locked) == 0 {
		s.Discard()
		return nil
	}
	err := change(locked)
	for _, part := range locked {
		if part.Tx.missing != 0 {
			part.Locks |= part.Tx.missing
			err = errMissingLock
		}
	}
	return err
}

// open takes the locks and reads what every transaction needs, in one round trip. Each statement sees what was committed
// before the locks were granted.
func (s *session) open(parts []*Part) {
	locked := s.lock(parts)
	s.queue(`SELECT lineage, active_key, sinks_version FROM installation WHERE id = 1`, into(&s.Lineage.Recorded, &s.SealingKey, &s.sinksVersion))
	found := s.queueSeries(namesNeeding(parts, 0))
	s.readClock()
	for _, part := range parts {
		part.Tx = &Tx{session: s, Series: found[part.Series], held: part.Locks}
		part.Err = locked.handTo(part)
	}
}

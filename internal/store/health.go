package store

import (
	"context"
	"crypto/rand"
	"time"
)

// fillerBytes is the room that a database must show after a failed write. A small write can succeed on a full disk.
const fillerBytes = 1 << 20

// CheckWrites tries whether the database takes writes. Concurrent calls share one try.
func (s *Store) CheckWrites(ctx context.Context) error {
	_, err, _ := s.writeChecks.Do("", func() (any, error) { return nil, s.tryWrite(ctx) })
	return err
}

// CheckRoom is CheckWrites as after a failure, for a process that makes no writes which could have failed.
func (s *Store) CheckRoom(ctx context.Context) error {
	s.writeFailed.Store(true)
	return s.CheckWrites(ctx)
}

// RecheckWrites is CheckWrites if a write has failed since the last check, and otherwise costs nothing.
func (s *Store) RecheckWrites(ctx context.Context) error {
	if !s.writeFailed.Load() {
		return nil
	}
	return s.CheckWrites(ctx)
}

func (s *Store) tryWrite(ctx context.Context) error {
	var written time.Time
	if s.writeFailed.Load() {
		filler := make([]byte, fillerBytes)
		rand.Read(filler) // so that it cannot be compressed
		if err := s.Write(ctx, "", 0, func(tx *Tx) error {
			written = tx.Now
			tx.exec(`INSERT INTO write_checks (at, filler) VALUES ($1, $2)`, micros(written), filler)
			return nil
		}); err != nil {
			return err
		}
		s.writeFailed.Store(false)
	}
	return s.Write(ctx, "", 0, func(tx *Tx) error {
		tx.exec(`DELETE FROM write_checks WHERE at = $1 OR at < $2`, micros(written), micros(tx.Now.Add(-time.Hour)))
		return nil
	})
}

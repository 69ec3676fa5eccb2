package archive

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// seriesNames lists those that have segments.
func (s *Service) seriesNames(ctx context.Context) ([]string, error) {
	limited, cancel := s.Env.WithTimeout(ctx, objectTimeout)
	defer cancel()
	names, err := s.Objects.Folders(limited, s.Store.Installation.String())
	if err != nil {
		return nil, fault.New(fault.Unavailable, "the archive cannot be listed: %v", err)
	}
	if len(names) > 0 {
		return names, nil
	}
	return nil, s.Runner.Read(ctx, "", func(tx *store.Tx) error {
		if tx.Archive().AnySegment() {
			return fault.New(fault.Unavailable, "the archive is empty, although segments were written to it")
		}
		return nil
	})
}

// compareAll halts each series that is older than its part of the archive. The database notices most restores by itself,
// but not a copy of its files.
func (s *Service) compareAll(ctx context.Context) (err error) {
	if !s.listed {
		s.uncompared, err = s.seriesNames(ctx)
		s.listed = err == nil
	}
	s.uncompared = slices.DeleteFunc(s.uncompared, func(name string) bool {
		failure := s.compare(ctx, name)
		if failure == nil || fault.CodeOf(failure) == fault.NotFound {
			return true
		}
		err = failure
		return false
	})
	return err
}

// compare goes by the newest segment, since an earlier one may be from before the database changed again.
func (s *Service) compare(ctx context.Context, seriesName string) error {
	last, newest, err := s.Unknown(ctx, seriesName)
	if err != nil || newest == nil {
		return err
	}
	for nth := last.Nth + 2; ; nth++ {
		later, err := s.open(ctx, segment.Name(s.Store.Installation.String(), seriesName, nth))
		if err != nil {
			return err
		} else if later == nil {
			break
		}
		newest = later
	}
	_, err = s.Runner.Change(ctx, seriesName, store.WholeSeries, func(tx *store.Tx, change *protocol.Change) error {
		if !change.Series.State.NeedsReconcile() && tx.Archive().Last().Nth == last.Nth {
			haltIfOlder(tx, change, newest)
		}
		return nil
	})
	return err
}

// RequireRecorded refuses while the archive has a segment that the database does not know. Only its manifest opens such a
// one, so the key of that must not be retired.
func (s *Service) RequireRecorded(ctx context.Context) error {
	if s.Objects == nil {
		return nil
	}
	names, err := s.seriesNames(ctx)
	for _, name := range names {
		switch _, next, err := s.Unknown(ctx, name); {
		case next != nil:
			return fault.New(fault.WrongStatus, "segment %s of the archive has not been recorded yet; archive series %s again, and then retire the key", next.Name, name)
		case err != nil && fault.CodeOf(err) != fault.NotFound:
			return err
		}
	}
	return err
}

// Check reads every segment of a series, and reports those that are missing or changed.
func (s *Service) Check(ctx context.Context, seriesName string, report *register.Report) error {
	segments, err := txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) []store.StoredSegment { return tx.Archive().Segments(0, math.MaxInt32) })
	for _, stored := range segments {
		if s.Objects == nil {
			return store.SegmentError(stored.Name, store.ErrNoArchive)
		}
		switch content, err := s.read(ctx, stored.Name, objects.Whole); {
		case errors.Is(err, fs.ErrNotExist):
			report.Problem("%v", store.SegmentError(stored.Name, err))
		case err != nil:
			return store.SegmentError(stored.Name, err)
		case !slices.Equal(segment.Hash(content), stored.SHA256):
			report.Problem("segment %s of the archive was changed: its SHA-256 is not the one that was recorded", stored.Name)
		}
	}
	return err
}

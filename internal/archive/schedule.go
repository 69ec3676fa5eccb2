package archive

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// schedule belongs to the worker.
type schedule struct {
	compared bool
	// done has the date up to which this node has archived each series, and retryAt when to try one again that has failed.
	done    map[string]string
	retryAt map[string]time.Time
}

const (
	interval      = time.Second
	restPerSeries = 10 * time.Millisecond
	retryAfter    = 5 * time.Minute
)

// Worker applies archive_after_days. When it starts, it looks for segments that are newer than the database.
func (s *Service) Worker() worker.Worker {
	s.done, s.retryAt = map[string]string{}, map[string]time.Time{}
	return worker.Worker{Name: "archive", Step: s.step}
}

func (s *Service) step(ctx context.Context) time.Duration {
	if s.Objects != nil && !s.compared && !s.Env.Now().Before(s.retryAt[""]) {
		if err := s.compareAll(ctx); err == nil {
			s.compared = true
		} else if ctx.Err() == nil {
			s.retryAt[""] = s.Env.Now().Add(retryAfter)
			s.Log.Warn("the archive could not be compared with the database, which will be tried again", "error", err)
		}
	}
	var all []*store.Series
	var now time.Time
	// The dispatcher's poll reports a database that fails.
	_ = s.Runner.Read(ctx, "", func(tx *store.Tx) error {
		all, now = tx.Catalog().WithArchiving(), tx.Now
		return nil
	})
	for _, one := range all {
		before := series.AddDays(one.Today(now), -one.ArchiveAfterDays)
		if one.Damage != nil || one.State.NeedsReconcile() || s.done[one.Name] == before || s.Env.Now().Before(s.retryAt[one.Name]) {
			continue
		}
		if _, err := s.Archive(ctx, one.Name, before); err == nil {
			s.done[one.Name] = before
		} else if ctx.Err() == nil {
			s.retryAt[one.Name] = s.Env.Now().Add(retryAfter)
			s.Log.Warn("archiving failed, and will be tried again", "series", one.Name, "error", err)
		}
	}
	return max(interval, time.Duration(len(all))*restPerSeries)
}

// compareAll halts each series that is older than its part of the archive. The database notices most restores by itself,
// but not a copy of its files.
func (s *Service) compareAll(ctx context.Context) error {
	limited, cancel := s.Env.WithTimeout(ctx, objectTimeout)
	defer cancel()
	names, err := s.Objects.Folders(limited, s.Store.Installation.String())
	for _, name := range names {
		if failure := s.Compare(ctx, name); fault.CodeOf(failure) != fault.NotFound {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Compare halts a series if the archive has a segment that is newer than the database.
func (s *Service) Compare(ctx context.Context, seriesName string) error {
	last, next, err := s.Unknown(ctx, seriesName)
	if err != nil || next == nil {
		return err
	}
	_, err = s.Runner.Change(ctx, seriesName, store.WholeSeries, func(tx *store.Tx, change *protocol.Change) error {
		if !change.Series.State.NeedsReconcile() && tx.Archive().Last().Nth == last.Nth {
			haltIfOlder(tx, change, next)
		}
		return nil
	})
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

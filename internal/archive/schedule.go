package archive

import (
	"context"
	"time"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/worker"
)

// schedule belongs to the worker.
type schedule struct {
	// listed means that uncompared has the series in the archive that have yet to be compared with the database.
	listed     bool
	uncompared []string
	// done has the date up to which this node has archived each series.
	done     map[string]string
	attempts Attempts
}

const (
	interval      = time.Second
	restPerSeries = 10 * time.Millisecond
)

// Worker applies archive_after_days. When it starts, it looks for segments that are newer than the database.
func (s *Service) Worker() worker.Worker {
	s.done = map[string]string{}
	return worker.Worker{Name: "archive", Step: s.step}
}

// Failures lists what the worker cannot do.
func (s *Service) Failures() []store.Failure { return s.attempts.Failures() }

func (s *Service) step(ctx context.Context) time.Duration {
	var all []*store.Series
	var now time.Time
	if s.Runner.Read(ctx, "", func(tx *store.Tx) error {
		all, now = tx.Catalog().WithArchiving(), tx.Now
		return nil
	}) != nil {
		return interval // the dispatcher's poll reports a database that fails
	}
	defer s.attempts.EndStep()
	if s.Objects != nil {
		s.attempts.Try(ctx, s.Log, now, Attempt{Consequence: "the archive has not been compared with the database", Work: func() error { return s.compareAll(ctx) }})
	}
	for _, one := range all {
		before := series.AddDays(one.Today(now), -one.ArchiveAfterDays)
		if one.Damage != nil || one.State.NeedsReconcile() || s.done[one.Name] == before {
			continue
		}
		if s.attempts.Try(ctx, s.Log, now, Attempt{Series: one.Name, Consequence: "old documents are not archived", Work: func() error {
			_, err := s.Archive(ctx, one.Name, before)
			return err
		}}) {
			s.done[one.Name] = before
		}
	}
	return max(interval, time.Duration(len(all))*restPerSeries)
}

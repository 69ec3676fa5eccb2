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
	compareAt  time.Time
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
	if s.Objects != nil && !s.Env.Now().Before(s.compareAt) {
		s.compareAll(ctx)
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

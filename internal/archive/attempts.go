package archive

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/store"
)

const minRetry, maxRetry = time.Second, 5 * time.Minute

// Attempts spaces out a worker's tries at work on the archive that fails, and keeps the failures for the attention list.
// The zero value has none.
type Attempts struct {
	mu      sync.Mutex
	failing map[string]*failing
}

type failing struct {
	store.Failure
	retryAt time.Time
	// wanted means that the worker's present step still has this work.
	wanted bool
}

// Attempt is some work on the archive.
type Attempt struct {
	// Series is empty for work on all of them.
	Series string
	// Consequence says what a failure means, and starts its message.
	Consequence string
	Work        func() error
}

// Try reports whether the work is done. After a failure it waits for as long as the work has been failing. now is the
// database's clock.
func (a *Attempts) Try(ctx context.Context, log *slog.Logger, now time.Time, attempt Attempt) (done bool) {
	if !a.isDue(attempt.Series, now) {
		return false
	}
	err := attempt.Work()
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil || ctx.Err() != nil {
		delete(a.failing, attempt.Series)
		return err == nil
	}
	since := now
	if earlier := a.failing[attempt.Series]; earlier != nil {
		since = earlier.Since
	} else {
		log.Warn(attempt.Consequence+"; this will be tried again", "series", attempt.Series, "error", err)
	}
	if a.failing == nil {
		a.failing = map[string]*failing{}
	}
	a.failing[attempt.Series] = &failing{
		Failure: store.Failure{Series: attempt.Series, Archive: true, Since: since, Cause: attempt.Consequence + ": " + err.Error()},
		retryAt: now.Add(min(max(now.Sub(since), minRetry), maxRetry)), wanted: true,
	}
	return false
}

func (a *Attempts) isDue(seriesName string, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	earlier := a.failing[seriesName]
	if earlier == nil {
		return true
	}
	earlier.wanted = true
	return !now.Before(earlier.retryAt)
}

// EndStep forgets the failures of work that the step no longer had, as after a change of settings.
func (a *Attempts) EndStep() {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.failing, func(_ string, one *failing) bool { return !one.wanted })
	for _, one := range a.failing {
		one.wanted = false
	}
}

// Failures lists them, in order of series.
func (a *Attempts) Failures() (failures []store.Failure) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, one := range a.failing {
		failures = append(failures, one.Failure)
	}
	slices.SortFunc(failures, func(a, b store.Failure) int { return cmp.Compare(a.Series, b.Series) })
	return failures
}

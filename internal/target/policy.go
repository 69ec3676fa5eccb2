package target

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gapless/gapless/internal/backoff"
)

// Policy is how a target is to be called.
type Policy struct {
	Timeout     time.Duration `yaml:"timeout"`
	Concurrency int           `yaml:"concurrency"`
	Rate        float64       `yaml:"rate"`
	Retry       Retry         `yaml:"retry"`
	Poll        time.Duration `yaml:"poll"`
	Settle      time.Duration `yaml:"settle"`
}

// Retry bounds the waits between calls, and how often one document may fail while others succeed.
type Retry struct {
	Min      time.Duration `yaml:"min"`
	Max      time.Duration `yaml:"max"`
	Attempts int           `yaml:"attempts"`
}

// DefaultPolicy holds the documented defaults.
func DefaultPolicy() Policy {
	return Policy{
		Timeout: 10 * time.Second, Concurrency: 64, Poll: 5 * time.Second, Settle: 10 * time.Minute,
		Retry: Retry{Min: 200 * time.Millisecond, Max: time.Minute, Attempts: 10},
	}
}

// grace is how long after its timeout an attempt's own node has to record it, before any node may take over.
const grace = 2 * time.Second

// Deadline is when a call that was stamped at start is given up.
func (p Policy) Deadline(start time.Time) time.Time { return start.Add(p.Timeout + grace) }

// SettledAt is when such a call can no longer take effect unseen.
func (p Policy) SettledAt(start time.Time) time.Time { return p.Deadline(start).Add(p.Settle) }

// MaxUnsettled bounds the numbers that an outage ties up: those of documents that are sending or uncertain.
func (p Policy) MaxUnsettled() int { return 2 * p.Concurrency }

// Backoff is the wait after a number of failures in a row, counted from 0, with jitter.
func (p Policy) Backoff(failures int, random *rand.Rand) time.Duration {
	wait := backoff.Exponential(p.Retry.Min, p.Retry.Max, failures)
	upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit) + 1)) }
	limit := p.Retry.Max - upTo(min(p.Retry.Max/4, p.Retry.Max-p.Retry.Min))
	return min(wait+upTo(wait/2), limit)
}

// PollWait is the wait before looking at a pending document again, after a number of earlier lookups.
func (p Policy) PollWait(lookups int) time.Duration {
	return backoff.Exponential(p.Poll, max(p.Retry.Max, 16*p.Poll), lookups)
}

const maxConcurrency = 100_000

// Check reports a setting that cannot work.
func (p Policy) Check() error {
	switch {
	case p.Timeout <= 0 || p.Poll <= 0 || p.Retry.Min <= 0:
		return errors.New("timeout, poll and retry.min must be more than 0")
	case p.Settle < 0:
		return errors.New("settle must not be negative")
	case p.Retry.Max < p.Retry.Min:
		return fmt.Errorf("retry.max is %s; it must be at least retry.min, %s", p.Retry.Max, p.Retry.Min)
	case p.Retry.Attempts < 1:
		return fmt.Errorf("retry.attempts is %d; use 1 or more", p.Retry.Attempts)
	case p.Concurrency < 1 || p.Concurrency > maxConcurrency:
		return fmt.Errorf("concurrency is %d; use 1 to %d", p.Concurrency, maxConcurrency)
	case p.Rate != 0 && !(p.Rate >= 0.001 && p.Rate <= 1e6):
		return fmt.Errorf("rate is %g; use 0.001 to 1000000 calls a second, or 0 for no limit", p.Rate)
	}
	return nil
}

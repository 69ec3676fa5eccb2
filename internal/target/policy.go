package target

import (
	"math/rand/v2"
	"time"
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

// Backoff is the wait after a number of failures in a row, counted from 0, with jitter.
func (p Policy) Backoff(failures int) time.Duration {
	wait := doubled(p.Retry.Min, p.Retry.Max, failures)
	return min(wait+rand.N(wait/2+1), p.Retry.Max-rand.N(min(p.Retry.Max/4, p.Retry.Max-p.Retry.Min)+1))
}

// PollWait is the wait before looking at a pending document again, after a number of earlier looks.
func (p Policy) PollWait(looks int) time.Duration {
	return doubled(p.Poll, max(p.Retry.Max, 16*p.Poll), looks)
}

func doubled(wait, ceiling time.Duration, times int) time.Duration {
	for ; times > 0 && wait < ceiling; times-- {
		wait *= 2
	}
	return min(wait, ceiling)
}

package events

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gapless/gapless/internal/backoff"
)

const (
	// A sink that is down is tried again within maxSinkBackoff, so that it is served soon after it is back.
	minBackoff     = 100 * time.Millisecond
	maxSinkBackoff = 4 * time.Second
	// An event that keeps failing while others arrive is tried again within maxSubjectBackoff.
	maxSubjectBackoff = 5 * time.Minute
	// While none arrives, a refusal may still be the sink's fault, such as a wrong secret.
	maxRefusalBackoff  = 30 * time.Second
	maxRetryAfter      = time.Hour
	maxFailingSubjects = 100_000
)

// retrySchedule decides when to try again. It is kept in memory, so a restart tries everything at once.
type retrySchedule struct {
	successes int64
	// sinkBackoffs counts those since the last success.
	sinkBackoffs int
	// notBefore is the end of the sink's Retry-After.
	notBefore time.Time
	failing   *lru.Cache[subject, failingSubject]
}

// failingSubject is a subject whose event has failed.
type failingSubject struct {
	// ownFailures counts its refusals, and its failures with another event's success before each.
	ownFailures int
	// successesSeen is the schedule's count at its last failure.
	successesSeen int64
	retryAt       time.Time
}

// newRetrySchedule remembers that many failing subjects. One that is forgotten is tried again early.
func newRetrySchedule(subjects int) *retrySchedule {
	failing, _ := lru.New[subject, failingSubject](subjects) // it refuses only a size below 1
	return &retrySchedule{failing: failing}
}

func (r *retrySchedule) recordSuccess(about subject) {
	r.successes++
	r.sinkBackoffs = 0
	r.failing.Remove(about)
}

// recordFailure reports whether the fault seems to be the event's own.
func (r *retrySchedule) recordFailure(about subject, refused bool) (ownFault bool) {
	s, known := r.failing.Get(about)
	longest := maxSubjectBackoff
	switch othersArrive := known && r.successes > s.successesSeen; {
	case othersArrive:
		s.ownFailures++
	case refused:
		s.ownFailures++
		longest = maxRefusalBackoff
	}
	s.successesSeen = r.successes
	ownFault = s.ownFailures > 0
	if ownFault {
		s.retryAt = time.Now().Add(backoff.Exponential(minBackoff, longest, s.ownFailures))
	}
	r.failing.Add(about, s)
	return ownFault
}

func (r *retrySchedule) backingOff(about subject) bool {
	s, known := r.failing.Get(about)
	return known && time.Now().Before(s.retryAt)
}

func (r *retrySchedule) recordRetryAfter(wait time.Duration) {
	until := time.Now().Add(min(wait, maxRetryAfter))
	if until.After(r.notBefore) {
		r.notBefore = until
	}
}

// retryAfter is what is left of the sink's Retry-After.
func (r *retrySchedule) retryAfter() time.Duration { return time.Until(r.notBefore) }

// nextSinkBackoff is how long to leave a sink alone to which nothing gets through. Each call doubles it.
func (r *retrySchedule) nextSinkBackoff() time.Duration {
	wait := backoff.Exponential(minBackoff, maxSinkBackoff, r.sinkBackoffs)
	r.sinkBackoffs++
	return max(wait, r.retryAfter())
}

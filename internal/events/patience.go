package events

import "time"

const (
	// A sink that is down is tried again within maxRest, so that it is served soon after it is back.
	minRest = 100 * time.Millisecond
	maxRest = 4 * time.Second
	// An event that keeps failing while others arrive is tried again within maxSubjectRest.
	maxSubjectRest = 5 * time.Minute
	maxRetryAfter  = time.Hour
	maxRemembered  = 100_000
)

// patience decides when to try again. It is kept in memory, so a restart tries everything at once.
type patience struct {
	successes int64
	// outages counts the rests since the last success.
	outages   int
	notBefore time.Time
	suspects  map[subject]suspect
}

// suspect is a subject whose event has failed.
type suspect struct {
	// strikes counts its failures with another event's success before each. successes is the count at its last.
	strikes   int
	successes int64
	next      time.Time
}

func doubled(wait, ceiling time.Duration, times int) time.Duration {
	const beyondAnyCeiling = 20
	return min(wait<<min(times, beyondAnyCeiling), ceiling)
}

func (p *patience) succeeded(about subject) {
	p.successes, p.outages = p.successes+1, 0
	delete(p.suspects, about)
}

// failed reports whether the fault seems to be the event's own.
func (p *patience) failed(about subject) (own bool) {
	if p.suspects == nil || len(p.suspects) >= maxRemembered {
		p.suspects = map[subject]suspect{}
	}
	s, known := p.suspects[about]
	if known && p.successes > s.successes {
		s.strikes++
	}
	if s.successes = p.successes; s.strikes > 0 {
		s.next = time.Now().Add(doubled(minRest, maxSubjectRest, s.strikes))
	}
	p.suspects[about] = s
	return s.strikes > 0
}

func (p *patience) resting(about subject) bool {
	s, known := p.suspects[about]
	return known && time.Now().Before(s.next)
}

func (p *patience) heed(retryAfter time.Duration) {
	if until := time.Now().Add(min(retryAfter, maxRetryAfter)); until.After(p.notBefore) {
		p.notBefore = until
	}
}

// rest is how long to leave a sink alone to which nothing gets through.
func (p *patience) rest() time.Duration {
	p.outages++
	return max(doubled(minRest, maxRest, p.outages-1), time.Until(p.notBefore))
}

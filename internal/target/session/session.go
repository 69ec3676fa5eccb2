// Package session keeps the one login that all calls to an account share.
package session

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gapless/gapless/internal/backoff"
	"github.com/gapless/gapless/internal/target"
)

// After a refused login the next waits, four times longer each time, since vendors lock an account that goes on trying.
const (
	firstPause = 5 * time.Second
	maxPause   = 15 * time.Minute
)

// Login is the result of one. It has a token, or else the answer says why not.
type Login struct {
	Token string
	// Expires is zero if only the target's refusal ends the session.
	Expires time.Time
	Failure target.Answer
	// Refused means that the credentials were, and that the failure is no outage.
	Refused bool
}

// Shared is ready to use as its zero value.
type Shared struct {
	logins singleflight.Group

	mu       sync.Mutex
	last     Login
	refusals int
}

// Call makes a call in the session, and logs in first if there is none. If call reports that the target refused the session
// and did nothing, it is repeated once in a new one. The answer is set only if no login worked, and is then NotTaken.
func (s *Shared) Call(ctx context.Context, logIn func(context.Context) Login, call func(token string) (expired bool)) *target.Answer {
	for range 2 {
		login := s.open(ctx, logIn)
		if login.Token == "" {
			failure := login.Failure
			failure.Outcome, failure.Detail, failure.UnknownCode = target.NotTaken, "the login failed: "+failure.Detail, ""
			return &failure
		}
		if !call(login.Token) {
			break
		}
		s.end(login.Token)
	}
	return nil
}

// current is the session, or a refusal whose pause has not passed.
func (s *Shared) current() (Login, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.last.Token != "" || s.last.Refused
	return s.last, known && (s.last.Expires.IsZero() || time.Now().Before(s.last.Expires))
}

func (s *Shared) open(ctx context.Context, logIn func(context.Context) Login) Login {
	if login, valid := s.current(); valid {
		return login
	}
	select {
	case shared := <-s.logins.DoChan("", func() (any, error) { return s.renew(ctx, logIn), nil }):
		login, _ := shared.Val.(Login)
		return login
	case <-ctx.Done():
		return Login{Failure: target.Answer{Detail: "no reply in time"}}
	}
}

func (s *Shared) renew(ctx context.Context, logIn func(context.Context) Login) Login {
	if login, valid := s.current(); valid {
		return login // another ended just before this one began
	}
	login := logIn(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if login.Refused {
		login.Expires = time.Now().Add(backoff.Exponential(firstPause, maxPause, 2*s.refusals))
		s.refusals++
	} else if login.Token != "" {
		s.refusals = 0
	}
	s.last = login
	return login
}

// end leaves alone a session that another call has opened meanwhile.
func (s *Shared) end(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.Token == token {
		s.last = Login{}
	}
}

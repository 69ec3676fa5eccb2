package tokens

import (
	"golang.org/x/time/rate"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/fault"
)

// Admit counts a request against the token's rate and its parent's. A second's worth may come at once.
func (t *Service) Admit(token *access.Token) error {
	if err := t.take(token.ID, token.Rate); err != nil {
		return err
	}
	return t.take(token.ParentID, token.ParentRate)
}

func (t *Service) take(id string, perSecond int) error {
	if perSecond == 0 {
		return nil
	}
	found, known := t.limiters.Load(id)
	if !known {
		found, _ = t.limiters.LoadOrStore(id, rate.NewLimiter(rate.Limit(perSecond), perSecond))
	}
	if limiter, _ := found.(*rate.Limiter); !limiter.Allow() {
		return fault.New(fault.RateLimited, "the token may make %d requests per second; try again shortly", perSecond)
	}
	return nil
}

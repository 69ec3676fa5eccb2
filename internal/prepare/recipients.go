package prepare

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/target"
)

const (
	// The authority's list changes through the day, and integrators refresh their copies every few hours.
	registrationLife = time.Hour
	maxRegistrations = 100_000
)

// recipients looks registrations up, and caches them.
type recipients struct {
	now   func() time.Time
	cache *lru.Cache[cacheKey, answer]
	// failing counts, by series, the rounds in a row in which no lookup was answered.
	failing sync.Map
}

type cacheKey struct {
	target string
	format.Recipient
}

// answer has a registration, or else says why the lookup failed.
type answer struct {
	registration *target.Registration
	failure      string
	at           time.Time
}

func newRecipients(now func() time.Time) *recipients {
	cache, _ := lru.New[cacheKey, answer](maxRegistrations) // it refuses only a size below 1
	return &recipients{now: now, cache: cache}
}

func (r *recipients) forget(targetName string, recipient format.Recipient) {
	r.cache.Remove(cacheKey{targetName, recipient})
}

func (r *recipients) failedRounds(seriesName string) int {
	stored, _ := r.failing.Load(seriesName)
	rounds, _ := stored.(int)
	return rounds
}

// lookUp asks once for each recipient that the cache lacks.
func (r *recipients) lookUp(ctx context.Context, t *outbound.Target, seriesName string, wanted []format.Recipient) map[format.Recipient]answer {
	answers := make(map[format.Recipient]answer, len(wanted))
	var lacking []format.Recipient
	for _, recipient := range wanted {
		cached, found := r.cache.Get(cacheKey{t.Name, recipient})
		if found && r.now().Sub(cached.at) < registrationLife {
			answers[recipient] = cached
		} else if !slices.Contains(lacking, recipient) {
			lacking = append(lacking, recipient)
		}
	}
	if len(lacking) == 0 {
		return answers
	}
	fresh := make([]answer, len(lacking))
	t.InParallel(len(lacking), func(i int) { fresh[i] = r.ask(ctx, t, lacking[i]) })
	r.failing.Store(seriesName, r.failedRounds(seriesName)+1)
	for i, recipient := range lacking {
		answers[recipient] = fresh[i]
		if fresh[i].failure == "" {
			r.cache.Add(cacheKey{t.Name, recipient}, fresh[i])
			r.failing.Delete(seriesName)
		}
	}
	return answers
}

func (r *recipients) ask(ctx context.Context, t *outbound.Target, recipient format.Recipient) answer {
	registration, reply := t.Recipient(ctx, recipient.TaxID, recipient.Kind)
	if reply.Outcome != target.Stored {
		return answer{failure: cmp.Or(reply.Detail, "no answer")}
	}
	return answer{registration: &registration, at: r.now()}
}

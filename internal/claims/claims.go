// Package claims decides who wins a resource: a bounded counter whose ranks go to the first who ask.
package claims

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/store"
)

const (
	maxTextBytes = 200
	// maxCapacity keeps a rank exact in any JSON reader.
	maxCapacity = 1 << 53
)

// Outcome is the answer to a claim.
type Outcome string

// The outcomes.
const (
	Won          Outcome = "won"
	AlreadyYours Outcome = "already_yours"
	Taken        Outcome = "taken"
)

// Answer has the claimant's win, unless the resource is taken.
type Answer struct {
	Outcome Outcome
	store.Win
}

// Service is safe for concurrent use.
type Service struct {
	store *store.Store
	// Claims on one resource share a transaction, which is what makes a contended one fast.
	claims batch.Batcher[*claim]
}

type claim struct {
	Answer
	done chan error
}

// New returns the resources of a store.
func New(s *store.Store) *Service {
	c := &Service{store: s}
	c.claims.Flush, c.claims.Fits = c.decide, batch.AtMost[*claim](1000)
	return c
}

// CheckText refuses what cannot be a name, a claimant or a claim's id.
func CheckText(what, text string) error {
	switch {
	case text == "":
		return fault.New(fault.Invalid, "%s is required", what)
	case len(text) > maxTextBytes:
		return fault.New(fault.Invalid, "%s has %d bytes; the limit is %d", what, len(text), maxTextBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fault.New(fault.Invalid, "%s must be UTF-8 without control characters", what)
	}
	return nil
}

func unknown(name string) error { return fault.New(fault.NotFound, "there is no resource %q", name) }

// Claim answers once the decision is durable. After an error, asking again is safe and tells the truth.
func (c *Service) Claim(ctx context.Context, name, claimant, claimID string) (Answer, error) {
	if err := cmp.Or(CheckText("name", name), CheckText("claimant", claimant), CheckText("claim_id", cmp.Or(claimID, "optional"))); err != nil {
		return Answer{}, err
	}
	asked := &claim{Answer{Win: store.Win{Claimant: claimant, ClaimID: claimID}}, make(chan error, 1)}
	c.claims.Add(name, asked)
	select {
	case err := <-asked.done:
		return asked.Answer, err
	case <-ctx.Done():
		return Answer{}, errors.Join(store.ErrUnavailable, ctx.Err())
	}
}

// decide commits even when nobody wins, so that no answer rests on a row that a failover could still lose.
func (c *Service) decide(name string, asked []*claim) {
	claimants := make([]string, len(asked))
	for i, one := range asked {
		claimants[i] = one.Claimant
	}
	err := c.store.Write(context.Background(), "", 0, func(tx *store.Tx) error {
		resource, earlier := tx.Claims().LockResource(name, claimants)
		if resource == nil {
			return unknown(name)
		}
		wins := award(resource, earlier, asked, tx.Now)
		if len(wins) > 0 {
			tx.Claims().SaveResource(resource, wins)
			tx.Claims().PublishWins(resource, wins)
		}
		return nil
	})
	for _, one := range asked {
		one.done <- err
	}
}

// award answers claims in order, and returns the new wins.
func award(resource *store.Resource, earlier []store.Win, asked []*claim, now time.Time) (wins []store.Win) {
	byClaimant := make(map[string]store.Win, len(earlier))
	for _, win := range earlier {
		byClaimant[win.Claimant] = win
	}
	for _, one := range asked {
		switch win, winner := byClaimant[one.Claimant]; {
		case winner:
			one.Answer = Answer{AlreadyYours, win}
		case resource.Winners >= resource.Capacity:
			one.Answer = Answer{Outcome: Taken}
		default:
			resource.Winners++
			one.Outcome, one.Rank, one.At = Won, resource.Winners, now
			byClaimant[one.Claimant], wins = one.Win, append(wins, one.Win)
		}
	}
	return wins
}

// Put creates a resource or changes its capacity, and reports whether it is new.
func (c *Service) Put(ctx context.Context, name string, capacity int64) (created bool, err error) {
	if err := CheckText("name", name); err != nil {
		return false, err
	} else if capacity < 1 || capacity > maxCapacity {
		return false, fault.New(fault.Invalid, "capacity is %d; use 1 to %d", capacity, int64(maxCapacity))
	}
	err = c.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		created = tx.Claims().AddResource(name, capacity)
		switch resource, _ := tx.Claims().LockResource(name, nil); {
		case resource == nil:
			return unknown(name)
		case capacity < resource.Winners:
			return fault.New(fault.Invalid, "capacity cannot be %d, because %d have already won", capacity, resource.Winners)
		default:
			resource.Capacity = capacity
			tx.Claims().SaveResource(resource, nil)
			return nil
		}
	})
	return created, err
}

func (c *Service) read(ctx context.Context, look func(*store.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	return c.store.Read(ctx, "", look)
}

// Get returns a resource with a page of its winners.
func (c *Service) Get(ctx context.Context, name string, afterRank int64, limit int) (resource *store.Resource, wins []store.Win, err error) {
	if err := CheckText("name", name); err != nil {
		return nil, nil, err
	}
	err = c.read(ctx, func(tx *store.Tx) error {
		resource, wins = tx.Claims().Resource(name), tx.Claims().Wins(name, afterRank, limit)
		if resource == nil {
			return unknown(name)
		}
		return nil
	})
	return resource, wins, err
}

// List returns a page in order of name: of the open resources, the taken ones, or with nil all.
func (c *Service) List(ctx context.Context, open *bool, after string, limit int) (resources []*store.Resource, err error) {
	err = c.read(ctx, func(tx *store.Tx) error {
		resources = tx.Claims().Resources(open, after, limit)
		return nil
	})
	return resources, err
}

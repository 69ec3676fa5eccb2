// Package access holds tokens and what they allow.
package access

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
)

// Scope is a kind of right.
type Scope string

// The scopes.
const (
	Submit   Scope = "submit"
	Read     Scope = "read"
	Payloads Scope = "payloads"
	Operate  Scope = "operate"
	Claim    Scope = "claim"
	Admin    Scope = "admin"
)

const (
	maxNameBytes = 100
	maxSeries    = 1000
)

// Rights are who someone is, and what they may do. The zero value may do nothing.
type Rights struct {
	// Name is the actor in the register.
	Name   string
	Scopes []Scope
	Series series.Set
	// Rate is in requests a second on one node, and 0 for no limit.
	Rate int
}

// Everything is the rights of an admin.
func Everything(name string) Rights { return Rights{Name: name, Scopes: []Scope{Admin}} }

// Has reports whether the rights include a scope.
func (r Rights) Has(scope Scope) bool {
	return slices.Contains(r.Scopes, scope) || slices.Contains(r.Scopes, Admin)
}

// Limited reports whether the rights end at some series.
func (r Rights) Limited() bool { return len(r.Series) > 0 }

// Sees reports whether a series is within the rights.
func (r Rights) Sees(seriesName string) bool { return r.Series.Has(seriesName) }

// IsTenant reports whether the rights have a pattern. They then reach the targets, sinks and tokens within it.
func (r Rights) IsTenant() bool {
	_, starts := r.Series.Split()
	return len(starts) > 0
}

// Owned are the names of the targets and sinks within the rights.
func (r Rights) Owned() series.Set { return r.Series.Patterns() }

// OwnsSink reports whether a sink is within the rights, by its name and by the events that it gets.
func (r Rights) OwnsSink(name string, of series.Set) bool {
	return r.Owned().Has(name) && r.Series.Covers(of)
}

// Allow refuses unless the rights have the scope in the series, or with "" in the whole installation.
func (r Rights) Allow(scope Scope, seriesName string) error {
	switch {
	case !r.Has(scope):
		return fault.New(fault.Forbidden, "this needs the scope %s, which token %q does not have", scope, r.Name)
	// Resources belong to no series, so whoever was given their scope by name has it.
	case r.Sees(seriesName) || scope == Claim && slices.Contains(r.Scopes, Claim):
		return nil
	}
	return fault.New(fault.Forbidden, "token %q is limited to the series %s", r.Name, strings.Join(r.Series, ", "))
}

// Check refuses rights that cannot be given to a token.
func (r Rights) Check() error {
	const known = "submit, read, payloads, operate, claim or admin"
	switch {
	case strings.TrimSpace(r.Name) == "" || len(r.Name) > maxNameBytes || !utf8.ValidString(r.Name) || strings.ContainsFunc(r.Name, unicode.IsControl):
		return fault.New(fault.Invalid, "name must be 1 to %d bytes of UTF-8, without control characters", maxNameBytes)
	case len(r.Scopes) == 0:
		return fault.New(fault.Invalid, "scopes is required; use "+known)
	case r.Rate < 0:
		return fault.New(fault.Invalid, "rate is %d; use 1 or more requests per second, or 0 for no limit", r.Rate)
	case len(r.Series) > maxSeries:
		return fault.New(fault.Invalid, "series has %d entries; the limit is %d", len(r.Series), maxSeries)
	}
	for i, scope := range r.Scopes {
		if !slices.Contains([]Scope{Submit, Read, Payloads, Operate, Claim, Admin}, scope) {
			return fault.New(fault.Invalid, "scopes[%d] is %.40q; use "+known, i, scope)
		}
	}
	for i, name := range r.Series {
		if !series.ValidEntry(name) {
			return fault.New(fault.Invalid, "series[%d] is %.100q, which is not valid; use a series name, or the start of a name followed by *", i, name)
		}
	}
	return nil
}

// Token is what is stored about one. Its secret is not.
type Token struct {
	ID, Hash string
	Rights
	CreatedBy string
	// The last two are zero for never.
	CreatedAt, ExpiresAt, RevokedAt time.Time
	// A token that a tenant has made also counts against the rate of the one that the tenant was given.
	ParentID   string
	ParentRate int
}

// Grant limits a new token to what its maker has. What it leaves out, it gets from the maker.
func (t *Token) Grant(child *Token) error {
	if !t.Limited() {
		return nil
	}
	if !child.Limited() {
		child.Series = t.Series
	}
	child.ExpiresAt = cmp.Or(child.ExpiresAt, t.ExpiresAt)
	child.ParentID, child.ParentRate = t.ParentID, t.ParentRate
	if t.ParentID == "" {
		child.ParentID, child.ParentRate = t.ID, t.Rate
	}
	child.Rate = cmp.Or(child.Rate, t.Rate)
	switch {
	case !t.Series.Covers(child.Series):
		return fault.New(fault.Forbidden, "token %q can grant only the series %s", t.Name, strings.Join(t.Series, ", "))
	case slices.Contains(child.Scopes, Claim) && !slices.Contains(t.Scopes, Claim):
		return fault.New(fault.Forbidden, "token %q cannot grant the scope claim, which it does not have", t.Name)
	case t.Rate > 0 && child.Rate > t.Rate:
		return fault.New(fault.Forbidden, "token %q can grant a rate of at most %d", t.Name, t.Rate)
	case !t.ExpiresAt.IsZero() && child.ExpiresAt.After(t.ExpiresAt):
		return fault.New(fault.Forbidden, "token %q cannot create a token that expires later than itself, at %s", t.Name, t.ExpiresAt.Format(time.RFC3339))
	}
	return nil
}

// ValidID reports whether a text could be a token's id.
func ValidID(id string) bool { return series.ValidName(id) }

// CheckAt refuses a token that is revoked, or has expired by now.
func (t *Token) CheckAt(now time.Time) error {
	switch {
	case !t.RevokedAt.IsZero():
		return fault.New(fault.Unauthorized, "the token has been revoked")
	case !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt):
		return fault.New(fault.Unauthorized, "the token has expired")
	}
	return nil
}

// NewSecret returns the secret of a new token.
func NewSecret() string { return "gapless_" + rand.Text() }

// Hash needs no salt or stretching, since a secret has 130 random bits.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

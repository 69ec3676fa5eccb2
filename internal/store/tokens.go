package store

import (
	"strings"

	"github.com/gapless/gapless/internal/access"
)

// Tokens is the table tokens.
type Tokens Tx

// Tokens gives access to it.
func (tx *Tx) Tokens() *Tokens { return (*Tokens)(tx) }

// Add stores a new token.
func (tx *Tokens) Add(t *access.Token) {
	scopes := make([]string, len(t.Scopes))
	for i, scope := range t.Scopes {
		scopes[i] = string(scope)
	}
	tx.exec(`INSERT INTO tokens (id, hash, name, scopes, series, created_by, created_at, expires_at, revoked_at, rate, parent_id, parent_rate)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9, $10, $11)`,
		t.ID, t.Hash, t.Name, strings.Join(scopes, " "), strings.Join(t.Series, " "), t.CreatedBy, micros(t.CreatedAt), micros(t.ExpiresAt),
		t.Rate, t.ParentID, t.ParentRate)
}

// Get returns nil if there is none with the id.
func (tx *Tokens) Get(id string) *access.Token {
	token, _ := first(query(tx, scanToken, selectTokens+`WHERE id = $1`, id))
	return token
}

// Revoke changes nothing about one that is revoked already.
func (tx *Tokens) Revoke(id string) {
	tx.exec(`UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at = 0`, id, micros(tx.Now))
}

const selectTokens = `SELECT id, hash, name, scopes, series, created_by, created_at, expires_at, revoked_at, rate, parent_id, parent_rate FROM tokens ` //nolint:gosec // a query

func scanToken(r row) (*access.Token, error) {
	var t access.Token
	var scopes, series string
	var created, expires, revoked int64
	err := r.Scan(&t.ID, &t.Hash, &t.Name, &scopes, &series, &t.CreatedBy, &created, &expires, &revoked, &t.Rate, &t.ParentID, &t.ParentRate)
	for scope := range strings.FieldsSeq(scopes) {
		t.Scopes = append(t.Scopes, access.Scope(scope))
	}
	t.Series = strings.Fields(series)
	t.CreatedAt = instant(created)
	t.ExpiresAt = instant(expires)
	t.RevokedAt = instant(revoked)
	return &t, err
}

// List returns a page of them, revoked and expired ones too, in order of id.
func (tx *Tokens) List(after string, limit int) []*access.Token {
	return query(tx, scanToken, selectTokens+`WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// ByHash returns those that have one of the hashes.
func (tx *Tokens) ByHash(hashes []string) []*access.Token {
	return query(tx, scanToken, selectTokens+`WHERE hash = ANY($1)`, hashes)
}

package store

import (
	"strings"

	"github.com/gapless/gapless/internal/access"
)

// AddToken stores a new token.
func (tx *Tx) AddToken(t *access.Token) {
	scopes := make([]string, len(t.Scopes))
	for i, scope := range t.Scopes {
		scopes[i] = string(scope)
	}
	tx.exec(`INSERT INTO tokens (id, hash, name, scopes, series, created_by, created_at, expires_at, revoked_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0)`,
		t.ID, t.Hash, t.Name, strings.Join(scopes, " "), strings.Join(t.Series, " "), t.CreatedBy, micros(t.CreatedAt), micros(t.ExpiresAt))
}

// RevokeToken returns the token, or nil. Revoking it again changes nothing.
func (tx *Tx) RevokeToken(id string) *access.Token {
	tx.exec(`UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at = 0`, id, micros(tx.Now))
	token, _ := first(query(tx, scanToken, selectTokens+`WHERE id = $1`, id))
	return token
}

const selectTokens = `SELECT id, hash, name, scopes, series, created_by, created_at, expires_at, revoked_at FROM tokens ` //nolint:gosec // a query

func scanToken(r row) (*access.Token, error) {
	var t access.Token
	var scopes, series string
	var created, expires, revoked int64
	err := r.Scan(&t.ID, &t.Hash, &t.Name, &scopes, &series, &t.CreatedBy, &created, &expires, &revoked)
	for scope := range strings.FieldsSeq(scopes) {
		t.Scopes = append(t.Scopes, access.Scope(scope))
	}
	t.Series, t.CreatedAt, t.ExpiresAt, t.RevokedAt = strings.Fields(series), instant(created), instant(expires), instant(revoked)
	return &t, err
}

// Tokens returns a page of them, revoked and expired ones too, in order of id.
func (tx *Tx) Tokens(after string, limit int) []*access.Token {
	return query(tx, scanToken, selectTokens+`WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// TokensByHash returns those that have one of the hashes.
func (tx *Tx) TokensByHash(hashes []string) []*access.Token {
	return query(tx, scanToken, selectTokens+`WHERE hash = ANY($1)`, hashes)
}

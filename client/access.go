package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The scopes of a token.
const (
	ScopeSubmit   = "submit"
	ScopeRead     = "read"
	ScopePayloads = "payloads"
	ScopeOperate  = "operate"
	ScopeClaim    = "claim"
	ScopeAdmin    = "admin"
)

// Rights are who a token is, and what it may do.
type Rights struct {
	Name   string   `json:"name" doc:"The register records this name as the actor."`
	Scopes []string `json:"scopes" doc:"submit, read, payloads, operate, claim or admin."`
	Series []string `json:"series" required:"false" doc:"Empty means all series. An entry may end in *."`
	Rate   int      `json:"rate,omitempty" doc:"Requests per second on one node. 0 means no limit."`
}

// TokenRequest asks for a new token.
type TokenRequest struct {
	Rights
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
}

// Token is a stored token.
type Token struct {
	ID string `json:"id"`
	Rights
	Secret    string     `json:"token,omitempty" doc:"Shown once, when it is created."`
	CreatedBy string     `json:"created_by"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
	RevokedAt *time.Time `json:"revoked_at"`
	Warnings  []string   `json:"warnings,omitempty" doc:"Only when it is created."`
}

// TokenPage is a page of tokens.
type TokenPage struct {
	Tokens []Token `json:"tokens"`
	Next   *string `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// WhoAmI returns the rights of the client's own token.
func (c *Client) WhoAmI(ctx context.Context) (*Rights, error) {
	return call[Rights](ctx, c, request{http.MethodGet, "/v1/whoami", nil, nil})
}

// CreateToken returns the only copy of the token's secret.
func (c *Client) CreateToken(ctx context.Context, wanted TokenRequest) (*Token, error) {
	return call[Token](ctx, c, request{http.MethodPost, "/v1/tokens", nil, wanted})
}

// Tokens returns a page of them, revoked and expired ones too.
func (c *Client) Tokens(ctx context.Context, page Page) (*TokenPage, error) {
	return call[TokenPage](ctx, c, request{http.MethodGet, "/v1/tokens", page.values(), nil})
}

// RevokeToken ends a token, on every node within seconds.
func (c *Client) RevokeToken(ctx context.Context, id string) (*Token, error) {
	return call[Token](ctx, c, request{http.MethodDelete, "/v1/tokens/" + segment(id), nil, nil})
}

// SealingKey is a key in a node's keyring.
type SealingKey struct {
	ID          int        `json:"id"`
	State       string     `json:"state" enum:"sealing,old,unused" doc:"old: stored values may need it. unused: not active yet, or retired."`
	ActivatedAt *time.Time `json:"activated_at"`
	LackedBy    []string   `json:"lacked_by" doc:"The running nodes whose keyrings do not have this key."`
}

// Keyring lists a node's keys, newest first.
type Keyring struct {
	Keys []SealingKey `json:"keys"`
}

// Resealing is the result of a moment's resealing.
type Resealing struct {
	Resealed int     `json:"resealed"`
	Next     *string `json:"next" doc:"Pass it as after in the next call. Null when the work is done."`
}

// Keyring returns the keys of the node that answers.
func (c *Client) Keyring(ctx context.Context) (*Keyring, error) {
	return call[Keyring](ctx, c, request{http.MethodGet, "/v1/keys", nil, nil})
}

// RotateKey adds a key to the node's keyring, and seals with it once every running node has it.
func (c *Client) RotateKey(ctx context.Context) (*Keyring, error) {
	return call[Keyring](ctx, c, request{http.MethodPost, "/v1/keys/rotate", nil, nil})
}

// Reseal puts some stored values under the newest key. after is empty at first, and then the last answer's Next.
func (c *Client) Reseal(ctx context.Context, after string) (*Resealing, error) {
	return call[Resealing](ctx, c, request{http.MethodPost, "/v1/keys/reseal", url.Values{"after": {after}}, nil})
}

// RetireKey removes a key that no stored value needs.
func (c *Client) RetireKey(ctx context.Context, id int) (*Keyring, error) {
	return call[Keyring](ctx, c, request{http.MethodDelete, "/v1/keys/" + strconv.Itoa(id), nil, nil})
}

// Package tokens creates, revokes and recognises tokens.
package tokens

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const (
	// memory is how long a node believes what it has read, and so how soon it hears of a revocation.
	memory      = time.Second
	readTimeout = 5 * time.Second
)

// Service is safe for concurrent use.
type Service struct {
	store *store.Store
	log   *slog.Logger
	// first is the token that is not stored, and works when the database does not.
	first access.Token

	// lookups share a query, so that a flood of wrong tokens takes one connection.
	lookups batch.Batcher[*lookup]
	known   sync.Map
	// limiters are by the id of a token with a rate.
	limiters sync.Map
}

type lookup struct {
	hash  string
	token *access.Token
	began time.Time
	done  chan error
}

// New returns the tokens of a node, whose first admin has a secret and a name.
func New(s *store.Store, adminSecret, adminName string, log *slog.Logger) *Service {
	t := &Service{store: s, log: log, first: access.Token{Hash: access.Hash(adminSecret), Rights: access.Everything(adminName)}}
	t.lookups.Flush, t.lookups.Fits = t.lookUp, batch.AtMost[*lookup](1000)
	return t
}

var (
	errNone    = fault.New(fault.Unauthorized, "the request needs a valid token, as in Authorization: Bearer TOKEN")
	errUnknown = fault.New(fault.Unauthorized, "the server does not know this token; it may be mistyped, or belong to another installation")
)

// Recognise returns the token of a secret that is neither revoked nor expired. It must not be changed.
func (t *Service) Recognise(ctx context.Context, secret string) (*access.Token, error) {
	if secret == "" {
		return nil, errNone
	}
	hash := access.Hash(secret)
	if subtle.ConstantTimeCompare([]byte(hash), []byte(t.first.Hash)) == 1 {
		return &t.first, nil
	}
	remembered, _ := t.known.Load(hash)
	if earlier, ok := remembered.(*lookup); ok && time.Since(earlier.began) < memory {
		return earlier.token, nil
	}
	l := &lookup{hash: hash, began: time.Now(), done: make(chan error, 1)}
	t.lookups.Add("", l)
	select {
	case err := <-l.done:
		return l.token, err
	case <-ctx.Done():
		return nil, errors.Join(store.ErrUnavailable, ctx.Err())
	}
}

func (t *Service) lookUp(_ string, lookups []*lookup) {
	hashes := make([]string, len(lookups))
	for i, l := range lookups {
		hashes[i] = l.hash
	}
	verdicts, byHash := map[string]error{}, map[string]*access.Token{}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	err := t.store.Read(ctx, "", func(tx *store.Tx) error {
		for _, token := range tx.Tokens().ByHash(hashes) {
			verdicts[token.Hash], byHash[token.Hash] = token.CheckAt(tx.Now), token
		}
		return nil
	})
	for _, l := range lookups {
		switch verdict, found := verdicts[l.hash]; {
		case err != nil:
			l.done <- err
		case !found:
			l.done <- errUnknown
		case verdict != nil:
			t.known.Delete(l.hash)
			l.done <- verdict
		default:
			l.token = byHash[l.hash]
			t.known.Store(l.hash, l)
			l.done <- nil
		}
	}
}

// Create returns a new token with its secret, which is never shown again. expires is zero for never.
func (t *Service) Create(ctx context.Context, rights access.Rights, expires time.Time, by *access.Token) (token *access.Token, secret string, err error) {
	if err := rights.Check(); err != nil {
		return nil, "", err
	}
	const idLength = 12
	secret = access.NewSecret()
	token = &access.Token{
		ID: strings.ToLower(rand.Text()[:idLength]), Hash: access.Hash(secret), Rights: rights, CreatedBy: by.Name, ExpiresAt: expires.Truncate(time.Microsecond).UTC(),
	}
	if err := by.Grant(token); err != nil {
		return nil, "", err
	}
	if err := t.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		token.CreatedAt = tx.Now
		if token.CheckAt(tx.Now) != nil {
			return fault.New(fault.Invalid, "expires_at must be in the future")
		}
		tx.Tokens().Add(token)
		return nil
	}); err != nil {
		return nil, "", err
	}
	t.log.Info("token created", "id", token.ID, "name", token.Name, "scopes", token.Scopes, "actor", by.Name)
	return token, secret, nil
}

// Revoke ends a token: on every node within a second.
func (t *Service) Revoke(ctx context.Context, id string, by access.Rights) (token *access.Token, err error) {
	if err := t.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		if access.ValidID(id) {
			token = tx.Tokens().Get(id)
		}
		if token == nil || !by.Series.Covers(token.Series) {
			return fault.New(fault.NotFound, "there is no token with that id")
		}
		tx.Tokens().Revoke(id)
		token = tx.Tokens().Get(id)
		return nil
	}); err != nil {
		return nil, err
	}
	t.known.Delete(token.Hash)
	t.log.Info("token revoked", "id", token.ID, "name", token.Name, "actor", by.Name)
	return token, nil
}

// List returns a page of the tokens that reach no further than some series.
func (t *Service) List(ctx context.Context, within series.Set, after string, limit int) (list []*access.Token, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err = t.store.Read(ctx, "", func(tx *store.Tx) error {
		const pageSize = 2000
		for more := true; more && len(list) < limit; {
			page := tx.Tokens().List(after, pageSize)
			for _, token := range page {
				after = token.ID
				if within.Covers(token.Series) && len(list) < limit {
					list = append(list, token)
				}
			}
			more = len(page) == pageSize
		}
		return nil
	})
	return list, err
}

package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/series"
)

func (h *Handler) addTokenRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/whoami", id: "whoami", scope: anyToken, summary: "Show the rights of the request's token"},
		func(ctx context.Context, _ *struct{}) (*reply[client.Rights], error) {
			return &reply[client.Rights]{wireRights(visitOf(ctx).Rights)}, nil
		})
	add(h, route{
		method: http.MethodPost, path: "/v1/tokens", id: "create-token", scope: access.Admin, forTenants: true, status: http.StatusCreated, summary: "Create a token",
	}, h.createToken)
	add(h, route{method: http.MethodGet, path: "/v1/tokens", id: "list-tokens", scope: access.Admin, forTenants: true, summary: "List tokens"}, h.listTokens)
	add(h, route{method: http.MethodDelete, path: "/v1/tokens/{id}", id: "revoke-token", scope: access.Admin, forTenants: true, summary: "Revoke a token"}, h.revokeToken)
}

func wireRights(rights access.Rights) client.Rights {
	wire := client.Rights{Name: rights.Name, Series: rights.Series, Rate: rights.Rate}
	for _, scope := range rights.Scopes {
		wire.Scopes = append(wire.Scopes, string(scope))
	}
	return wire
}

func wireToken(t *access.Token) client.Token {
	return client.Token{
		ID: t.ID, Rights: wireRights(t.Rights), CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt, ExpiresAt: optional(t.ExpiresAt), RevokedAt: optional(t.RevokedAt),
	}
}

func (h *Handler) createToken(ctx context.Context, in *struct{ JSONBody[client.TokenRequest] }) (*reply[client.Token], error) {
	wanted, err := in.decode()
	if err != nil {
		return nil, err
	}
	rights := access.Rights{Name: wanted.Name, Series: wanted.Series, Rate: wanted.Rate}
	for _, scope := range wanted.Scopes {
		rights.Scopes = append(rights.Scopes, access.Scope(scope))
	}
	var expires time.Time
	if wanted.ExpiresAt != nil {
		expires = *wanted.ExpiresAt
	}
	token, secret, err := h.Tokens.Create(ctx, rights, expires, visitOf(ctx).Token)
	if err != nil {
		return nil, err
	}
	created := wireToken(token)
	created.Secret = secret
	created.Warnings = h.warningsAbout(ctx, token.Series, "revoke the token")
	return &reply[client.Token]{created}, nil
}

// warningsAbout fails for nothing, since what it is about has been stored.
func (h *Handler) warningsAbout(ctx context.Context, named series.Set, remedy string) []string {
	unknown, _ := h.Query.UnknownSeries(ctx, named)
	return converted(unknown, func(name string) string {
		return "there is no series " + name + " yet; if the name is mistyped, " + remedy
	})
}

func (h *Handler) listTokens(ctx context.Context, in *Paging) (*reply[client.TokenPage], error) {
	if in.After != "" && !access.ValidID(in.After) {
		return nil, badCursor()
	}
	list, err := h.Tokens.List(ctx, visitOf(ctx).Series, in.After, in.Limit+1)
	list, next := page(list, in.Limit, func(last *access.Token) string { return last.ID })
	return &reply[client.TokenPage]{client.TokenPage{Tokens: converted(list, wireToken), Next: next}}, err
}

type tokenInput struct {
	ID string `path:"id"`
}

func (h *Handler) revokeToken(ctx context.Context, in *tokenInput) (*reply[client.Token], error) {
	token, err := h.Tokens.Revoke(ctx, in.ID, visitOf(ctx).Rights)
	if err != nil {
		return nil, err
	}
	return &reply[client.Token]{wireToken(token)}, nil
}

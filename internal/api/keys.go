package api

import (
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/keys"
)

type keyInput struct {
	ID int `path:"id"`
}

type resealInput struct {
	After string `query:"after" doc:"The value of next from the previous call."`
}

func (h *Handler) addKeyRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/keys", id: "list-keys", scope: access.Admin, summary: "List the keys in this node's keyring"},
		func(ctx context.Context, _ *struct{}) (*reply[client.Keyring], error) {
			return h.keyringAfter(ctx, nil)
		})
	add(h, route{method: http.MethodPost, path: "/v1/keys/rotate", id: "rotate-key", scope: access.Admin, summary: "Add a key, and encrypt with it once every node has it"},
		func(ctx context.Context, _ *struct{}) (*reply[client.Keyring], error) {
			return h.keyringAfter(ctx, h.Keys.Rotate(ctx, visitOf(ctx).Name))
		})
	add(h, route{method: http.MethodDelete, path: "/v1/keys/{id}", id: "retire-key", scope: access.Admin, summary: "Remove a key that no stored value needs"},
		func(ctx context.Context, in *keyInput) (*reply[client.Keyring], error) {
			if err := h.Archive.RequireRecorded(ctx); err != nil {
				return nil, err
			}
			return h.keyringAfter(ctx, h.Keys.Retire(ctx, in.ID, visitOf(ctx).Name))
		})
	add(h, route{method: http.MethodPost, path: "/v1/keys/reseal", id: "reseal", scope: access.Admin, summary: "Encrypt a batch of stored values again, with the newest key"},
		func(ctx context.Context, in *resealInput) (*reply[client.Resealing], error) {
			next, resealed, err := h.Keys.Reseal(ctx, in.After)
			return &reply[client.Resealing]{client.Resealing{Resealed: resealed, Next: optional(next)}}, err
		})
}

// keyringAfter answers with the keyring, unless what came before has failed.
func (h *Handler) keyringAfter(ctx context.Context, err error) (*reply[client.Keyring], error) {
	if err != nil {
		return nil, err
	}
	list, err := h.Keys.List(ctx)
	return &reply[client.Keyring]{client.Keyring{Keys: converted(list, func(key keys.Key) client.SealingKey {
		return client.SealingKey{ID: key.ID, State: key.State, ActivatedAt: optional(key.ActivatedAt), LackedBy: key.LackedBy}
	})}}, err
}

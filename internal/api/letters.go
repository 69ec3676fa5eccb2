package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/store"
)

const letterPath = "/v1/dead-letters/{id}"

type letterInput struct {
	ID int64 `path:"id"`
}

func (h *Handler) addLetterRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/dead-letters", id: "list-dead-letters", scope: access.Read, filters: true, summary: "List dead letters"}, h.listLetters)
	answersWith(add(h, route{
		method: http.MethodGet, path: letterPath + "/message", id: "get-dead-letter-message", scope: access.Payloads, filters: true,
		summary: "Get a dead letter's message, as it arrived",
	}, func(ctx context.Context, in *letterInput) (*bytesReply, error) {
		letter, err := h.Inbox.Letter(ctx, in.ID, visitOf(ctx).Sees)
		if err != nil {
			return nil, err
		}
		return &bytesReply{"application/octet-stream", letter.Body}, nil
	}), "string", "application/octet-stream")
	h.addLetterAction(route{
		method: http.MethodPost, path: letterPath + "/replay", id: "replay-dead-letter", summary: "Process a dead letter again and delete it; if it is refused again, it stays",
	}, h.Inbox.Replay)
	h.addLetterAction(route{method: http.MethodDelete, path: letterPath, id: "drop-dead-letter", summary: "Delete a dead letter"}, h.Inbox.Drop)
}

func (h *Handler) addLetterAction(r route, act func(context.Context, *store.Letter, string) error) {
	r.scope, r.filters = access.Operate, true
	add(h, r, func(ctx context.Context, in *letterInput) (*reply[client.DeadLetter], error) {
		letter, err := h.Inbox.Letter(ctx, in.ID, visitOf(ctx).Sees)
		if err != nil {
			return nil, err
		}
		return &reply[client.DeadLetter]{export.DeadLetter(letter)}, act(ctx, letter, visitOf(ctx).Name)
	})
}

type lettersInput struct {
	Paging
	Kept bool `query:"kept" doc:"List the cancels and revocations that are waiting, instead of the dead letters."`
}

func (h *Handler) listLetters(ctx context.Context, in *lettersInput) (*reply[client.DeadLetterPage], error) {
	after, err := in.afterID()
	if err != nil {
		return nil, err
	}
	state := store.Dead
	if in.Kept {
		state = store.Kept
	}
	letters, err := h.Inbox.Letters(ctx, state, visitOf(ctx).Series, after, in.Limit+1)
	letters, next := page(letters, in.Limit, func(last *store.Letter) string { return strconv.FormatInt(last.ID, 10) })
	return &reply[client.DeadLetterPage]{client.DeadLetterPage{DeadLetters: converted(letters, export.DeadLetter), Next: next}}, err
}

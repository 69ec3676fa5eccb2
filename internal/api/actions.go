package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/repair"
)

type actionInput[T any] struct {
	InDocument
	JSONBody[T]
}

type requiredReason struct {
	Reason string `json:"reason" doc:"The register keeps it for ever."`
}

type seriesInput[T any] struct {
	InSeries
	JSONBody[T]
}

func actionOf(ctx context.Context, in InDocument, reason string) repair.Request {
	return repair.Request{Series: in.Series, Key: in.key(), Act: actOf(ctx, reason)}
}

// addAction registers POST D/name.
func addAction[T any](h *Handler, name, summary string, run func(context.Context, InDocument, T) (*protocol.View, error)) {
	r := route{method: http.MethodPost, path: documentPath + "/" + name, id: name, scope: access.Operate, summary: summary}
	if name == "cancel" {
		r.scope, r.orScope = access.Submit, access.Operate
	}
	add(h, r,
		func(ctx context.Context, in *actionInput[T]) (*reply[*client.Document], error) {
			body, err := in.decodeWithPayload(h.Intake.MaxPayloadBytes())
			if err != nil {
				return nil, err
			}
			return documentReply(run(ctx, in.InDocument, body))
		})
}

// addSeriesAction registers a POST on a series, with a JSON answer.
func addSeriesAction[T, Out any](h *Handler, r route, run func(ctx context.Context, seriesName string, body T) (*reply[Out], error)) {
	r.method, r.path, r.scope = http.MethodPost, seriesPath+r.path, cmp.Or(r.scope, access.Operate)
	add(h, r, func(ctx context.Context, in *seriesInput[T]) (*reply[Out], error) {
		body, err := in.decode()
		if err != nil {
			return nil, err
		}
		return run(ctx, in.Series, body)
	})
}

func (h *Handler) addActionRoutes() {
	addAction(h, "cancel", "Withdraw a document that has no number", func(ctx context.Context, in InDocument, body client.Cancellation) (*protocol.View, error) {
		return h.Repair.Cancel(ctx, actionOf(ctx, in, body.Reason), body.Ahead)
	})
	addAction(h, "amend", "Give new content to a document that is queued, cancelled, failed, or held as rejected or exhausted",
		func(ctx context.Context, in InDocument, body client.Amendment) (*protocol.View, error) {
			return h.Repair.Amend(ctx, actionOf(ctx, in, body.Reason), repair.Amendment{Payload: body.Payload, Date: body.IssueDate, Prefix: body.Prefix})
		})
	addAction(h, "void", "Give up a held document and its number", func(ctx context.Context, in InDocument, body client.Voiding) (*protocol.View, error) {
		return h.Repair.Void(ctx, actionOf(ctx, in, body.Reason), body.Force)
	})
	addAction(h, "retry", "Send a held document again", func(ctx context.Context, in InDocument, body client.Reason) (*protocol.View, error) {
		return h.Repair.Retry(ctx, actionOf(ctx, in, body.Reason))
	})
	addAction(h, "erase", "Remove a final document's payloads, its search entries and the target's messages about it",
		func(ctx context.Context, in InDocument, body client.Reason) (*protocol.View, error) {
			return h.Repair.Erase(ctx, actionOf(ctx, in, body.Reason))
		})
	for _, plain := range []struct {
		name, summary string
		run           func(context.Context, repair.Request) (*protocol.View, error)
	}{
		{"release", "Free a held document's number for another document", h.Repair.Release},
		{"confirm", "Attest that the target has accepted a held document", h.Repair.Confirm},
		{"revoke", "Withdraw an issued document, at the target too", h.Repair.Revoke},
		{"acknowledge", "Record how a failed delivery has been dealt with", h.Repair.Acknowledge},
	} {
		addAction(h, plain.name, plain.summary, func(ctx context.Context, in InDocument, body requiredReason) (*protocol.View, error) {
			return plain.run(ctx, actionOf(ctx, in, body.Reason))
		})
	}
	addSeriesAction(h, route{path: "/retry", id: "retry-all", summary: "Retry every held document that can be"},
		func(ctx context.Context, seriesName string, body client.Reason) (*reply[client.RetryResult], error) {
			retried, skipped, err := h.Repair.RetryAll(ctx, seriesName, actOf(ctx, body.Reason))
			return &reply[client.RetryResult]{client.RetryResult{Retried: retried, Skipped: skipped}}, err
		})
	addSeriesAction(h, route{path: "/void", id: "void-number", summary: "Give up a released number that has no document"},
		func(ctx context.Context, seriesName string, body client.NumberVoiding) (*reply[client.Number], error) {
			if err := h.Repair.VoidNumber(ctx, seriesName, body.Number, actOf(ctx, body.Reason)); err != nil {
				return nil, err
			}
			return h.getNumber(ctx, &numberInput{InSeries{seriesName}, body.Number})
		})
}

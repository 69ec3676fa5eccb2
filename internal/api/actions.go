package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/repair"
)

type actionInput[T any] struct {
	InDocument
	JSONBody[T]
}

// The names of these two are in the OpenAPI file, and so in generated clients.
type requiredReason struct {
	Reason  string `json:"reason" doc:"The register keeps it permanently."`
	Force   bool   `json:"force,omitempty" doc:"Only for release. You confirm that the target does not have the undecidable document."`
	Version *int   `json:"version,omitempty" doc:"If the document has another version, the answer is 409 stale and nothing changes."`
}

type reason struct {
	Reason  string `json:"reason,omitempty"`
	Version *int   `json:"version,omitempty" doc:"Only for an action on a document. If the document has another version, the answer is 409 stale and nothing changes."`
}

// addReasonedAction registers an action on a series that takes a reason.
func addReasonedAction[Out any](h *Handler, r route, run func(ctx context.Context, seriesName string, act document.Act) (*reply[Out], error)) {
	addSeriesAction(h, r, func(ctx context.Context, seriesName string, body reason) (*reply[Out], error) {
		if body.Version != nil {
			return nil, fault.New(fault.Invalid, "version is only for an action on one document")
		}
		return run(ctx, seriesName, actOf(ctx, body.Reason))
	})
}

type seriesInput[T any] struct {
	InSeries
	JSONBody[T]
}

func actionOf(ctx context.Context, in InDocument, reason string, version *int) repair.Request {
	return repair.Request{Series: in.Series, Key: in.key(), Act: actOf(ctx, reason), Version: version}
}

// addAction registers POST D/name.
func addAction[T any](h *Handler, name, summary string, run func(context.Context, InDocument, T) (*protocol.View, error)) {
	r := route{method: http.MethodPost, path: documentPath + "/" + name, id: name, scope: access.Operate, summary: summary}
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

// cancel keeps only an operator's cancel for later. A producer takes any success to mean that the document is cancelled.
func (h *Handler) cancel(ctx context.Context, in *actionInput[client.Cancellation]) (*replyWithStatus[*client.Document], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	}
	request := actionOf(ctx, in.InDocument, body.Reason, body.Version)
	var view *protocol.View
	var kept bool
	if visitOf(ctx).Allow(access.Operate, in.Series) == nil {
		view, kept, err = h.Inbox.Cancel(ctx, request, body.Ahead)
	} else {
		view, err = h.Repair.Cancel(ctx, request, body.Ahead)
	}
	if kept {
		return &replyWithStatus[*client.Document]{http.StatusAccepted, wireDocument(view)}, err
	}
	return &replyWithStatus[*client.Document]{http.StatusOK, wireOthersDocument(ctx, view)}, err
}

type documentAction struct {
	name, summary string
	run           func(context.Context, repair.Request) (*protocol.View, error)
}

func (h *Handler) addActionRoutes() {
	add(h, route{
		method: http.MethodPost, path: documentPath + "/cancel", id: "cancel", scope: access.Submit, orScope: access.Operate,
		status: http.StatusOK, also: http.StatusAccepted, summary: "Cancel a document that has no number; 202 if the cancel must wait for a reconcile",
	}, h.cancel)
	addAction(h, "amend", "Give new content to a document that is queued, cancelled, failed, or held as rejected or exhausted",
		func(ctx context.Context, in InDocument, body client.Amendment) (*protocol.View, error) {
			amendment := repair.Amendment{Payload: body.Payload, Date: body.IssueDate, Prefix: body.Prefix}
			return h.Repair.Amend(ctx, actionOf(ctx, in, body.Reason, body.Version), amendment)
		})
	addAction(h, "void", "Void a held document and its number", func(ctx context.Context, in InDocument, body client.Voiding) (*protocol.View, error) {
		request := actionOf(ctx, in, body.Reason, body.Version)
		request.Force = body.Force
		return h.Repair.Void(ctx, request)
	})
	for _, unexplained := range []documentAction{
		{"retry", "Send a held document again", h.Repair.Retry},
		{"erase", "Remove a final document's payloads, its search entries and the target's messages about it", h.Repair.Erase},
	} {
		addAction(h, unexplained.name, unexplained.summary, func(ctx context.Context, in InDocument, body reason) (*protocol.View, error) {
			return unexplained.run(ctx, actionOf(ctx, in, body.Reason, body.Version))
		})
	}
	for _, plain := range []documentAction{
		{"release", "Free a held document's number for another document", h.Repair.Release},
		{"confirm", "Confirm that the target has accepted a held document", h.Repair.Confirm},
		{"revoke", "Revoke an issued document, also at the target", h.Repair.Revoke},
		{"acknowledge", "Record how a failed delivery, a failure, a refused revocation or a buyer's rejection has been dealt with", h.Repair.Acknowledge},
	} {
		addAction(h, plain.name, plain.summary, func(ctx context.Context, in InDocument, body requiredReason) (*protocol.View, error) {
			if body.Force && plain.name != "release" {
				return nil, fault.New(fault.Invalid, "force is only for void and release")
			}
			request := actionOf(ctx, in, body.Reason, body.Version)
			request.Force = body.Force
			return plain.run(ctx, request)
		})
	}
	addReasonedAction(h, route{path: "/retry", id: "retry-all", summary: "Retry all held documents that allow a retry"},
		func(ctx context.Context, seriesName string, act document.Act) (*reply[client.RetryResult], error) {
			retried, skipped, err := h.Repair.RetryAll(ctx, seriesName, act)
			return &reply[client.RetryResult]{client.RetryResult{Retried: retried, Skipped: skipped}}, err
		})
	addSeriesAction(h, route{path: "/void", id: "void-number", summary: "Void a released number that has no document"},
		func(ctx context.Context, seriesName string, body client.NumberVoiding) (*reply[client.Number], error) {
			if err := h.Repair.VoidNumber(ctx, seriesName, body.Number, actOf(ctx, body.Reason)); err != nil {
				return nil, err
			}
			return h.getNumber(ctx, &numberInput{InSeries{seriesName}, body.Number})
		})
}

package api

import (
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/definitions"
)

const targetPath = "/v1/targets/{name}"

func (h *Handler) addTargetRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/targets", id: "list-targets", scope: access.Admin, forTenants: true, summary: "List targets, without their secrets"}, h.listTargets)
	add(h, route{method: http.MethodGet, path: targetPath, id: "get-target", scope: access.Admin, forTenants: true, summary: "Get a target, without its secret"}, h.getTarget)
	add(h, route{
		method: http.MethodPut, path: targetPath, id: "put-target", scope: access.Admin, forTenants: true, status: http.StatusOK, also: http.StatusCreated,
		summary: "Create a target, or replace its settings",
	}, h.putTarget)
	add(h, route{
		method: http.MethodDelete, path: targetPath, id: "delete-target", scope: access.Admin, forTenants: true, status: http.StatusNoContent,
		summary: "Delete a target that no series needs",
	}, func(ctx context.Context, in *ByName) (*struct{}, error) {
		return nil, h.Definitions.DeleteTarget(ctx, in.Name, visitOf(ctx).Rights)
	})
	add(h, route{
		method: http.MethodPost, path: targetPath + "/preview", id: "preview-target", scope: access.Admin, forTenants: true,
		summary: "Show what a mapped target would send, and what a reply would mean",
	}, h.previewTarget)
	add(h, route{
		method: http.MethodPost, path: targetPath + "/conformance", id: "conform-target", scope: access.Admin, forTenants: true,
		summary: "Test a target by sending it test documents",
	}, h.conformTarget)
}

func wireTarget(view definitions.TargetView) client.TargetDefinition {
	t := client.TargetDefinition{Name: view.Name, TargetSettings: sameJSON[client.TargetSettings](view.Settings), InFile: view.InFile, Secrets: view.Secrets}
	if view.Damage != nil {
		t.Error = view.Damage.Error()
	}
	return t
}

func (h *Handler) listTargets(ctx context.Context, in *namesInput) (*reply[client.TargetPage], error) {
	if err := checkNameCursor(in.After); err != nil {
		return nil, err
	}
	views, err := h.Definitions.ListTargets(ctx, visitOf(ctx).Owned().StartingWith(in.Prefix), in.After, in.Limit+1)
	views, next := page(views, in.Limit, func(last definitions.TargetView) string { return last.Name })
	return &reply[client.TargetPage]{client.TargetPage{Targets: converted(views, wireTarget), Next: next}}, err
}

func (h *Handler) getTarget(ctx context.Context, in *ByName) (*reply[client.TargetDefinition], error) {
	view, err := h.Definitions.Target(ctx, in.Name, visitOf(ctx).Rights)
	return &reply[client.TargetDefinition]{wireTarget(view)}, err
}

type targetInput struct {
	ByName
	SameSystem bool `query:"same_system" doc:"You confirm that the new address or account has the documents that were sent so far."`
	JSONBody[client.TargetSettings]
}

func (h *Handler) putTarget(ctx context.Context, in *targetInput) (*replyWithStatus[client.TargetDefinition], error) {
	body, err := in.readPlain()
	if err != nil {
		return nil, err
	}
	created, err := h.Definitions.PutTarget(ctx, definitions.TargetChange{Name: in.Name, Settings: body, SameSystem: in.SameSystem, By: visitOf(ctx).Rights})
	if err != nil {
		return nil, err
	}
	stored, err := h.getTarget(ctx, &in.ByName)
	return createdIf(created, stored.Body), err
}

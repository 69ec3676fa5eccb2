package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/claims"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/store"
)

const resourcePath = "/v1/resources/{name}"

func (h *Handler) addClaimRoutes() {
	add(h, route{
		method: http.MethodGet, path: "/v1/resources", id: "list-resources", scope: access.Read, orScope: access.Claim, summary: "List resources",
	}, h.listResources)
	add(h, route{
		method: http.MethodGet, path: resourcePath, id: "get-resource", scope: access.Read, orScope: access.Claim, summary: "Get a resource with its winners",
	}, h.getResource)
	add(h, route{
		method: http.MethodPut, path: resourcePath, id: "put-resource", scope: access.Operate, status: http.StatusOK, also: http.StatusCreated,
		summary: "Create a resource, or change its capacity",
	}, h.putResource)
	add(h, route{
		method: http.MethodPost, path: resourcePath + "/claims", id: "claim", scope: access.Claim, status: http.StatusCreated, also: http.StatusOK,
		summary: "Claim a resource: 201 won, 200 already_yours, 409 taken",
	}, h.claim)
}

// InResource is the path of a resource.
type InResource struct {
	Name string `path:"name" doc:"Percent-encoded. At most 200 bytes, without control characters."`
}

func wireResource(r *store.Resource) client.Resource {
	return client.Resource{Name: r.Name, Capacity: r.Capacity, Claimed: r.Winners, Open: r.Winners < r.Capacity, CreatedAt: r.CreatedAt}
}

type resourcesInput struct {
	Paging
	Open string `query:"open" enum:"true,false" doc:"true lists only the resources that can still be won, and false only the others."`
}

func (h *Handler) listResources(ctx context.Context, in *resourcesInput) (*reply[client.ResourcePage], error) {
	var open *bool
	if in.Open != "" {
		open = new(in.Open == "true")
	}
	if in.After != "" && claims.CheckText("after", in.After) != nil {
		return nil, badCursor()
	}
	list, err := h.Claims.List(ctx, open, in.After, in.Limit+1)
	list, next := page(list, in.Limit, func(last *store.Resource) string { return last.Name })
	return &reply[client.ResourcePage]{client.ResourcePage{Resources: converted(list, wireResource), Next: next}}, err
}

type resourceInput struct {
	InResource
	Paging
}

func (h *Handler) getResource(ctx context.Context, in *resourceInput) (*reply[client.ResourceWinners], error) {
	after, err := in.afterID()
	if err != nil {
		return nil, err
	}
	resource, wins, err := h.Claims.Get(ctx, unmarked(in.Name), after, in.Limit+1)
	if err != nil {
		return nil, err
	}
	wins, next := page(wins, in.Limit, func(last store.Win) string { return strconv.FormatInt(last.Rank, 10) })
	return &reply[client.ResourceWinners]{client.ResourceWinners{
		Resource: wireResource(resource), Winners: converted(wins, func(win store.Win) client.Winner { return client.Winner(win) }), Next: next,
	}}, nil
}

type resourceBody[T any] struct {
	InResource
	JSONBody[T]
}

func (h *Handler) putResource(ctx context.Context, in *resourceBody[client.Capacity]) (*replyWithStatus[client.ResourceWinners], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	}
	created, err := h.Claims.Put(ctx, unmarked(in.Name), body.Capacity)
	if err != nil {
		return nil, err
	}
	answer, err := h.getResource(ctx, &resourceInput{in.InResource, Paging{Limit: defaultPageSize}})
	if err != nil {
		return nil, err
	}
	return createdIf(created, answer.Body), nil
}

func (h *Handler) claim(ctx context.Context, in *resourceBody[client.Claim]) (*replyWithStatus[client.ClaimResult], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	}
	answer, err := h.Claims.Claim(ctx, unmarked(in.Name), body.Claimant, body.ClaimID)
	if err != nil {
		return nil, err
	} else if answer.Outcome == claims.Taken {
		taken := newProblem(fault.Taken, "others have won the resource first")
		taken.Outcome = client.Taken
		return nil, taken
	}
	return createdIf(answer.Outcome == claims.Won, client.ClaimResult{Outcome: string(answer.Outcome), Resource: unmarked(in.Name), Winner: client.Winner(answer.Win)}), nil
}

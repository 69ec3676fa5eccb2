package client

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// The outcomes of a claim.
const (
	Won          = "won"
	AlreadyYours = "already_yours"
	Taken        = "taken"
)

// Capacity is how many claimants can win a resource.
type Capacity struct {
	Capacity int64 `json:"capacity" minimum:"1"`
}

// Resource is something that the first who ask win.
type Resource struct {
	Name      string    `json:"name"`
	Capacity  int64     `json:"capacity"`
	Claimed   int64     `json:"claimed" doc:"How many claimants have won."`
	Open      bool      `json:"open" doc:"Whether the next claimant would win."`
	CreatedAt time.Time `json:"created_at"`
}

// ResourceWinners is a resource with a page of its winners, in order of rank.
type ResourceWinners struct {
	Resource
	Winners []Winner `json:"winners"`
	Next    *string  `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// ResourcePage is a page of resources, in order of name.
type ResourcePage struct {
	Resources []Resource `json:"resources"`
	Next      *string    `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// Winner is a claimant who has won.
type Winner struct {
	Rank     int64     `json:"rank" doc:"From 1, without a gap."`
	Claimant string    `json:"claimant"`
	ClaimID  string    `json:"claim_id" doc:"The id of the request that won."`
	At       time.Time `json:"at" doc:"The database's time. It is only a record: the order of commits decides."`
}

// Claim asks for a resource.
type Claim struct {
	Claimant string `json:"claimant" doc:"At most 200 bytes, without control characters."`
	ClaimID  string `json:"claim_id,omitempty" doc:"Stored if the claim wins, so that a claimant can see which of its requests won."`
}

// ClaimResult has no Winner if the resource is taken.
type ClaimResult struct {
	Outcome  string `json:"outcome" enum:"won,already_yours"`
	Resource string `json:"resource"`
	Winner
}

func resourcePath(name string) string { return "/v1/resources/" + segment(name) }

// PutResource creates a resource or changes its capacity, though never to below its winners.
func (c *Client) PutResource(ctx context.Context, name string, capacity int64) (*ResourceWinners, error) {
	return call[ResourceWinners](ctx, c, request{http.MethodPut, resourcePath(name), nil, Capacity{capacity}})
}

// Resource returns one with a page of its winners.
func (c *Client) Resource(ctx context.Context, name string, page Page) (*ResourceWinners, error) {
	return call[ResourceWinners](ctx, c, request{http.MethodGet, resourcePath(name), page.values(), nil})
}

// Resources returns a page of the open ones, the taken ones, or with nil all.
func (c *Client) Resources(ctx context.Context, open *bool, page Page) (*ResourcePage, error) {
	query := page.values()
	if open != nil {
		query.Set("open", strconv.FormatBool(*open))
	}
	return call[ResourcePage](ctx, c, request{http.MethodGet, "/v1/resources", query, nil})
}

// Claim asks for a resource. Taken is an outcome, not an error. After an error, asking again is safe, and tells a
// claimant who did win so.
func (c *Client) Claim(ctx context.Context, name string, claim Claim) (*ClaimResult, error) {
	if err := requireUTF8("claimant", claim.Claimant); err != nil {
		return nil, err
	}
	result, err := call[ClaimResult](ctx, c, request{http.MethodPost, resourcePath(name) + "/claims", nil, claim})
	if problem, refused := errors.AsType[*Problem](err); refused && problem.Code == CodeTaken {
		return &ClaimResult{Outcome: Taken, Resource: name}, nil
	}
	return result, err
}

package client

import (
	"context"
	"net/http"
	"time"
)

// The codes of an AttentionItem; see docs/runbook.md. Later releases may add others.
const (
	AttentionDatabase          = "database"
	AttentionNodesDisagree     = "nodes_disagree"
	AttentionHalted            = "halted"
	AttentionReconcileStopped  = "reconcile_stopped"
	AttentionDamaged           = "damaged"
	AttentionNoNode            = "no_node"
	AttentionFailing           = "failing"
	AttentionIntakeFailing     = "intake_failing"
	AttentionDatedAhead        = "counter_dated_ahead"
	AttentionReconcileProblems = "reconcile_problems"
	AttentionHeld              = "held"
	AttentionStuck             = "stuck"
	AttentionPaused            = "paused"
	AttentionReleased          = "released"
	AttentionUndelivered       = "undelivered"
	AttentionBuyerRejected     = "buyer_rejected"
	AttentionRevokeRefused     = "revoke_refused"
	AttentionFailed            = "failed"
	AttentionDeadLetter        = "dead_letter"
	AttentionSinkBehind        = "sink_behind"
	AttentionArchiveFailing    = "archive_failing"
	AttentionRunningOut        = "running_out"
)

// AttentionCodes lists them, the worst first.
func AttentionCodes() []string {
	return []string{
		AttentionDatabase, AttentionNodesDisagree, AttentionHalted, AttentionReconcileStopped, AttentionDamaged, AttentionNoNode, AttentionFailing,
		AttentionIntakeFailing, AttentionDatedAhead, AttentionReconcileProblems, AttentionHeld, AttentionStuck, AttentionPaused, AttentionReleased,
		AttentionUndelivered, AttentionBuyerRejected, AttentionRevokeRefused, AttentionFailed, AttentionDeadLetter, AttentionSinkBehind, AttentionArchiveFailing,
		AttentionRunningOut,
	}
}

// Attention has no items exactly when nothing needs a person and nothing is failing.
type Attention struct {
	Now       time.Time       `json:"now" doc:"The database's clock."`
	Items     []AttentionItem `json:"items" doc:"The most serious items come first."`
	Truncated bool            `json:"truncated" doc:"There are too many items, so some series were not checked."`
}

// AttentionItem is one thing that needs a person, or is failing.
type AttentionItem struct {
	Code    string    `json:"code" doc:"Stable, unlike message."`
	Series  string    `json:"series,omitempty"`
	Key     string    `json:"key,omitempty"`
	Number  string    `json:"number,omitempty"`
	Since   time.Time `json:"since"`
	Message string    `json:"message" doc:"It may quote text from the target."`
	Actions Actions   `json:"actions" doc:"The possible actions. They apply to the item's dead letter, or else to its document, its number or its series."`
	More    int64     `json:"more,omitempty" doc:"How many more items of this kind exist and are not listed."`

	Target     string      `json:"target,omitempty"`
	Sink       string      `json:"sink,omitempty"`
	Document   *Document   `json:"document,omitempty"`
	DeadLetter *DeadLetter `json:"dead_letter,omitempty"`
}

// Attention lists what needs a person and what is failing, as far as the token may see.
func (c *Client) Attention(ctx context.Context) (*Attention, error) {
	return call[Attention](ctx, c, request{http.MethodGet, "/v1/attention", nil, nil})
}

// AcknowledgeProblems takes those of a series' last reconcile off the attention list.
func (c *Client) AcknowledgeProblems(ctx context.Context, series, reason string) (*Series, error) {
	return call[Series](ctx, c, request{http.MethodPost, seriesPath(series) + "/acknowledge", nil, Reason{reason}})
}

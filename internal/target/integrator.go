package target

import (
	"context"

	"github.com/gapless/gapless/internal/ubltr"
)

// Integrator is a target that passes Turkish e-documents on to GİB. A value counts only with the outcome Stored.
type Integrator interface {
	Target
	// Recipient asks whether a tax id is registered for a kind, EInvoice or Despatch. "Not registered" is an answer too.
	Recipient(ctx context.Context, taxID string, kind ubltr.Kind) (ubltr.Registration, Answer)
	// Track asks how far an accepted document has come. The query has a UUID and one kind.
	Track(ctx context.Context, query Query) (Delivery, Answer)
	// PDF fetches the integrator's rendering. The query is as for Track.
	PDF(ctx context.Context, query Query) ([]byte, Answer)
	// Prefixes lists those that the account has registered for a kind, or answers Unsupported.
	Prefixes(ctx context.Context, kind ubltr.Kind) ([]string, Answer)
}

// Stage is how far a document has come after the integrator accepted it.
type Stage string

// The stages.
const (
	AtIntegrator Stage = "at_integrator"
	AtAuthority  Stage = "at_gib"
	AtBuyer      Stage = "at_buyer"
	// Reported: an e-Arşiv invoice is in a report to GİB.
	Reported        Stage = "reported"
	AcceptedByBuyer Stage = "accepted"
	RejectedByBuyer Stage = "rejected"
	// CancelledOutside: it was cancelled at the integrator or at GİB, through us or not.
	CancelledOutside Stage = "cancelled"
	// Undelivered: GİB or the buyer's system refused it, or GİB gave up.
	Undelivered Stage = "failed"
)

// Delivery is a stage with the integrator's own account of it.
type Delivery struct {
	Stage Stage `json:"stage"`
	// Final means that no further change is expected.
	Final bool `json:"final,omitempty"`
	// Code is GİB's envelope code if there is one, else the integrator's status.
	Code string `json:"code,omitempty"`
	// Message is the integrator's text, which may quote personal data.
	Message string `json:"message,omitempty"`
}

package target

import (
	"context"

	"github.com/gapless/gapless/internal/series"
)

// Integrator is a target that passes documents on to a tax authority and to the buyer. A value counts only with the outcome Stored.
type Integrator interface {
	Target
	// Recipient asks whether a tax id is registered for a kind of document. "Not registered" is an answer too.
	Recipient(ctx context.Context, taxID string, kind series.Kind) (Registration, Answer)
	// Track asks how far an accepted document has come. The query has a UUID and one kind.
	Track(ctx context.Context, query Query) (Delivery, Answer)
	// Fetch gets a file that the integrator has made of a document. The query is as for Track.
	Fetch(ctx context.Context, query Query, file File) ([]byte, Answer)
	// Prefixes lists those that the account has registered for a kind, or answers Unsupported.
	Prefixes(ctx context.Context, kind series.Kind) ([]string, Answer)
}

// BatchTracker is an Integrator that can be asked about many documents of one kind in one call.
type BatchTracker interface {
	// TrackAll returns deliveries by UUID. Track may know more of those that it leaves out.
	TrackAll(ctx context.Context, kind series.Kind, uuids []string) (map[string]Delivery, Answer)
}

// File is one that an integrator makes of a document.
type File string

// The files.
const (
	PDF       File = "PDF"
	SignedXML File = "signed XML"
)

// Route is what an integrator must be told beside the content.
type Route struct {
	Kind           series.Kind `json:"kind"`
	SenderTaxID    string      `json:"sender_tax_id"`
	RecipientTaxID string      `json:"recipient_tax_id"`
	// Alias is the recipient's mailbox, and empty for a kind that is not delivered to one.
	Alias string `json:"alias,omitempty"`
	// Email is where the integrator is to send a document that goes to no mailbox.
	Email string `json:"email,omitempty"`
}

// Registration is the authority's entry for a recipient. One without aliases is not a user of that kind of document.
type Registration struct {
	// Aliases are the mailboxes that take documents today, the preferred one first.
	Aliases []string
}

// Stage is how far a document has come after the integrator accepted it.
type Stage string

// The stages.
const (
	AtIntegrator Stage = "at_integrator"
	AtAuthority  Stage = "at_gib"
	AtBuyer      Stage = "at_buyer"
	// Reported: the document is in a report to the authority.
	Reported        Stage = "reported"
	AcceptedByBuyer Stage = "accepted"
	RejectedByBuyer Stage = "rejected"
	// CancelledOutside: it was cancelled at the integrator or at the authority, through us or not.
	CancelledOutside Stage = "cancelled"
	// Undelivered: the authority or the buyer's system refused it, or the authority gave up.
	Undelivered Stage = "failed"
)

// Delivery is a stage with the integrator's own account of it.
type Delivery struct {
	Stage Stage `json:"stage"`
	// Final means that no further change is expected.
	Final bool `json:"final,omitempty"`
	// Code is the authority's code if there is one, else the integrator's status.
	Code string `json:"code,omitempty"`
	// Message is the integrator's text, which may quote personal data.
	Message string `json:"message,omitempty"`
}

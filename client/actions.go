package client

import (
	"encoding/json"
	"slices"
	"strings"
)

// Actions are those that a document allows now, such as amend, retry and void, the likeliest remedy first. Each is the
// last part of its route. In JSON they are an array. Here they are not a slice, so that documents can be compared with ==.
type Actions struct{ names string }

// NewActions takes names without spaces.
func NewActions(names ...string) Actions { return Actions{strings.Join(names, " ")} }

// List returns them in order.
func (a Actions) List() []string { return strings.Fields(a.names) }

// Has reports whether one is allowed.
func (a Actions) Has(name string) bool { return slices.Contains(a.List(), name) }

// MarshalJSON writes an array, even an empty one.
func (a Actions) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, a.List()...)) }

// UnmarshalJSON reads an array.
func (a *Actions) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	*a = NewActions(names...)
	return err
}

// The values of a document's BlockedCode. Later releases may add others.
const (
	BlockedPaused                = "paused"
	BlockedHalted                = "halted"
	BlockedMoving                = "moving"
	BlockedTargetNotConfigured   = "target_not_configured"
	BlockedRetryAfter            = "retry_after"
	BlockedBreakerOpen           = "breaker_open"
	BlockedTooManyUnsettled      = "too_many_unsettled"
	BlockedFirstLookupFailing    = "first_lookup_failing"
	BlockedRecipientCheckFailing = "recipient_check_failing"
	BlockedLookupFailing         = "lookup_failing"
	BlockedAwaitingLookup        = "awaiting_lookup"
	BlockedAwaitingVerdict       = "awaiting_verdict"
	BlockedAwaitingRetry         = "awaiting_retry"
	BlockedImpossible            = "impossible"
	BlockedCounterExhausted      = "counter_exhausted"
	BlockedCounterDatedAhead     = "counter_dated_ahead"
	BlockedEarlierDateFirst      = "earlier_date_first"
	BlockedPreviousNumberOpen    = "previous_number_open"
)

// BlockedCodes lists them all.
func BlockedCodes() []string {
	return []string{
		BlockedPaused, BlockedHalted, BlockedMoving, BlockedTargetNotConfigured, BlockedRetryAfter, BlockedBreakerOpen, BlockedTooManyUnsettled,
		BlockedFirstLookupFailing, BlockedRecipientCheckFailing, BlockedLookupFailing, BlockedAwaitingLookup, BlockedAwaitingVerdict,
		BlockedAwaitingRetry, BlockedImpossible, BlockedCounterExhausted, BlockedCounterDatedAhead, BlockedEarlierDateFirst, BlockedPreviousNumberOpen,
	}
}

// The values of a series' HaltCode. Later releases may add others.
const (
	// HaltExhausted: no prefix has a number left.
	HaltExhausted = "exhausted"
	// HaltDiverged: the database may differ from the target.
	HaltDiverged = "diverged"
	// HaltDamaged: a row or the settings cannot be read, or the database refuses a write.
	HaltDamaged = "damaged"
)

// HaltCodes lists them all.
func HaltCodes() []string { return []string{HaltExhausted, HaltDiverged, HaltDamaged} }

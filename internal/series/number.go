package series

// Holder says who has a number that a counter has passed.
type Holder string

// The holders.
const (
	// ByDocument: the document's status tells the rest.
	ByDocument Holder = "document"
	// ByNobody: released, and waiting for a taker.
	ByNobody Holder = "released"
	// ByOutsider: used outside this installation.
	ByOutsider Holder = "external"
	// Voided: released, then given up.
	Voided Holder = "voided"
	// Unclaimed: passed by a running reconcile, which has not found its owner yet.
	Unclaimed Holder = "unclaimed"
)

// Number is a slot with its holder. Every ordinal from a counter's First to its Last has exactly one.
type Number struct {
	Slot
	Holder       Holder
	DocumentID   int64
	ExternalUUID string
	// TargetIndex says which of the series' targets has an external number. Only intake loads it.
	TargetIndex int
}

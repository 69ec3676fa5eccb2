package ubltr

// Kind is the kind of e-document. Each has prefixes of its own.
type Kind string

// The kinds.
const (
	EInvoice Kind = "efatura"
	EArchive Kind = "earsiv"
	// Internet is an e-Arşiv invoice for an internet sale.
	Internet Kind = "earsiv_internet"
	Despatch Kind = "irsaliye"
)

// Route is what an integrator must be told beside the XML.
type Route struct {
	Kind           Kind   `json:"kind"`
	SenderTaxID    string `json:"sender_tax_id"`
	RecipientTaxID string `json:"recipient_tax_id"`
	// Alias is the recipient's mailbox, and empty for e-Arşiv.
	Alias string `json:"alias,omitempty"`
}

// Registration is GİB's entry for a recipient. One without aliases is not a user of that kind of document.
type Registration struct {
	// Aliases are the mailboxes that take documents today, the preferred one first.
	Aliases []string
}

package ubltr

import (
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Kind is the kind of e-document. Each has prefixes of its own.
type Kind = series.Kind

// The kinds.
const (
	EInvoice Kind = "efatura"
	EArchive Kind = "earsiv"
	// Internet is an e-Arşiv invoice for an internet sale.
	Internet Kind = "earsiv_internet"
	// Export is an e-Fatura that goes to the customs office.
	Export   Kind = "ihracat"
	Despatch Kind = "irsaliye"
)

// Route is what an integrator must be told beside the XML. Its alias is empty for e-Arşiv.
type Route = target.Route

// Registration is GİB's entry for a recipient.
type Registration = target.Registration

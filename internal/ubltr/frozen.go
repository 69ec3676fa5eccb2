package ubltr

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/xmldoc"
)

// Frozen is a document whose kind, mailbox and XML are settled, but for its number, date and time.
type Frozen struct {
	Route
	// Summary is no part of the stored form.
	document.Summary
	xmldoc.Template
}

const storedVersion = 2

// MarshalBinary returns the stored form, whose own texts are the route.
func (f *Frozen) MarshalBinary() ([]byte, error) {
	return f.Marshal(storedVersion, string(f.Kind), f.SenderTaxID, f.RecipientTaxID, f.Alias, f.Email)
}

// UnmarshalBinary reads what MarshalBinary wrote, in this or any earlier release.
func (f *Frozen) UnmarshalBinary(data []byte) error {
	stored, err := xmldoc.Open(data)
	if err != nil {
		return err
	}
	next := func() string { return string(stored.Text()) }
	f.Route = Route{Kind: Kind(next()), SenderTaxID: next(), RecipientTaxID: next(), Alias: next()}
	switch stored.Version {
	case 1:
		skipSummary(stored)
	case storedVersion:
		f.Email = next()
	default:
		return xmldoc.ErrVersion
	}
	f.Template, err = stored.Template()
	return err
}

// skipSummary passes what version 1 has after the route: five texts, and a byte that is 1 if four totals follow.
func skipSummary(stored *xmldoc.Stored) {
	for range 5 {
		stored.Text()
	}
	if stored.Byte() == 1 {
		for range 4 {
			stored.Text()
		}
	}
}

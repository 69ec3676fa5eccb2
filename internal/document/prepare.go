package document

import (
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/ubltr"
)

// Summary is what is shown and exported of a UBL-TR document without opening its payload.
type Summary struct {
	ubltr.Summary
	BuyerTaxID string `json:"buyer_tax_id"`
	// LatestDate, if set, is the last issue date that the content allows.
	LatestDate string `json:"latest_date,omitempty"`
}

// Form is a revision's frozen UBL-TR content. Frozen is nil until the recipient has been checked.
type Form struct {
	Summary *Summary
	Frozen  []byte
}

// Summarise needs no recipient check.
func Summarise(parsed *ubltr.Document) *Summary {
	return &Summary{Summary: parsed.Summary(), BuyerTaxID: parsed.RecipientTaxID(), LatestDate: parsed.LatestIssueDate()}
}

// Freeze settles a document's kind and content. registration is nil if the recipient was not checked.
func Freeze(parsed *ubltr.Document, uuid string, registration *ubltr.Registration) (ubltr.Kind, Form, error) {
	frozen, err := parsed.Freeze(uuid, registration)
	if err != nil {
		return "", Form{}, err
	}
	form := Form{Summary: Summarise(parsed)}
	form.Summary.Summary = frozen.Summary
	form.Frozen, err = frozen.MarshalBinary()
	return frozen.Kind, form, err
}

// XML fills a stored form with the document's number, date and time.
func (d *Document) XML(form []byte) ([]byte, ubltr.Route, error) {
	var frozen ubltr.Frozen
	if err := frozen.UnmarshalBinary(form); err != nil {
		return nil, ubltr.Route{}, err
	}
	return frozen.Fill(d.Number, d.Date, d.IssueTime), frozen.Route, nil
}

// FailIfOverdue ends a queued document that has waited past the last date which its content allows.
func (c *Change) FailIfOverdue(d *Document, date string) bool {
	overdue := d.Summary != nil && d.Summary.LatestDate != "" && date > d.Summary.LatestDate
	if overdue {
		c.Fail(d, "it would be dated "+date+", but a date in its payload allows no later than "+d.Summary.LatestDate)
	}
	return overdue
}

// Unprepared reports whether the recipient check has yet to decide the document's kind.
func (d *Document) Unprepared() bool { return d.Request.Kind == series.Undecided }

// KindIn is the kind of a numbered document: its prefix's, or its own if that has left the settings. It may be unknown.
func (d *Document) KindIn(rules *series.Rules) ubltr.Kind {
	if kind := rules.KindOf(d.Prefix); kind != "" || d.Unprepared() {
		return kind
	}
	return d.Request.Kind
}

// Prepare makes a queued document due. Users see no change of status, so its version stays.
func (c *Change) Prepare(d *Document, kind ubltr.Kind, form Form) {
	c.touch(d)
	d.Request.Kind, d.Summary, d.Recovery = kind, form.Summary, Recovery{}
	c.Prepared = append(c.Prepared, Revision{DocumentID: d.ID, Key: d.Key, Revision: d.Revision, Request: d.Request, Form: form})
}

// PutOff lets the documents behind one whose recipient check got no answer go first.
func (c *Change) PutOff(d *Document, cause string) {
	c.touch(d)
	d.LookupError, d.Due = cause, c.Now.Add(c.Policy.Backoff(d.Lookups))
	d.Lookups++
}

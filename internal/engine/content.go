package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
)

// contentOf refuses a document that has none.
func contentOf(tx *store.Tx, d *document.Document) (store.Content, error) {
	switch {
	case d.Revision == 0:
		return store.Content{}, fault.New(fault.NotFound, "key %q was cancelled before it arrived, and has no payload", d.Key)
	case d.Imported():
		return store.Content{}, fault.New(fault.NotFound, "key %q was imported from a former system, and has no payload", d.Key)
	case d.Erased:
		return store.Content{}, fault.New(fault.Erased, "the payload of key %q has been erased", d.Key)
	}
	return tx.Content(d)
}

// Payload returns a document's current payload, as it was given.
func (e *Engine) Payload(ctx context.Context, seriesName, key string) (payload []byte, err error) {
	err = e.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		content, err := contentOf(tx, d)
		payload = content.Payload
		return err
	})
	return payload, err
}

func requireTurkish(rules *series.Rules) error {
	if !rules.Turkish() {
		return fault.New(fault.NotFound, "series %s has no XML or PDF, since its encoding is not ubl-tr", rules.Name)
	}
	return nil
}

// XML returns a numbered document's UBL-TR, as it is sent.
func (e *Engine) XML(ctx context.Context, seriesName, key string) (xml []byte, err error) {
	err = e.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		content, err := contentOf(tx, d)
		switch err = cmp.Or(requireTurkish(tx.Series.Rules), err); {
		case err != nil:
			return err
		case !d.Numbered():
			return fault.New(fault.WrongStatus, "key %q is %s, and has XML only once it has a number", key, d.Status)
		case content.Form == nil || d.Date == "":
			return fault.New(fault.NotFound, "what was sent as number %s was lost in a restore; the target has it", d.Number)
		}
		xml, _, err = d.XML(content.Form)
		return err
	})
	return xml, err
}

// PDF fetches the integrator's rendering of a document.
func (e *Engine) PDF(ctx context.Context, seriesName, key string) (pdf []byte, err error) {
	var d *dispatcher
	var query target.Query
	if err := e.readDocument(ctx, seriesName, key, func(tx *store.Tx, doc *document.Document) error {
		switch d, query = e.dispatchers[tx.Series.Target], queryFor(tx.Series.Rules, doc); {
		case d == nil || d.integrator == nil:
			return fault.New(fault.NotFound, "target %s has no PDFs; only an integrator does", tx.Series.Target)
		case doc.Erased && !doc.Imported():
			return fault.New(fault.Erased, "key %q has been erased", key)
		case !hasBeenIssued(doc):
			return fault.New(fault.WrongStatus, "key %q is %s, and has a PDF only once it is issued", key, doc.Status)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	switch answer := d.callAside(ctx, seriesName, func(ctx context.Context) (answer target.Answer) {
		pdf, answer = d.integrator.PDF(ctx, query)
		return answer
	}); answer.Outcome {
	case target.Stored:
		return pdf, nil
	case target.Absent:
		return nil, fault.New(fault.NotFound, "target %s has no PDF of key %q", d.name, key)
	default:
		return nil, fault.New(fault.Unavailable, "target %s gave no PDF: %s", d.name, answer.Detail)
	}
}

// Render returns the XML that would be sent today for a payload under a number. It stores nothing.
func (e *Engine) Render(ctx context.Context, seriesName string, submission document.Submission, number string) ([]byte, error) {
	var rules *series.Rules
	var now time.Time
	if err := e.read(ctx, seriesName, func(tx *store.Tx) error {
		rules, now = tx.Series.Rules, tx.Now
		return requireTurkish(rules)
	}); err != nil {
		return nil, err
	}
	submission.Key, submission.UUID = "render", cmp.Or(submission.UUID, uuid.NewString())
	a := e.examine(rules, submission)
	doc := document.Document{Slot: series.Slot{Number: number, Date: cmp.Or(a.Request.Date, rules.Today(now))}, IssueTime: rules.IssueTime(now)}
	if err := cmp.Or(a.malformed, a.unfit); err != nil {
		return nil, err
	} else if err := cmp.Or(ubltr.CheckNumber(number, doc.Date), a.turkish.CheckDate(doc.Date)); err != nil {
		return nil, err
	}
	if err := e.decideKind(ctx, rules, &a); err != nil {
		return nil, err
	}
	xml, _, err := doc.XML(a.Frozen)
	return xml, err
}

// decideKind completes content that cannot wait for the preparer.
func (e *Engine) decideKind(ctx context.Context, rules *series.Rules, a *arrival) error {
	switch d := e.dispatchers[rules.Target]; {
	case a.Request.Kind != series.Undecided:
		return nil
	case d == nil:
		return fault.New(fault.Unavailable, "the recipient cannot be checked here: %s", unconfigured(rules))
	default:
		if err := d.prepareNow(ctx, rules, a); err != nil {
			return err
		}
		return a.unfit
	}
}

package query

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/prepare"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
)

// Payload returns a document's current payload, as it was given.
func (s *Service) Payload(ctx context.Context, seriesName, key string) (payload []byte, err error) {
	err = s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		content, err := tx.Documents().RequireContent(d)
		payload = content.Payload
		return err
	})
	return payload, err
}

func requireFile(rules *series.Rules) (format.File, error) {
	file, isFile := format.FileOf(rules)
	if !isFile {
		return nil, fault.New(fault.NotFound, "series %s has no XML or PDF, since its encoding is %s", rules.Name, rules.Encoding)
	}
	return file, nil
}

// XML returns a numbered document's file, as it is sent.
func (s *Service) XML(ctx context.Context, seriesName, key string) (xml []byte, err error) {
	err = s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		xml, err = stamped(tx, d)
		if err == nil && !d.Numbered() {
			return fault.New(fault.WrongStatus, "key %q is %s, and has XML only once it has a number", key, d.Status)
		}
		return err
	})
	return xml, err
}

// stamped leaves the number out of a document that has none.
func stamped(tx *store.Tx, d *document.Document) ([]byte, error) {
	file, err := requireFile(tx.Series.Rules)
	if err != nil {
		return nil, err
	}
	content, err := tx.Documents().RequireContent(d)
	switch {
	case err != nil:
		return nil, err
	case !d.Numbered() && content.Form == nil:
		return nil, fault.New(fault.WrongStatus, "key %q is %s, and has no XML until its recipient has been checked", d.Key, d.Status)
	case d.Numbered() && (content.Form == nil || d.Date == ""):
		return nil, fault.New(fault.NotFound, "what was sent as number %s was lost in a restore; the target has it", d.Number)
	}
	xml, _, err := file.Stamp(content.Form, d.Number, cmp.Or(d.Date, d.Request.Date), d.IssueTime)
	return xml, err
}

func (s *Service) printerOf(ctx context.Context, seriesName string) (format.Printer, error) {
	rules, err := s.rulesOf(ctx, seriesName)
	if err != nil {
		return nil, err
	}
	printer, prints := rules.PayloadFormat.(format.Printer)
	if !prints {
		return nil, fault.New(fault.NotFound, "series %s has no printable page, since its encoding is %s", rules.Name, rules.Encoding)
	}
	return printer, nil
}

func (s *Service) rulesOf(ctx context.Context, seriesName string) (*series.Rules, error) {
	return txn.Show(ctx, s.Runner, seriesName, func(tx *store.Tx) *series.Rules { return tx.Series.Rules })
}

// HTML returns a document as a page to read and print.
func (s *Service) HTML(ctx context.Context, seriesName, key string) ([]byte, error) {
	printer, err := s.printerOf(ctx, seriesName)
	if err != nil {
		return nil, err
	}
	var xml []byte
	var status document.Status
	err = s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) (err error) {
		status = d.Status
		xml, err = stamped(tx, d)
		return err
	})
	if err != nil {
		return nil, err
	}
	return printer.Print(xml, status)
}

// RenderHTML is Render as a page, marked as a draft.
func (s *Service) RenderHTML(ctx context.Context, seriesName string, submission document.Submission, number string) ([]byte, error) {
	printer, err := s.printerOf(ctx, seriesName)
	if err != nil {
		return nil, err
	}
	xml, err := s.Render(ctx, seriesName, submission, number)
	if err != nil {
		return nil, err
	}
	return printer.Print(xml, document.Queued)
}

// Recipient makes the recipient check for a tax id.
func (s *Service) Recipient(ctx context.Context, seriesName, taxID string) (prepare.Registration, error) {
	rules, err := s.rulesOf(ctx, seriesName)
	if err != nil {
		return prepare.Registration{}, err
	}
	return s.Preparer.Check(ctx, rules, taxID)
}

// PDF fetches the integrator's rendering of a document.
func (s *Service) PDF(ctx context.Context, seriesName, key string) ([]byte, error) {
	return s.fetch(ctx, seriesName, key, target.PDF)
}

// SignedXML fetches a document as the integrator has signed it.
func (s *Service) SignedXML(ctx context.Context, seriesName, key string) ([]byte, error) {
	return s.fetch(ctx, seriesName, key, target.SignedXML)
}

func (s *Service) fetch(ctx context.Context, seriesName, key string, file target.File) ([]byte, error) {
	var t *outbound.Target
	var query target.Query
	var name string
	err := s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		name = tx.Series.TargetAt(d.TargetIndex, tx.Series.Rules)
		t = s.Targets.Get(name)
		query = d.Query(tx.Series.Rules)
		switch {
		case t == nil:
		case t.Integrator == nil:
			return fault.New(fault.NotFound, "target %s has no %s; only an integrator does", name, file)
		case d.Erased && !d.Imported():
			return fault.New(fault.Erased, "key %q has been erased", key)
		case !d.Status.WasIssued():
			return fault.New(fault.WrongStatus, "key %q is %s, and has a %s only once it is issued", key, d.Status, file)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case t == nil && s.Targets.IsGone(ctx, name):
		return nil, fault.New(fault.NotFound, "key %q has no %s, since its target, %s, no longer exists", key, file, name)
	case t == nil:
		return nil, fault.New(fault.Unavailable, "this node has no usable settings for target %s", name)
	}
	switch content, answer := t.Fetch(ctx, query, file); answer.Outcome {
	case target.Stored:
		return content, nil
	case target.Absent:
		return nil, fault.New(fault.NotFound, "target %s has no %s of key %q", t.Name, file, key)
	default:
		return nil, fault.New(fault.Unavailable, "target %s gave no %s: %s", t.Name, file, answer.Detail)
	}
}

// Render returns the XML that would be sent today for a payload under a number. It stores nothing.
func (s *Service) Render(ctx context.Context, seriesName string, submission document.Submission, number string) ([]byte, error) {
	var rules *series.Rules
	var file format.File
	var now time.Time
	err := s.Runner.Show(ctx, seriesName, func(tx *store.Tx) (err error) {
		rules = tx.Series.Rules
		now = tx.Now
		file, err = requireFile(rules)
		return err
	})
	if err != nil {
		return nil, err
	}
	submission.Key = "render"
	submission.UUID = cmp.Or(submission.UUID, uuid.NewString())
	checked := s.Checker.Check(ctx, rules, submission)
	if err := cmp.Or(checked.Malformed, checked.Refusal); err != nil {
		return nil, err
	}
	date := cmp.Or(checked.Request.Date, rules.Today(now))
	if err := cmp.Or(file.CheckNumber(number, date), checked.Parsed.CheckDate(date)); err != nil {
		return nil, err
	}
	if err := s.Preparer.Now(ctx, &checked); err != nil || checked.Refusal != nil {
		return nil, cmp.Or(err, checked.Refusal)
	}
	xml, _, err := file.Stamp(checked.Frozen, number, date, rules.IssueTime(now))
	return xml, err
}

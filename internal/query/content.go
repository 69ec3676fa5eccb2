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
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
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
		file, err := requireFile(tx.Series.Rules)
		if err != nil {
			return err
		}
		content, err := tx.Documents().RequireContent(d)
		switch {
		case err != nil:
			return err
		case !d.Numbered():
			return fault.New(fault.WrongStatus, "key %q is %s, and has XML only once it has a number", key, d.Status)
		case content.Form == nil || d.Date == "":
			return fault.New(fault.NotFound, "what was sent as number %s was lost in a restore; the target has it", d.Number)
		}
		xml, _, err = file.Stamp(content.Form, d.Number, d.Date, d.IssueTime)
		return err
	})
	return xml, err
}

// PDF fetches the integrator's rendering of a document.
func (s *Service) PDF(ctx context.Context, seriesName, key string) ([]byte, error) {
	var t *outbound.Target
	var query target.Query
	err := s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		name := tx.Series.TargetAt(d.TargetIndex, tx.Series.Rules)
		t = s.Targets.Get(name)
		query = d.Query(tx.Series.Rules)
		switch {
		case t == nil && d.Numbered() && name != tx.Series.Target:
			return fault.New(fault.NotFound, "key %q has no PDF, since %s", key, outbound.Gone(name))
		case t == nil || t.Integrator == nil:
			return fault.New(fault.NotFound, "target %s has no PDFs; only an integrator does", name)
		case d.Erased && !d.Imported():
			return fault.New(fault.Erased, "key %q has been erased", key)
		case !d.Status.WasIssued():
			return fault.New(fault.WrongStatus, "key %q is %s, and has a PDF only once it is issued", key, d.Status)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	switch pdf, answer := t.PDF(ctx, query); answer.Outcome {
	case target.Stored:
		return pdf, nil
	case target.Absent:
		return nil, fault.New(fault.NotFound, "target %s has no PDF of key %q", t.Name, key)
	default:
		return nil, fault.New(fault.Unavailable, "target %s gave no PDF: %s", t.Name, answer.Detail)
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

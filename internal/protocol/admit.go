package protocol

import (
	"cmp"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Admit queues a new document.
func (c *Change) Admit(id int64, content document.Content) *document.Document {
	d := &document.Document{
		ID: id, Key: content.Key, UUID: content.UUID, Priority: content.Priority,
		Trace: target.Trace{CorrelationID: content.CorrelationID, Traceparent: content.Traceparent}, CreatedAt: c.Now,
	}
	c.revise(d, content)
	c.setStatus(d, document.Queued)
	return d
}

func (c *Change) revise(d *document.Document, content document.Content) {
	d.Revision++
	d.ContentHash = content.ContentHash
	d.Request = content.Request
	d.Summary = content.Summary
	d.Erased = content.Payload == nil
	c.Revisions = append(c.Revisions, document.Revision{
		DocumentID: d.ID, Key: d.Key, Revision: d.Revision, Fingerprint: content.Fingerprint, ContentHash: content.ContentHash,
		Request: content.Request, Payload: content.Payload, Form: content.Form, SearchTokens: content.SearchTokens,
	})
}

// Prepare makes a queued document due. Users see no change of status, so its version stays.
func (c *Change) Prepare(d *document.Document, kind series.Kind, form document.Form) {
	c.unschedule(d)
	d.Request.Kind = kind
	if d.Summary != nil && form.Summary != nil {
		form.Summary.Findings = d.Summary.Findings
	}
	d.Summary = form.Summary
	d.Recovery = document.Recovery{}
	c.Prepared = append(c.Prepared, document.Revision{DocumentID: d.ID, Key: d.Key, Revision: d.Revision, Request: d.Request, Form: form})
}

// Postpone lets the documents behind one whose recipient check got no answer go first.
func (c *Change) Postpone(d *document.Document, cause string) {
	c.save(d)
	d.LookupError = cause
	d.FailingSince = cmp.Or(d.FailingSince, c.Now)
	d.Due = c.Now.Add(c.backoff(d.Lookups))
	d.Lookups++
}

// Fail ends a queued document that can never be numbered.
func (c *Change) Fail(d *document.Document, message string) {
	c.setStatus(d, document.Failed)
	d.Recovery = document.Recovery{Cause: document.Impossible, Message: message}
	c.note(d, document.Note{Event: "failed", Detail: message})
}

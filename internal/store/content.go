package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/segment"
)

// RevisionID names one revision of a document.
type RevisionID struct {
	DocumentID int64 `json:"document"`
	Revision   int   `json:"revision"`
}

// Content is what a revision has to send. Payload is nil once erased, and Form unless a format has prepared one.
type Content struct{ Payload, Form []byte }

func contentPlace(part, seriesName, key string, revision int) []string {
	return []string{part, seriesName, key, strconv.Itoa(revision)}
}

func (tx *Tx) sealContent(part string, plain []byte, r document.Revision) []byte {
	if plain == nil {
		return nil
	}
	return tx.sealBytes(plain, contentPlace(part, tx.Series.Name, r.Key, r.Revision)...)
}

func (tx *Tx) sealSummary(r document.Revision) []byte {
	if r.Summary == nil {
		return nil
	}
	return tx.seal(r.Summary, "summary", r.DocumentID)
}

func (sealed Content) open(open func([]byte, ...string) ([]byte, error), seriesName, key string, revision int) (opened Content, err error) {
	if len(sealed.Payload) > 0 {
		opened.Payload, err = open(sealed.Payload, contentPlace("payload", seriesName, key, revision)...)
	}
	if err == nil && len(sealed.Form) > 0 {
		opened.Form, err = open(sealed.Form, contentPlace("form", seriesName, key, revision)...)
	}
	return opened, err
}

// LoadedContent returns that of a document's current revision, if it was loaded along and can be decrypted.
func (s *Store) LoadedContent(seriesName string, d *document.Document) (Content, bool) {
	if d.SealedPayload == nil || d.SealedForm == nil && d.Request.Kind != "" && !d.Unprepared() {
		return Content{}, false
	}
	content, err := Content{d.SealedPayload, d.SealedForm}.open(s.Keyring.Open, seriesName, d.Key, d.Revision)
	return content, err == nil
}

// Content returns that of a document's current revision.
func (tx *Documents) Content(d *document.Document) (Content, error) {
	var sealed Content
	if d.InArchive {
		var archived Content
		(*Tx)(tx).eachArchived([]int64{d.ID}, func(r *segment.Record) { archived = Content{r.Current().Payload, r.Current().Form} })
		return archived, tx.err
	}
	tx.queue(`SELECT payload, form FROM revisions WHERE document_id = $1 AND revision = $2`, into(&sealed.Payload, &sealed.Form), d.ID, d.Revision)
	tx.flush()
	content, err := sealed.open(tx.openBytes, tx.Series.Name, d.Key, d.Revision)
	what := fmt.Sprintf("key %q", d.Key)
	if d.Numbered() {
		what = "number " + d.Number
	}
	return content, cmp.Or(tx.err, unreadable(err, "the payload of %s (table revisions, document %d)", what, d.ID))
}

// EachPayload visits the stored payloads of every revision of some of the series' documents, whose keys are given by
// id. visit must not use the transaction.
func (tx *Documents) EachPayload(keys map[int64]string, visit func(RevisionID, []byte)) {
	tx.queue(`SELECT document_id, revision, payload FROM revisions WHERE document_id = ANY($1) AND payload IS NOT NULL`, func(r row) error {
		var id RevisionID
		var content Content
		err := r.Scan(&id.DocumentID, &id.Revision, &content.Payload)
		if err == nil {
			content, err = content.open(tx.openBytes, tx.Series.Name, keys[id.DocumentID], id.Revision)
		}
		if err != nil {
			return unreadable(err, "the payload of key %q (table revisions, document %d)", keys[id.DocumentID], id.DocumentID)
		}
		visit(id, content.Payload)
		return nil
	}, slices.Collect(maps.Keys(keys)))
	tx.flush()
	(*Tx)(tx).eachArchived(slices.Collect(maps.Keys(keys)), func(r *segment.Record) {
		for _, v := range r.Revisions {
			if v.Payload != nil {
				visit(RevisionID{r.ID, v.Revision}, v.Payload)
			}
		}
	})
}

// RequireContent is Content, and refuses a document that has none.
func (tx *Documents) RequireContent(d *document.Document) (Content, error) {
	switch {
	case d.Revision == 0:
		return Content{}, fault.New(fault.NotFound, "key %q was cancelled before it arrived, and has no payload", d.Key)
	case d.Imported():
		return Content{}, fault.New(fault.NotFound, "key %q was imported from a former system, and has no payload", d.Key)
	case d.Erased:
		return Content{}, fault.New(fault.Erased, "the payload of key %q has been erased", d.Key)
	}
	return tx.Content(d)
}

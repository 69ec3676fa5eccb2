package store

import (
	"cmp"
	"context"
	"strconv"

	"github.com/gapless/gapless/internal/document"
)

// RevisionID names one revision of a document.
type RevisionID struct {
	DocumentID int64 `json:"document"`
	Revision   int   `json:"revision"`
}

// Content is what a revision has to send. Payload is nil once erased, and Form unless it is prepared UBL-TR.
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

func (s *Store) openContent(sealed Content, seriesName, key string, revision int) (opened Content, err error) {
	if len(sealed.Payload) > 0 {
		opened.Payload, err = s.Keyring.Open(sealed.Payload, contentPlace("payload", seriesName, key, revision)...)
	}
	if err == nil && len(sealed.Form) > 0 {
		opened.Form, err = s.Keyring.Open(sealed.Form, contentPlace("form", seriesName, key, revision)...)
	}
	return opened, err
}

// Content returns that of a document's current revision, or vault.ErrUnreadable.
func (s *Store) Content(ctx context.Context, seriesName string, d *document.Document) (content Content, err error) {
	if d.SealedPayload != nil && (d.SealedForm != nil || d.Request.Kind == "") {
		return s.openContent(Content{d.SealedPayload, d.SealedForm}, seriesName, d.Key, d.Revision)
	}
	err = s.Read(ctx, seriesName, func(tx *Tx) error {
		content, err = tx.Content(d)
		return err
	})
	return content, err
}

// Content is Store.Content within a transaction.
func (tx *Tx) Content(d *document.Document) (Content, error) {
	var sealed Content
	tx.queue(`SELECT payload, form FROM revisions WHERE document_id = $1 AND revision = $2`, into(&sealed.Payload, &sealed.Form), d.ID, d.Revision)
	tx.flush()
	content, err := tx.store.openContent(sealed, tx.Series.Name, d.Key, d.Revision)
	return content, cmp.Or(tx.err, err)
}

// EachPayload visits the stored payloads of every revision of some of the series' documents, whose keys are given by
// id. visit must not use the transaction.
func (tx *Tx) EachPayload(keys map[int64]string, visit func(RevisionID, []byte)) {
	ids := make([]int64, 0, len(keys))
	for id := range keys {
		ids = append(ids, id)
	}
	tx.queue(`SELECT document_id, revision, payload FROM revisions WHERE document_id = ANY($1) AND payload IS NOT NULL`, func(r row) error {
		var id RevisionID
		var content Content
		err := r.Scan(&id.DocumentID, &id.Revision, &content.Payload)
		if err == nil {
			content, err = tx.store.openContent(content, tx.Series.Name, keys[id.DocumentID], id.Revision)
		}
		if err == nil {
			visit(id, content.Payload)
		}
		return err
	}, ids)
	tx.flush()
}

func (tx *Tx) sealSummary(r document.Revision) []byte {
	if r.Summary == nil {
		return nil
	}
	return tx.seal(r.Summary, "summary", r.DocumentID)
}

func (tx *Tx) saveRevisions(change *document.Change) {
	revisions := bulk{table: "revisions", columns: "document_id, revision, wish_date, wish_prefix, wish_kind, fingerprint, content_hash, summary, form, payload"}
	tokens := map[int64][][]byte{}
	var amended []int64
	for _, r := range change.Revisions {
		revisions.rows = append(revisions.rows, []any{
			r.DocumentID, int64(r.Revision), r.Request.Date, r.Request.Prefix, string(r.Request.Kind), r.Fingerprint, r.ContentHash,
			tx.sealSummary(r), tx.sealContent("form", r.Frozen, r), tx.sealContent("payload", r.Payload, r),
		})
		if len(r.SearchTokens) > 0 {
			tokens[r.DocumentID] = r.SearchTokens
		}
		if r.Revision > 1 {
			amended = append(amended, r.DocumentID)
		}
	}
	tx.insert(revisions)
	tx.Index(append(amended, change.Erased...), tokens)
	for _, r := range change.Prepared {
		tx.exec(`UPDATE revisions SET wish_kind = $3, summary = $4, form = $5 WHERE document_id = $1 AND revision = $2`,
			r.DocumentID, r.Revision, string(r.Request.Kind), tx.sealSummary(r), tx.sealContent("form", r.Frozen, r))
	}
	if len(change.Erased) > 0 {
		tx.exec(`UPDATE revisions SET payload = NULL, form = NULL, summary = NULL WHERE document_id = ANY($1)`, change.Erased)
		tx.Unretain(change.Erased)
	}
}

package store

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
)

// Audit reads a series' rows as they are, whatever is wrong with them. A visit must not use the transaction.
type Audit Tx

// Audit gives access to them.
func (tx *Tx) Audit() *Audit { return (*Audit)(tx) }

// StoredDocument is what three tables say about a document. It is valid only during its visit.
type StoredDocument struct {
	ID     int64
	Status document.Status
	series.Slot
	Key, UUID                string
	ContentHash, Fingerprint []byte
	Request                  series.NumberRequest
	// Flaw is why its rows do not fit together, or cannot be decrypted.
	Flaw string
}

// EachDocument visits all of the series' documents.
func (tx *Audit) EachDocument(visit func(*StoredDocument)) {
	low, high := tx.Series.idRange()
	tx.eachStoredInArchive(visit)
	for _, source := range [][2]string{{"finished", " AND NOT s.archived"}, {"live", ""}} {
		table := source[0]
		var d StoredDocument
		var status string
		var rows int64
		var targetIndex int
		var trouble, summary []byte
		columns := []any{
			&d.ID, &status, &d.Prefix, &d.Period, &d.Ordinal, &d.Number, &d.Date, &trouble, &targetIndex,
			&d.Key, &d.UUID, &d.ContentHash, &d.Fingerprint, &d.Request.Date, &d.Request.Prefix, &summary, &rows,
		}
		tx.queue(`SELECT s.id, s.status, s.prefix, s.period, s.ordinal, s.number, s.issue_date, s.trouble, s.target_index,
			coalesce(d.key, ''), coalesce(d.uuid, ''), r.content_hash, r.fingerprint, coalesce(r.wish_date, ''), coalesce(r.wish_prefix, ''), r.summary, `+missingRow+`
			FROM `+table+` s LEFT JOIN documents d ON d.id = s.id AND d.series_id + 0 = $3 AND d.id > $1 AND d.id < $2
			LEFT JOIN revisions r ON r.document_id = s.id AND r.revision = s.revision AND r.document_id > $1 AND r.document_id < $2
			WHERE s.id > $1 AND s.id < $2`+source[1], func(r row) error {
			if err := r.Scan(columns...); err != nil {
				return err
			}
			d.Status = document.Status(status)
			d.UUID = plainUUID(d.UUID)
			var err error
			d.Flaw, err = tx.flawOf(&d, table, rows, trouble, summary)
			if targetIndex < 0 || targetIndex > len(tx.Series.Former) {
				d.Flaw = "it names a target that the series never had"
			}
			visit(&d)
			return err
		}, low, high, tx.Series.ID)
	}
	tx.flush()
}

func (tx *Audit) flawOf(d *StoredDocument, table string, rows int64, trouble, summary []byte) (string, error) {
	switch {
	case rows != 0:
		return missingRows[rows].Error(), nil
	case d.Status.Live() != (table == "live"):
		return "its status, " + string(d.Status) + ", does not belong in table " + table, nil
	}
	if flaw, err := tx.flawOfSealed(trouble, table+".trouble", "trouble", d.ID); flaw != "" || err != nil {
		return flaw, err
	}
	return tx.flawOfSealed(summary, "revisions.summary", "summary", d.ID)
}

// Arrived is how many documents the series has taken.
func (tx *Audit) Arrived() int64 {
	low, _ := tx.Series.idRange()
	last, _ := first(query(tx, scanOne[int64], `SELECT last_id FROM arrivals WHERE series_id = $1`, tx.Series.ID))
	return last - low
}

// StoredRevision has its payload decrypted, unless that is absent or has a Flaw.
type StoredRevision struct {
	document.Revision
	HasForm, HasSummary bool
	Flaw                string
}

// EachRevision visits every revision of some documents.
func (tx *Audit) EachRevision(documents map[int64]*document.Document, ids []int64, visit func(StoredRevision)) {
	tx.queue(`SELECT document_id, revision, wish_date, wish_prefix, wish_kind, fingerprint, content_hash, summary, payload, form
		FROM revisions WHERE document_id = ANY($1)`, func(r row) error {
		var v StoredRevision
		var sealed Content
		var summary []byte
		err := r.Scan(&v.DocumentID, &v.Revision.Revision, &v.Request.Date, &v.Request.Prefix, (*string)(&v.Request.Kind),
			&v.Fingerprint, &v.ContentHash, &summary, &sealed.Payload, &sealed.Form)
		if err != nil {
			return err
		}
		v.HasForm, v.HasSummary = len(sealed.Form) > 0, len(summary) > 0
		content, err := sealed.open(tx.openBytes, tx.Series.Name, documents[v.DocumentID].Key, v.Revision.Revision)
		v.Payload = content.Payload
		v.Flaw, err = flawFrom(err, "its payload or its XML")
		if err == nil && v.Flaw == "" {
			v.Flaw, err = tx.flawOfSealed(summary, "revisions.summary", "summary", v.DocumentID)
		}
		visit(v)
		return err
	}, ids)
	tx.flush()
	(*Tx)(tx).eachArchived(ids, func(r *segment.Record) {
		for _, v := range r.Revisions {
			stored := StoredRevision{Revision: revisionOf(r.ID, v), HasForm: v.Form != nil, HasSummary: v.Summary != nil}
			stored.Payload = v.Payload
			visit(stored)
		}
	})
}

// EachNote visits the stored histories of some documents. A note that cannot be read has only its document's id and its Seq.
func (tx *Audit) EachNote(ids []int64, visit func(note document.Note, flaw string)) {
	tx.queue(`SELECT document_id, seq, note FROM notes WHERE document_id = ANY($1)`, func(r row) error {
		var note document.Note
		var sealed []byte
		if err := r.Scan(&note.DocumentID, &note.Seq, &sealed); err != nil {
			return err
		}
		flaw, err := flawFrom(tx.unseal(sealed, &note, "note", note.DocumentID), "a note of its history")
		visit(note, flaw)
		return err
	}, ids)
	tx.flush()
	(*Tx)(tx).eachArchived(ids, func(r *segment.Record) {
		for _, note := range tx.notesOf(r) {
			visit(note, "")
		}
	})
}

func (tx *Audit) flawOfSealed(sealed []byte, column, kind string, id int64) (string, error) {
	if len(sealed) == 0 {
		return "", nil
	}
	_, err := tx.openBytes(sealed, documentPlace(kind, id)...)
	return flawFrom(err, column)
}

// flawFrom passes on an error that says nothing about the stored value.
func flawFrom(err error, what string) (string, error) {
	err = unreadable(err, "%s", what)
	if AsDamage(err) != nil {
		return err.Error(), nil //nolint:nilerr // damage is the finding
	}
	return "", err
}

package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
)

// This file turns a document's rows into a record of the archive, and back.

// Cutoff selects what is dated before a day. What has no date counts from when it last changed.
type Cutoff struct {
	Date string
	// Moment is when that day began, in microseconds.
	Moment int64
}

const (
	isOld = ` AND (issue_date <> '' AND issue_date < $3 OR issue_date = '' AND updated_at < $4)`
	// isAwaited is true of a final document whose delivery is tracked, or that awaits a person.
	isAwaited = `((SELECT 1 FROM deliveries WHERE document_id = finished.id) IS NOT NULL OR (SELECT 1 FROM notices WHERE notices.id = finished.id) IS NOT NULL)`
)

// Candidate is a document that can be archived.
type Candidate struct{ ID, Bytes int64 }

// Candidates returns a page of them, in order of arrival.
func (tx *Archive) Candidates(cutoff Cutoff, after int64, limit int) []Candidate {
	low, high := tx.Series.idRange()
	return query(tx, func(r row) (c Candidate, err error) {
		err = r.Scan(&c.ID, &c.Bytes)
		return c, err
	}, `SELECT id, (SELECT CAST(coalesce(sum(coalesce(length(payload), 0) + coalesce(length(form), 0)), 0) AS bigint) FROM revisions WHERE document_id = finished.id)
		FROM finished WHERE id > $1 AND id < $2`+isOld+` AND NOT archived AND NOT `+isAwaited+` ORDER BY id LIMIT $5`, max(low, after), high, cutoff.Date, cutoff.Moment, limit)
}

// LeftBehind returns the first of the old documents that are still in the database, and how many there are.
func (tx *Archive) LeftBehind(cutoff Cutoff, limit int) ([]*document.Document, int) {
	low, high := tx.Series.idRange()
	ids := query(tx, scanOne[int64], `SELECT id FROM live WHERE id > $1 AND id < $2`+isOld+`
		UNION ALL SELECT id FROM finished WHERE id > $1 AND id < $2`+isOld+` AND NOT archived ORDER BY 1`, low, high, cutoff.Date, cutoff.Moment)
	return tx.documents(ids[:min(limit, len(ids))]), len(ids)
}

// Records reads final documents. It leaves out those whose rows are damaged.
func (tx *Archive) Records(ids []int64) []*segment.Record {
	records := query(tx, scanRecord, `SELECT s.*, coalesce(d.key, ''), coalesce(d.uuid, ''), coalesce(d.priority, ''), coalesce(d.correlation_id, ''),
		coalesce(d.traceparent, ''), coalesce(d.created_at, 0)
		FROM (SELECT `+stateColumns+` FROM finished WHERE id = ANY($1) AND NOT archived) s LEFT JOIN documents d ON d.id = s.id ORDER BY s.id`, ids)
	byID, byNumber := map[int64]*segment.Record{}, map[string]*segment.Record{}
	var numbers []string
	for _, r := range records {
		byID[r.ID], byNumber[r.Text], numbers = r, r, append(numbers, r.Text)
	}
	tx.queue(`SELECT document_id, revision, wish_date, wish_prefix, wish_kind, fingerprint, content_hash, summary, payload, form
		FROM revisions WHERE document_id = ANY($1) ORDER BY document_id, revision`, func(r row) error {
		var id int64
		var v segment.Revision
		err := r.Scan(&id, &v.Revision, &v.Date, &v.Prefix, &v.Kind, &v.Fingerprint, &v.ContentHash, (*[]byte)(&v.Summary), &v.Payload, &v.Form)
		if owner := byID[id]; owner != nil {
			owner.Revisions = append(owner.Revisions, v)
		}
		return err
	}, ids)
	tx.queue(`SELECT document_id, seq, note FROM notes WHERE document_id = ANY($1) ORDER BY document_id, seq`, func(r row) error {
		var id int64
		var note segment.Note
		err := r.Scan(&id, &note.Seq, (*[]byte)(&note.Note))
		if owner := byID[id]; owner != nil {
			owner.Notes = append(owner.Notes, note)
		}
		return err
	}, ids)
	each(tx, func(e *register.Entry) {
		if e.Number != "" {
			byNumber[e.Number].Acts = append(byNumber[e.Number].Acts, segment.EntryOf(e))
		}
	}, scanEntry, selectEntries+`WHERE actor <> '' AND number = ANY($1) AND series_id + 0 = $2 ORDER BY seq + 0`, numbers, tx.Series.ID)
	tx.flush()
	return slices.DeleteFunc(records, func(r *segment.Record) bool { return !tx.unsealRecord(r) })
}

func scanRecord(from row) (*segment.Record, error) {
	var r segment.Record
	err := from.Scan(&r.ID, &r.Status, &r.Revision, &r.Prefix, &r.Period, &r.Ordinal, &r.Text, &r.Date, &r.IssueTime, &r.Reference,
		&r.SentAt, &r.Attempts, &r.Version, &r.NoteCount, &r.UpdatedAt, (*[]byte)(&r.State), &r.TargetIndex,
		&r.Key, &r.UUID, &r.Priority, &r.CorrelationID, &r.Traceparent, &r.CreatedAt)
	r.SharesUUID, r.UUID = strings.Contains(r.UUID, "/"), plainUUID(r.UUID)
	return &r, err
}

// unsealRecord reports whether the record is whole.
func (tx *Archive) unsealRecord(r *segment.Record) bool {
	var failure error
	open := func(sealed *[]byte, place []string) {
		var err error
		if len(*sealed) == 0 {
			*sealed = nil
		} else if *sealed, err = tx.openBytes(*sealed, place...); err != nil {
			failure = cmp.Or(failure, unreadable(err, "document %d", r.ID))
		}
	}
	open((*[]byte)(&r.State), documentPlace("trouble", r.ID))
	for i := range r.Revisions {
		v := &r.Revisions[i]
		open((*[]byte)(&v.Summary), documentPlace("summary", r.ID))
		open(&v.Payload, contentPlace("payload", tx.Series.Name, r.Key, v.Revision))
		open(&v.Form, contentPlace("form", tx.Series.Name, r.Key, v.Revision))
	}
	for i := range r.Notes {
		open((*[]byte)(&r.Notes[i].Note), documentPlace("note", r.ID))
	}
	if AsDamage(failure) == nil {
		tx.fail(failure)
	}
	return failure == nil && r.Key != "" && len(r.Revisions) > 0 && r.Current().Revision == r.Revision
}

// DocumentOf is the document that a record holds.
func (tx *Archive) DocumentOf(r *segment.Record) *document.Document { return tx.documentOf(r) }

// WriteContent gives a document the revisions and the notes of a record, in place of its own. Apply writes its other rows.
// It needs the WholeSeries lock.
func (tx *Archive) WriteContent(id int64, r *segment.Record) {
	seal := func(plain []byte, place []string) []byte {
		if len(plain) == 0 {
			return nil
		}
		return tx.sealBytes(plain, place...)
	}
	var revisions, notes [][]any
	for _, v := range r.Revisions {
		revisions = append(revisions, []any{
			id, int64(v.Revision), v.Date, v.Prefix, v.Kind, v.Fingerprint, v.ContentHash, seal(v.Summary, documentPlace("summary", id)),
			seal(v.Form, contentPlace("form", tx.Series.Name, r.Key, v.Revision)), seal(v.Payload, contentPlace("payload", tx.Series.Name, r.Key, v.Revision)),
		})
	}
	for _, note := range r.Notes {
		notes = append(notes, []any{id, int64(note.Seq), seal(note.Note, documentPlace("note", id))})
	}
	tx.exec(`DELETE FROM revisions WHERE document_id = $1`, id)
	tx.exec(`DELETE FROM notes WHERE document_id = $1`, id)
	tx.insert(bulk{"revisions", revisionColumns, "", revisions})
	tx.insert(bulk{"notes", "document_id, seq, note", "", notes})
}

// BringBack moves archived documents into the tables, so that they can be changed. Their stubs go, and with them the
// secrets that open their records. Apply must then write their states.
func (tx *Archive) BringBack(documents []*document.Document) {
	byID := map[int64]*document.Document{}
	var ids []int64
	for _, d := range documents {
		if d.Partial {
			panic("a change to an archived document that has not been read")
		} else if d.InArchive {
			byID[d.ID], ids, d.InArchive = d, append(ids, d.ID), false
		}
	}
	if len(ids) == 0 || !(*Tx)(tx).Require(WholeSeries) {
		return
	}
	tx.queueUUIDGroups()
	var records []*segment.Record
	tx.eachRecord(tx.stubs(ids), func(r *segment.Record) { records = append(records, r) })
	var identities, acts [][]any
	for _, r := range records {
		identities = append(identities, (*Tx)(tx).identityRow(byID[r.ID]))
		for _, act := range r.Acts {
			acts = append(acts, entryRow(tx.Series.ID, act.Entry()))
		}
		tx.WriteContent(r.ID, r)
	}
	tx.insert(bulk{"documents", identityColumns, "", identities})
	tx.insert(bulk{"register", "series_id, " + entryColumns, "ON CONFLICT DO NOTHING", acts})
	tx.exec(`DELETE FROM archived WHERE id = ANY($1)`, ids)
}

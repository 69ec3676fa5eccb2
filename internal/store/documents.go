package store

import (
	"cmp"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
)

const (
	// stateColumns are those that live and finished share. A document has a row in exactly one of the two.
	stateColumns = `id, status, revision, prefix, period, ordinal, number, issue_date, issue_time, reference,
		sent_at, attempts, version, notes, updated_at, trouble`
	selectLive     = `SELECT ` + stateColumns + `, call_id, due_at, numbered_at FROM live `
	selectFinished = `SELECT ` + stateColumns + `, 0, 0, 0 FROM finished `
)

// withIdentity completes a query of states.
func withIdentity(states string) string { return joined(states, `NULL, NULL`) }

// forSending brings small payloads along too. Larger ones travel later, when no lock is held.
func forSending(states string) string {
	return joined(states, `CASE WHEN length(r.payload) <= 16384 THEN r.payload END, CASE WHEN length(r.form) <= 32768 THEN r.form END`)
}

// joined uses outer joins, which always match, to fix the order of the plan.
func joined(states, payload string) string {
	return `SELECT s.*, d.key, d.uuid, d.priority, d.correlation_id, d.traceparent, d.created_at,
		r.content_hash, r.wish_date, r.wish_prefix, r.wish_kind, r.summary, r.revision > 0 AND r.payload IS NULL, ` + payload + `
		FROM (` + states + `) s LEFT JOIN documents d ON d.id = s.id
		LEFT JOIN revisions r ON r.document_id = s.id AND r.revision = s.revision`
}

// sealedState is the part of a state that may quote the target.
type sealedState struct {
	document.Recovery
	Delivery target.Delivery `json:"delivery,omitzero"`
}

func (tx *Tx) scanDocument(r row) (*document.Document, error) {
	var d document.Document
	var scanned struct {
		status, priority, kind                string
		sent, updated, due, numbered, created int64
		trouble, summary                      []byte
	}
	err := r.Scan(&d.ID, &scanned.status, &d.Revision, &d.Prefix, &d.Period, &d.Ordinal, &d.Number, &d.Date, &d.IssueTime, &d.Reference,
		&scanned.sent, &d.Attempts, &d.Version, &d.NoteCount, &scanned.updated, &scanned.trouble, &d.CallID, &scanned.due, &scanned.numbered,
		&d.Key, &d.UUID, &scanned.priority, &d.CorrelationID, &d.Traceparent, &scanned.created,
		&d.ContentHash, &d.Request.Date, &d.Request.Prefix, &scanned.kind, &scanned.summary, &d.Erased, &d.SealedPayload, &d.SealedForm)
	d.Status, d.Priority, d.Request.Kind = document.Status(scanned.status), document.Priority(scanned.priority), ubltr.Kind(scanned.kind)
	d.StoredStatus, d.NumberedAt = d.Status, instant(scanned.numbered)
	d.SentAt, d.UpdatedAt, d.Due, d.CreatedAt = instant(scanned.sent), instant(scanned.updated), instant(scanned.due), instant(scanned.created)
	if err == nil && len(scanned.trouble) > 0 {
		var state sealedState
		err = tx.unseal(scanned.trouble, &state, "trouble", d.ID)
		d.Recovery, d.Delivery = state.Recovery, state.Delivery
	}
	if err == nil && len(scanned.summary) > 0 {
		err = tx.unseal(scanned.summary, &d.Summary, "summary", d.ID)
	}
	return &d, err
}

// Documents returns those that exist, in the order of ids, whichever series they are in.
func (tx *Tx) Documents(ids []int64) []*document.Document {
	if len(ids) == 0 {
		return nil
	}
	// One statement, so that a document that moves between the tables meanwhile is seen once.
	found := query(tx, tx.scanDocument, withIdentity(selectLive+`WHERE id = ANY($1) UNION ALL `+selectFinished+`WHERE id = ANY($1)`), ids)
	place := make(map[int64]int, len(ids))
	for i, id := range ids {
		place[id] = i
	}
	slices.SortFunc(found, func(a, b *document.Document) int { return cmp.Compare(place[a.ID], place[b.ID]) })
	return found
}

// Document returns one by id, or nil.
func (tx *Tx) Document(id int64) *document.Document {
	d, _ := first(tx.Documents([]int64{id}))
	return d
}

const selectByKeys = `SELECT id FROM documents WHERE key = ANY($1) AND series_id = $2`

// ByKeys returns the series' documents that have one of the keys.
func (tx *Tx) ByKeys(keys []string) map[string]*document.Document {
	return tx.byKey(query(tx, scanOne[int64], selectByKeys, keys, tx.Series.ID))
}

func (tx *Tx) byKey(ids []int64) map[string]*document.Document {
	found := make(map[string]*document.Document, len(ids))
	for _, d := range tx.Documents(ids) {
		found[d.Key] = d
	}
	return found
}

// ByKey returns the series' document with the key, or nil.
func (tx *Tx) ByKey(key string) *document.Document { return tx.ByKeys([]string{key})[key] }

// ByUUID returns the series' document with the UUID, or nil.
func (tx *Tx) ByUUID(uuid string) *document.Document {
	d, _ := first(tx.Documents(query(tx, scanOne[int64], `SELECT id FROM documents WHERE uuid = $1 AND series_id + 0 = $2`, uuid, tx.Series.ID)))
	return d
}

// Existing is what is stored about the keys and UUIDs of arriving submissions.
type Existing struct {
	ByKey map[string]*document.Document
	// Revisions are those of the documents in ByKey, by id and without payloads.
	Revisions map[int64][]document.Revision
	// UUIDTaken holds the UUIDs that a document has, in any series.
	UUIDTaken map[string]bool
	// External holds the series' external numbers by UUID.
	External map[string]series.Number
}

// Existing loads them, in one round trip if all keys are new.
func (tx *Tx) Existing(keys, uuids []string) Existing {
	var ids []int64
	var taken []string
	var external []series.Number
	collect(tx, &ids, scanOne[int64], selectByKeys, keys, tx.Series.ID)
	collect(tx, &taken, scanOne[string], `SELECT uuid FROM documents WHERE uuid = ANY($1)`, uuids)
	collect(tx, &external, scanNumber, selectNumbers+`WHERE external_uuid <> '' AND external_uuid = ANY($1) AND series_id + 0 = $2`, uuids, tx.Series.ID)
	tx.flush()
	found := Existing{
		ByKey: tx.byKey(ids), Revisions: map[int64][]document.Revision{},
		UUIDTaken: map[string]bool{}, External: map[string]series.Number{},
	}
	for _, revision := range tx.Revisions(ids) {
		found.Revisions[revision.DocumentID] = append(found.Revisions[revision.DocumentID], revision)
	}
	for _, uuid := range taken {
		found.UUIDTaken[uuid] = true
	}
	for _, number := range external {
		found.External[number.ExternalUUID] = number
	}
	return found
}

// Revisions returns those of the documents, without keys and payloads.
func (tx *Tx) Revisions(ids []int64) []document.Revision {
	if len(ids) == 0 {
		return nil
	}
	return query(tx, func(r row) (v document.Revision, err error) {
		err = r.Scan(&v.DocumentID, &v.Revision, &v.Fingerprint, &v.ContentHash, &v.Request.Date, &v.Request.Prefix, (*string)(&v.Request.Kind))
		return v, err
	}, `SELECT document_id, revision, fingerprint, content_hash, wish_date, wish_prefix, wish_kind FROM revisions WHERE document_id = ANY($1)`, ids)
}

// Notes returns the stored histories of documents, by id.
func (tx *Tx) Notes(ids ...int64) map[int64][]document.Note {
	notes := map[int64][]document.Note{}
	tx.queue(`SELECT document_id, seq, note FROM notes WHERE document_id = ANY($1) ORDER BY document_id, seq`, func(r row) error {
		var note document.Note
		var sealed []byte
		err := r.Scan(&note.DocumentID, &note.Seq, &sealed)
		if err == nil {
			err = tx.unseal(sealed, &note, "note", note.DocumentID)
		}
		notes[note.DocumentID] = append(notes[note.DocumentID], note)
		return err
	}, ids)
	tx.flush()
	return notes
}

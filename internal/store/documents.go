package store

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Documents is the tables documents, revisions, live, finished and notes.
type Documents Tx

// Documents gives access to it.
func (tx *Tx) Documents() *Documents { return (*Documents)(tx) }

const (
	// stateColumns are those that live and finished share. A document has a row in exactly one of the two.
	stateColumns = `id, status, revision, prefix, period, ordinal, number, issue_date, issue_time, reference,
		sent_at, attempts, version, notes, updated_at, trouble, target_index`
	selectLive     = `SELECT ` + stateColumns + `, call_id, due_at, numbered_at FROM live `
	selectFinished = `SELECT ` + stateColumns + `, 0, 0, 0 FROM finished `
)

// withIdentity completes a query of states.
func withIdentity(states string) string { return joined(states, `NULL, NULL`) }

// forSending brings small payloads along too. Larger ones travel later, when no lock is held.
func forSending(states string) string {
	return joined(states, `CASE WHEN length(r.payload) <= 16384 THEN r.payload END, CASE WHEN length(r.form) <= 32768 THEN r.form END`)
}

// missingRow is an index into missingRows, for a state s that is joined with its rows d and r.
const missingRow = `CASE WHEN d.id IS NULL THEN 1 WHEN r.document_id IS NULL THEN 2 ELSE 0 END`

var missingRows = []error{nil, errors.New("its row in table documents is missing"), errors.New("its row in table revisions is missing")}

// joined uses outer joins, which match unless rows are damaged, to fix the order of the plan.
func joined(states, payload string) string {
	return `SELECT s.*, coalesce(d.key, ''), coalesce(d.uuid, ''), coalesce(d.priority, 'normal'), coalesce(d.correlation_id, ''),
		coalesce(d.traceparent, ''), coalesce(d.created_at, 0), r.content_hash, coalesce(r.wish_date, ''), coalesce(r.wish_prefix, ''),
		coalesce(r.wish_kind, ''), r.summary, coalesce(r.revision > 0 AND r.payload IS NULL, false), ` + missingRow + `, ` + payload + `
		FROM (` + states + `) s LEFT JOIN documents d ON d.id = s.id
		LEFT JOIN revisions r ON r.document_id = s.id AND r.revision = s.revision`
}

// sealedState is the part of a state that may quote the target.
type sealedState struct {
	document.Recovery
	Delivery       target.Delivery   `json:"delivery,omitzero"`
	ErasedRevision int               `json:"erased_revision,omitempty"`
	Details        map[string]string `json:"details,omitempty"`
	Archived       bool              `json:"archived,omitzero"`
}

func (state sealedState) applyTo(d *document.Document) {
	d.Recovery = state.Recovery
	d.Delivery = state.Delivery
	d.ErasedRevision = state.ErasedRevision
	d.Details = state.Details
	d.Archived = state.Archived
}

func (s *session) scanDocument(r row) (*document.Document, error) {
	var d document.Document
	var scanned struct {
		status, priority, kind                         string
		sent, updated, due, numbered, created, missing int64
		recovery, summary                              []byte
	}
	err := r.Scan(&d.ID, &scanned.status, &d.Revision, &d.Prefix, &d.Period, &d.Ordinal, &d.Number, &d.Date, &d.IssueTime, &d.Reference,
		&scanned.sent, &d.Attempts, &d.Version, &d.NoteCount, &scanned.updated, &scanned.recovery, &d.TargetIndex,
		&d.CallID, &scanned.due, &scanned.numbered,
		&d.Key, &d.UUID, &scanned.priority, &d.CorrelationID, &d.Traceparent, &scanned.created,
		&d.ContentHash, &d.Request.Date, &d.Request.Prefix, &scanned.kind, &scanned.summary, &d.Erased, &scanned.missing, &d.SealedPayload, &d.SealedForm)
	if err != nil {
		return nil, unreadable(err, "the rows of document %d", d.ID)
	}
	d.UUID = plainUUID(d.UUID)
	d.Status = document.Status(scanned.status)
	d.StoredStatus = d.Status
	d.Priority = document.Priority(scanned.priority)
	d.Request.Kind = series.Kind(scanned.kind)
	d.CreatedAt = instant(scanned.created)
	d.NumberedAt = instant(scanned.numbered)
	d.SentAt = instant(scanned.sent)
	d.UpdatedAt = instant(scanned.updated)
	d.Due = instant(scanned.due)
	if scanned.missing != 0 {
		err = unreadable(missingRows[scanned.missing], "document %d (key %q, number %s)", d.ID, d.Key, cmp.Or(d.Number, "none"))
	} else {
		err = s.unsealInto(&d, scanned.recovery, scanned.summary)
	}
	if s.ShowsDamage && AsDamage(err) != nil {
		d.Damage = err.Error()
		err = nil
	}
	return &d, err
}

func (s *session) unsealInto(d *document.Document, recovery, summary []byte) error {
	unseal := func(sealed []byte, value any, table, column string) error {
		if len(sealed) == 0 {
			return nil
		}
		if err := s.unseal(sealed, value, column, d.ID); err != nil {
			return unreadable(err, "the %s of document %d (%s.%s; key %q, number %s)", column, d.ID, table, column, d.Key, cmp.Or(d.Number, "none"))
		}
		return nil
	}
	if len(recovery) == 0 && len(summary) == 0 {
		return nil
	}
	table := "finished"
	if d.Status.Live() {
		table = "live"
	}
	var state sealedState
	err := cmp.Or(unseal(recovery, &state, table, "trouble"), unseal(summary, &d.Summary, "revisions", "summary"))
	state.applyTo(d)
	return err
}

// NextID returns the id of a new document. It needs the Arrivals lock.
func (tx *Documents) NextID() int64 {
	tx.lastID++
	return tx.lastID
}

// ByIDs returns those that exist, in the order of ids, whichever series they are in.
func (tx *Documents) ByIDs(ids []int64) []*document.Document { return tx.documents(ids) }

func (s *session) documents(ids []int64) []*document.Document {
	if len(ids) == 0 {
		return nil
	}
	// One statement, so that a document that moves between the tables meanwhile is seen once.
	found := query(s, s.scanDocument, withIdentity(selectLive+`WHERE id = ANY($1) UNION ALL `+selectFinished+`WHERE id = ANY($1) AND NOT archived`), ids)
	if len(found) < len(ids) {
		found = append(found, s.archivedDocuments(without(ids, found, func(d *document.Document) int64 { return d.ID }))...)
	}
	place := make(map[int64]int, len(ids))
	for i, id := range ids {
		place[id] = i
	}
	slices.SortFunc(found, func(a, b *document.Document) int { return cmp.Compare(place[a.ID], place[b.ID]) })
	s.markUnacknowledged(found)
	return found
}

// without returns the ids that no item has. 0 is no document's.
func without[T any](ids []int64, items []T, idOf func(T) int64) []int64 {
	present := map[int64]bool{0: true}
	for _, item := range items {
		present[idOf(item)] = true
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return present[id] })
}

// ByID returns one by id, or nil.
func (tx *Documents) ByID(id int64) *document.Document {
	d, _ := first(tx.documents([]int64{id}))
	return d
}

// keyedDocuments are the ids of documents with wanted keys. Those of archived ones come with the key, which a stub lacks.
type keyedDocuments struct {
	ids      []int64
	archived map[int64]string
}

func (k *keyedDocuments) queue(tx *Tx, keys []string) {
	if k.archived == nil {
		k.archived = map[int64]string{}
	}
	collect(tx, &k.ids, scanOne[int64], `SELECT id FROM documents WHERE key = ANY($1) AND series_id = $2`, keys, tx.Series.ID)
	tx.queueArchivedKeys(keys, k.archived)
}

// all needs a flush first.
func (k *keyedDocuments) all() []int64 {
	return slices.Concat(k.ids, slices.Sorted(maps.Keys(k.archived)))
}

// ByKeys returns the series' documents that have one of the keys.
func (tx *Documents) ByKeys(keys []string) map[string]*document.Document {
	var keyed keyedDocuments
	keyed.queue((*Tx)(tx), keys)
	tx.flush()
	found := make(map[string]*document.Document, len(keys))
	for _, d := range tx.documents(keyed.all()) {
		(*Tx)(tx).complete(d, keyed.archived[d.ID])
		found[d.Key] = d
	}
	return found
}

// ByKey returns the series' document with the key, or a not_found error.
func (tx *Documents) ByKey(key string) (*document.Document, error) {
	if document.CheckKey(key) == nil {
		if d := tx.ByKeys([]string{key})[key]; d != nil {
			return d, nil
		}
	}
	return nil, fault.New(fault.NotFound, "series %s has no document with key %.200q", tx.Series.Name, key)
}

// ByUUID returns the series' document with the UUID, or nil.
func (tx *Documents) ByUUID(uuid string) *document.Document {
	var ids []int64
	low, high := tx.Series.idRange()
	tx.queueUUIDGroups()
	collect(tx, &ids, scanOne[int64], `SELECT id FROM archived WHERE uuid_hash = $1 AND id + 0 > $2 AND id + 0 < $3`, tx.uuidHash(uuid), low, high)
	tx.flush()
	collect(tx, &ids, scanOne[int64], `SELECT id FROM documents WHERE uuid = ANY($1) AND series_id + 0 = $2`,
		append(tx.inEveryGroup(uuid), uuid, secondUse(uuid, tx.Series.ID)), tx.Series.ID)
	tx.flush()
	d, _ := first(tx.documents(ids))
	return d
}

// Existing is Batch.Existing for one series.
func (tx *Documents) Existing(keys, uuids []string) Existing {
	return Batch{(*Tx)(tx)}.Existing([][]string{keys}, uuids)[0]
}

// Revisions returns those of the documents, without keys and payloads.
func (tx *Documents) Revisions(ids []int64) []document.Revision {
	if len(ids) == 0 {
		return nil
	}
	found := query(tx, func(r row) (v document.Revision, err error) {
		err = r.Scan(&v.DocumentID, &v.Revision, &v.Fingerprint, &v.ContentHash, &v.Request.Date, &v.Request.Prefix, (*string)(&v.Request.Kind))
		return v, err
	}, `SELECT document_id, revision, fingerprint, content_hash, wish_date, wish_prefix, wish_kind FROM revisions WHERE document_id = ANY($1)`, ids)
	return append(found, tx.archivedRevisions(without(ids, found, func(v document.Revision) int64 { return v.DocumentID }))...)
}

// Notes returns the stored histories of documents, by id.
func (tx *Documents) Notes(ids ...int64) map[int64][]document.Note {
	notes := map[int64][]document.Note{}
	tx.queue(`SELECT document_id, seq, note FROM notes WHERE document_id = ANY($1) ORDER BY document_id, seq`, func(r row) error {
		var note document.Note
		var sealed []byte
		err := r.Scan(&note.DocumentID, &note.Seq, &sealed)
		if err == nil {
			err = tx.unseal(sealed, &note, "note", note.DocumentID)
		}
		notes[note.DocumentID] = append(notes[note.DocumentID], note)
		return unreadable(err, "note %d of document %d (table notes)", note.Seq, note.DocumentID)
	}, ids)
	tx.flush()
	(*Tx)(tx).eachArchived(ids, func(r *segment.Record) { notes[r.ID] = tx.notesOf(r) })
	return notes
}

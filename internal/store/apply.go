package store

import (
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

const (
	liveColumns     = stateColumns + `, series_id, lane, call_id, due_at, numbered_at`
	identityColumns = `id, series_id, key, uuid, priority, correlation_id, traceparent, created_at`
	revisionColumns = `document_id, revision, wish_date, wish_prefix, wish_kind, fingerprint, content_hash, summary, form, payload`
)

// writes are the changes of one or more series, by table.
type writes struct {
	documents, arrivals, revisions, tokens, counters, numbers            [][]any
	live, finished, deliveries, retained, notices, entries, heads, notes [][]any
	// These are ids of documents.
	unindexed, erased, leaveLive, leaveFinished, untracked []int64
	besideArchive                                          besideArchive
	// rare are the statements of changes that seldom come in bulk, in order.
	rare    []statement
	events  []Event
	tallies map[tallyID]tallyChange
}

func (w *writes) exec(sql string, args ...any) {
	w.rare = append(w.rare, statement{sql: sql, args: args})
}

// Apply queues the writes of a change to the transaction's series.
func (tx *Tx) Apply(change *protocol.Change) {
	if change.SeriesChanged {
		tx.Require(Numbering | Chain)
	}
	if len(change.Entries) > 0 {
		tx.Require(Chain)
	}
	tx.Archive().BringBack(change.Documents)
	heard := (len(change.Documents) > 0 || change.Halted) && tx.subscribers().any()
	if tx.applied == nil {
		tx.applied = &writes{}
	}
	w := tx.applied
	w.besideArchive.add(tx, change)
	w.addArrivals(tx, change)
	w.addRevisions(tx, change)
	w.addNumbers(tx, change)
	w.addStates(tx, change)
	w.addEntries(tx, change)
	w.addCondition(tx, change)
	if heard {
		w.addEvents(tx, change)
	}
	w.addNotices(tx, change)
	w.retained = append(w.retained, retainedRows(tx.Series, change.Documents)...)
	w.untracked = append(w.untracked, change.Untracked...)
	for _, t := range change.Tracked {
		w.deliveries = append(w.deliveries, []any{t.DocumentID, tx.Series.ID, micros(t.Due), int64(t.Lookups)})
	}
	for _, note := range change.Notes {
		w.notes = append(w.notes, []any{note.DocumentID, int64(note.Seq), tx.seal(note, "note", note.DocumentID)})
	}
}

// queueApplied comes before any other statement, which may read what was applied.
func (s *session) queueApplied() {
	w := s.applied
	if w == nil {
		return
	}
	s.applied = nil
	remove := func(sql string, ids []int64) {
		if len(ids) > 0 {
			s.exec(sql, ids)
		}
	}
	s.insert(bulk{"documents", identityColumns, "", w.documents})
	s.insert(bulk{"arrivals", "series_id, last_id", upsert("series_id", "last_id"), w.arrivals})
	s.insert(bulk{"revisions", revisionColumns, "", w.revisions})
	s.index(w.unindexed, w.tokens)
	remove(`UPDATE revisions SET payload = NULL, form = NULL, summary = NULL WHERE document_id = ANY($1)`, w.erased)
	remove(deleteRetained, w.erased)
	s.insert(bulk{"counters", "series_id, period, prefix, first_ordinal, last_ordinal, last_date", upsert("series_id, period, prefix", "last_ordinal", "last_date"), w.counters})
	s.pending = append(s.pending, w.rare...)
	s.insert(insertNumbers(w.numbers))
	w.besideArchive.requireUnique(s)
	// Replacing rows costs PostgreSQL less than an upsert, and has no join to plan badly.
	remove(`DELETE FROM live WHERE id = ANY($1)`, w.leaveLive)
	s.store.database.deletedFromLive(len(w.leaveLive))
	remove(`DELETE FROM finished WHERE id = ANY($1)`, w.leaveFinished)
	remove(`DELETE FROM notices WHERE id = ANY($1)`, w.leaveFinished)
	s.insert(bulk{"notices", "id, series_id", "ON CONFLICT DO NOTHING", w.notices})
	s.insert(bulk{"live", liveColumns, "", w.live})
	s.insert(bulk{"finished", stateColumns, "", w.finished})
	s.insert(bulk{"deliveries", "document_id, series_id, due_at, looks", upsert("document_id", "due_at", "looks"), w.deliveries})
	remove(`DELETE FROM deliveries WHERE document_id = ANY($1)`, w.untracked)
	s.insert(insertRetained(w.retained))
	s.publish(w.events)
	s.insert(bulk{"register", "series_id, " + entryColumns, "", w.entries})
	s.insert(bulk{"heads", "series_id, seq, hash, succeeded_at", upsert("series_id", "seq", "hash", "succeeded_at"), w.heads})
	s.insert(bulk{"notes", "document_id, seq, note", upsert("document_id, seq", "note"), w.notes})
	s.insert(insertTallies(w.tallies))
}

// upsert is the tail of an INSERT that replaces some columns of a row which exists.
func upsert(key string, columns ...string) string {
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = column + " = excluded." + column
	}
	return "ON CONFLICT (" + key + ") DO UPDATE SET " + strings.Join(assignments, ", ")
}

func (w *writes) addArrivals(tx *Tx, change *protocol.Change) {
	before := len(w.documents)
	for _, d := range change.Documents {
		if d.StoredStatus == "" {
			w.documents = append(w.documents, tx.identityRow(d))
		}
	}
	if len(w.documents) > before {
		w.arrivals = append(w.arrivals, []any{tx.Series.ID, tx.lastID})
	}
}

func (tx *Tx) identityRow(d *document.Document) []any {
	return []any{d.ID, tx.Series.ID, d.Key, tx.storedUUID(d), string(d.Priority), d.CorrelationID, d.Traceparent, micros(d.CreatedAt)}
}

func (w *writes) addRevisions(tx *Tx, change *protocol.Change) {
	for _, r := range change.Revisions {
		w.revisions = append(w.revisions, []any{
			r.DocumentID, int64(r.Revision), r.Request.Date, r.Request.Prefix, string(r.Request.Kind), r.Fingerprint, r.ContentHash,
			tx.sealSummary(r), tx.sealContent("form", r.Frozen, r), tx.sealContent("payload", r.Payload, r),
		})
		for _, token := range r.SearchTokens {
			w.tokens = append(w.tokens, []any{token, r.DocumentID})
		}
		if r.Revision > 1 {
			w.unindexed = append(w.unindexed, r.DocumentID)
		}
	}
	for _, r := range change.Prepared {
		w.exec(`UPDATE revisions SET wish_kind = $3, summary = $4, form = $5 WHERE document_id = $1 AND revision = $2`,
			r.DocumentID, r.Revision, string(r.Request.Kind), tx.sealSummary(r), tx.sealContent("form", r.Frozen, r))
	}
	w.unindexed = append(w.unindexed, change.Erased...)
	w.erased = append(w.erased, change.Erased...)
}

func (w *writes) addNumbers(tx *Tx, change *protocol.Change) {
	rowOf := func(n series.Number) []any {
		return []any{tx.Series.ID, n.Prefix, n.Period, n.Ordinal, n.Number, n.Date, string(n.Holder), n.DocumentID, n.ExternalUUID}
	}
	for _, c := range change.Counters {
		w.counters = append(w.counters, []any{tx.Series.ID, c.Period, c.Prefix, c.First, c.Last, c.LastDate})
	}
	// Deleting and inserting, rather than updating, leaves it to the constraints to refuse a number that someone else has.
	for _, move := range change.Moves {
		w.exec(`DELETE FROM numbers WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal = $4 AND document_id + 0 = $5`,
			tx.Series.ID, move.To.Prefix, move.To.Period, move.To.Ordinal, move.FromID)
		w.rare = append(w.rare, statement{bulk: new(insertNumbers([][]any{rowOf(move.To)}))})
		if move.To.TargetIndex > 0 {
			w.exec(`UPDATE numbers SET target_index = $5 WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal = $4`,
				tx.Series.ID, move.To.Prefix, move.To.Period, move.To.Ordinal, move.To.TargetIndex)
		}
	}
	for _, number := range change.NewNumbers {
		w.numbers = append(w.numbers, rowOf(number))
	}
}

func insertNumbers(rows [][]any) bulk {
	return bulk{"numbers", "series_id, " + numberColumns, "", rows}
}

func (w *writes) addStates(tx *Tx, change *protocol.Change) {
	for _, d := range change.Documents {
		switch {
		case d.StoredStatus == "":
		case d.StoredStatus.Live():
			w.leaveLive = append(w.leaveLive, d.ID)
		default:
			w.leaveFinished = append(w.leaveFinished, d.ID)
		}
		if d.Status.Live() {
			w.live = append(w.live, append(tx.stateRow(d), tx.Series.ID, laneOf(tx.Series.ID, d), d.CallID, micros(d.Due), micros(d.NumberedAt)))
		} else {
			w.finished = append(w.finished, tx.stateRow(d))
		}
		if d.StoredStatus != d.Status {
			w.addTally(tx.Series.ID, d.StoredStatus, -1)
			w.addTally(tx.Series.ID, d.Status, 1)
		}
		d.StoredStatus = d.Status
	}
}

func (tx *Tx) stateRow(d *document.Document) []any {
	var sealed []byte
	if d.Recovery != (document.Recovery{}) || d.Delivery != (target.Delivery{}) || d.ErasedRevision != 0 || len(d.Details) > 0 || d.Archived {
		sealed = tx.seal(sealedState{d.Recovery, d.Delivery, d.ErasedRevision, d.Details, d.Archived}, "trouble", d.ID)
	}
	const liveColumnCount = 22
	return append(make([]any, 0, liveColumnCount), d.ID, string(d.Status), int64(d.Revision), d.Prefix, d.Period, d.Ordinal, d.Number, d.Date,
		d.IssueTime, d.Reference, micros(d.SentAt), int64(d.Attempts), int64(d.Version), int64(d.NoteCount), micros(d.UpdatedAt), sealed, int64(d.TargetIndex))
}

func (w *writes) addEntries(tx *Tx, change *protocol.Change) {
	for i := range change.Entries {
		e := &change.Entries[i]
		tx.head.Append(tx.Series.Name, e)
		w.entries = append(w.entries, entryRow(tx.Series.ID, e))
	}
	succeeded := change.SucceededAt.After(tx.LastSuccess)
	if succeeded {
		tx.LastSuccess = change.SucceededAt
	}
	if (succeeded || len(change.Entries) > 0) && tx.Require(Chain) {
		w.heads = append(w.heads, []any{tx.Series.ID, tx.head.Seq, tx.head.Hash, micros(tx.LastSuccess)})
	}
}

func (w *writes) addCondition(tx *Tx, change *protocol.Change) {
	if c := change.Series; change.SeriesChanged {
		w.exec(`UPDATE series SET state = $2, reason = $3, halted_at = $4, reconciled_at = $5, reconcile_due = $6, pause_after = $7,
			closed = $8, next_target = $9, moves = $10 WHERE id = $1`,
			tx.Series.ID, string(c.State), c.Reason, micros(c.HaltedAt), micros(c.ReconciledAt), micros(c.ReconcileDue), c.PauseAfter,
			c.Closed, c.NextTarget, tx.encodeMoves(c.Moves))
	}
	if change.Reconciliation != nil {
		w.exec(`UPDATE series SET reconciliation = $2 WHERE id = $1`, tx.Series.ID, string(tx.encode(change.Reconciliation)))
	}
}

func (w *writes) addEvents(tx *Tx, change *protocol.Change) {
	for _, d := range change.Documents {
		name := change.Event(d)
		if name == "" {
			continue
		}
		snapshot := d.Snapshot()
		snapshot.Actions = change.Situation().Actions(d)
		if change.Rules.Personal != nil {
			snapshot = snapshot.Withheld()
		}
		w.events = append(w.events, Event{
			Type: "gapless.document." + name, Series: tx.Series.Name, Subject: d.Key, CorrelationID: d.CorrelationID,
			Traceparent: d.Traceparent, Document: &snapshot, Revision: RevisionID{d.ID, d.Revision},
		})
	}
	if change.Halted {
		w.events = append(w.events, Event{Type: "gapless.series.halted", Series: tx.Series.Name, Halt: change.Series.Reason, HaltCode: change.Series.State})
	}
}

package store

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

const liveColumns = stateColumns + `, series_id, lane, call_id, due_at, numbered_at`

// NextID returns the id of a new document. It needs the Arrivals lock.
func (tx *Tx) NextID() int64 {
	tx.lastID++
	return tx.lastID
}

// Apply queues the writes of a change to the transaction's series.
func (tx *Tx) Apply(change *document.Change) {
	if len(change.Entries) > 0 {
		tx.Lock(Register)
	}
	tx.saveArrivals(change)
	tx.saveRevisions(change)
	tx.saveNumbers(change)
	tx.saveStates(change.Documents)
	tx.saveWatches(change)
	tx.Retain(change.Documents)
	tx.publishNews(change)
	tx.appendEntries(change.Entries)
	notes := bulk{table: "notes", columns: "document_id, seq, note", onConflict: "ON CONFLICT (document_id, seq) DO UPDATE SET note = excluded.note"}
	for _, note := range change.Notes {
		notes.rows = append(notes.rows, []any{note.DocumentID, int64(note.Seq), tx.seal(note, "note", note.DocumentID)})
	}
	tx.insert(notes)
}

func (tx *Tx) saveArrivals(change *document.Change) {
	arrivals := bulk{table: "documents", columns: "id, series_id, key, uuid, priority, correlation_id, traceparent, created_at"}
	for _, d := range change.Documents {
		if d.StoredStatus == "" {
			arrivals.rows = append(arrivals.rows, []any{d.ID, tx.Series.ID, d.Key, d.UUID, string(d.Priority), d.CorrelationID, d.Traceparent, micros(d.CreatedAt)})
		}
	}
	if len(arrivals.rows) > 0 {
		tx.insert(arrivals)
		tx.exec(`UPDATE arrivals SET last_id = $2 WHERE series_id = $1`, tx.Series.ID, tx.lastID)
	}
}

func (tx *Tx) saveNumbers(change *document.Change) {
	counters := bulk{
		table: "counters", columns: "series_id, period, prefix, first_ordinal, last_ordinal, last_date",
		onConflict: "ON CONFLICT (series_id, period, prefix) DO UPDATE SET last_ordinal = excluded.last_ordinal, last_date = excluded.last_date",
	}
	for _, c := range change.Counters {
		counters.rows = append(counters.rows, []any{tx.Series.ID, c.Period, c.Prefix, c.First, c.Last, c.LastDate})
	}
	tx.insert(counters)
	// Deleting and inserting, rather than updating, leaves it to the constraints to refuse a number that someone else has.
	for _, move := range change.Moves {
		tx.exec(`DELETE FROM numbers WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal = $4 AND document_id + 0 = $5`,
			tx.Series.ID, move.To.Prefix, move.To.Period, move.To.Ordinal, move.FromID)
		tx.insertNumbers([]series.Number{move.To})
	}
	tx.insertNumbers(change.NewNumbers)
}

func (tx *Tx) insertNumbers(numbers []series.Number) {
	rows := make([][]any, len(numbers))
	for i, n := range numbers {
		rows[i] = []any{tx.Series.ID, n.Prefix, n.Period, n.Ordinal, n.Number, n.Date, string(n.Holder), n.DocumentID, n.ExternalUUID}
	}
	tx.insert(bulk{table: "numbers", columns: "series_id, " + numberColumns, rows: rows})
}

// saveStates replaces rows, which costs PostgreSQL less than an upsert, and has no join to plan badly.
func (tx *Tx) saveStates(documents []*document.Document) {
	live := bulk{table: "live", columns: liveColumns}
	finished := bulk{table: "finished", columns: stateColumns}
	var leaveLive, leaveFinished []int64
	for _, d := range documents {
		switch {
		case d.StoredStatus == "":
		case d.StoredStatus.Live():
			leaveLive = append(leaveLive, d.ID)
		default:
			leaveFinished = append(leaveFinished, d.ID)
		}
		if d.Status.Live() {
			live.rows = append(live.rows, append(tx.stateRow(d), tx.Series.ID, laneOf(tx.Series.ID, d), d.CallID, micros(d.Due), micros(d.NumberedAt)))
		} else {
			finished.rows = append(finished.rows, tx.stateRow(d))
		}
		d.StoredStatus = d.Status
	}
	if len(leaveLive) > 0 {
		tx.store.database.discarded(len(leaveLive))
		tx.exec(`DELETE FROM live WHERE id = ANY($1)`, leaveLive)
	}
	if len(leaveFinished) > 0 {
		tx.exec(`DELETE FROM finished WHERE id = ANY($1)`, leaveFinished)
	}
	tx.insert(live)
	tx.insert(finished)
}

func (tx *Tx) stateRow(d *document.Document) []any {
	var trouble []byte
	if unusual := (sealedState{d.Recovery, d.Delivery}); unusual != (sealedState{}) {
		trouble = tx.seal(unusual, "trouble", d.ID)
	}
	const liveColumnCount = 21
	return append(make([]any, 0, liveColumnCount), d.ID, string(d.Status), int64(d.Revision), d.Prefix, d.Period, d.Ordinal, d.Number, d.Date,
		d.IssueTime, d.Reference, micros(d.SentAt), int64(d.Attempts), int64(d.Version), int64(d.NoteCount), micros(d.UpdatedAt), trouble)
}

package store

import (
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Listing selects a page of a series' documents.
type Listing struct {
	// Status is empty for all.
	Status document.Status
	// Undelivered selects those whose failed delivery awaits a person, in order of arrival.
	Undelivered bool
	// Number, if set, selects the document that has it.
	Number string
	// ByNumber lists the numbered ones after AfterSlot. Otherwise they come in order of arrival, after AfterID.
	ByNumber  bool
	AfterSlot series.Slot
	AfterID   int64
	Limit     int
}

// isNotIssued is the predicate of a partial index.
const isNotIssued = `status <> 'issued'`

// List returns the page.
func (tx *Documents) List(l Listing) []*document.Document {
	if l.Number != "" {
		number, _ := (*Numbers)(tx).ByText(l.Number)
		return slices.DeleteFunc(tx.documents([]int64{number.DocumentID}), func(d *document.Document) bool {
			return l.Status != "" && d.Status != l.Status
		})
	}
	low, high := tx.Series.idRange()
	source := `finished WHERE ` + isNotIssued + ` AND`
	if l.Status.Live() {
		source = `live WHERE`
	}
	var ids []int64
	switch slot := []any{tx.Series.ID, l.AfterSlot.Prefix, l.AfterSlot.Period, l.AfterSlot.Ordinal, l.Limit}; {
	case l.Undelivered:
		ids = (*Deliveries)(tx).unacknowledged(l.AfterID, l.Limit)
	case l.ByNumber && l.Status == "":
		ids = query(tx, scanOne[int64], `SELECT document_id FROM numbers WHERE series_id = $1 AND holder = 'document' AND `+afterSlot, slot...)
	case l.ByNumber && l.Status == document.Issued:
		ids = query(tx, scanOne[int64], `SELECT document_id FROM numbers n WHERE series_id = $1
			AND (SELECT status FROM finished WHERE id = n.document_id) = 'issued' AND `+afterSlot, slot...)
	case l.ByNumber:
		slot[0] = low
		ids = query(tx, scanOne[int64], `SELECT id FROM `+source+` id > $1 AND id < $6 AND status = $7 AND ordinal > 0 AND `+afterSlot,
			append(slot, high, string(l.Status))...)
	case l.Status == "":
		ids = tx.idsAfter(`documents WHERE`, l.AfterID, l.Limit)
	case l.Status == document.Issued:
		ids = tx.idsAfter(`finished WHERE status = 'issued' AND`, l.AfterID, l.Limit)
	default:
		ids = tx.idsAfter(source+` status = $4 AND`, l.AfterID, l.Limit, string(l.Status))
	}
	return tx.documents(ids)
}

// Unissued returns, in order of arrival, documents that are not final or were never issued.
func (tx *Documents) Unissued(afterID int64, limit int) []*document.Document {
	return tx.documents(tx.idsAfter(`(SELECT id FROM live UNION ALL SELECT id FROM finished WHERE `+isNotIssued+`) u WHERE`, afterID, limit))
}

func (tx *Documents) idsAfter(source string, afterID int64, limit int, args ...any) []int64 {
	low, high := tx.Series.idRange()
	return query(tx, scanOne[int64], `SELECT id FROM `+source+` id > $1 AND id < $2 ORDER BY id LIMIT $3`,
		append([]any{max(low, afterID), high, limit}, args...)...)
}

// AnyLive reports whether the series has a document that is not final.
func (tx *Documents) AnyLive() bool { return len(tx.idsAfter(`live WHERE`, 0, 1)) > 0 }

// Any reports whether the series has ever had one.
func (tx *Documents) Any() bool {
	low, _ := tx.Series.idRange()
	return len(query(tx, scanOne[int64], `SELECT last_id FROM arrivals WHERE series_id = $1 AND last_id > $2`, tx.Series.ID, low)) > 0
}

// Counts returns how many documents of a series have each status. The issued ones are the rest, and are not read.
func (tx *Documents) Counts() map[document.Status]int64 {
	low, high := tx.Series.idRange()
	counts := map[document.Status]int64{}
	for _, status := range document.Statuses() {
		counts[status] = 0
	}
	var lastID, others int64
	tx.queue(`SELECT last_id FROM arrivals WHERE series_id = $1`, into(&lastID), tx.Series.ID)
	tx.queue(`SELECT status, count(*) FROM live WHERE id > $1 AND id < $2 GROUP BY status
		UNION ALL SELECT status, count(*) FROM finished WHERE `+isNotIssued+` AND id > $1 AND id < $2 GROUP BY status`, func(r row) error {
		var status string
		var count int64
		err := r.Scan(&status, &count)
		counts[document.Status(status)] = count
		others += count
		return err
	}, low, high)
	tx.flush()
	counts[document.Issued] = lastID - low - others
	return counts
}

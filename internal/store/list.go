package store

import (
	"cmp"
	"errors"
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
	// Newest turns the order of arrival round. AfterID is then the id that the page lies below, or 0.
	Newest bool
	// Within, unless it is zero, bounds the ids in order of arrival.
	Within IDRange
	Limit  int
}

// IDRange is the ids between two others.
type IDRange struct{ Above, Below int64 }

// arrivals is the part of a query that selects the listing's ids by $1 and $2, and orders them.
func (l Listing) arrivals(s *Series, id string) (clause string, bounds IDRange) {
	bounds.Above, bounds.Below = s.idRange()
	bounds = cmp.Or(l.Within, bounds)
	clause = ` ` + id + ` > $1 AND ` + id + ` < $2 ORDER BY ` + id
	if l.Newest {
		return clause + ` DESC`, IDRange{bounds.Above, min(bounds.Below, cmp.Or(l.AfterID, bounds.Below))}
	}
	return clause, IDRange{max(bounds.Above, l.AfterID), bounds.Below}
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
	source, inSeries := `finished WHERE `+isNotIssued+` AND`, ` id + 0 > $1 AND id + 0 < $2 `
	if l.Status.Live() {
		source, inSeries = `live WHERE`, ` id > $1 AND id < $2 `
	}
	var ids []int64
	switch slot := []any{tx.Series.ID, l.AfterSlot.Prefix, l.AfterSlot.Period, l.AfterSlot.Ordinal, l.Limit}; {
	case l.Undelivered:
		ids = tx.ids(l, "document_id", `deliveries WHERE series_id = $4 AND due_at = 0 AND`, tx.Series.ID)
	case l.ByNumber && l.Status == "":
		numbers := query(tx, scanNumber, selectNumbers+`WHERE series_id = $1 AND holder = 'document' AND `+afterSlot, slot...)
		ids = (*Numbers)(tx).withArchivedNumbers(numbers, l.AfterSlot, l.Limit)
	case l.ByNumber && l.Status == document.Issued:
		numbers := query(tx, scanNumber, selectNumbers+`n WHERE series_id = $1
			AND (SELECT status FROM finished WHERE id = n.document_id) = 'issued' AND `+afterSlot, slot...)
		ids = (*Numbers)(tx).withArchivedNumbers(numbers, l.AfterSlot, l.Limit)
	case l.ByNumber:
		ids = query(tx, scanOne[int64], `SELECT id FROM `+source+inSeries+`AND status = $3 AND ordinal > 0 AND (prefix, period, ordinal) > ($4, $5, $6)
			ORDER BY prefix, period, ordinal LIMIT $7`, append([]any{low, high, string(l.Status)}, slot[1:]...)...)
	case l.Status == "":
		ids = tx.withArchivedIDs(l, tx.ids(l, "id", `documents WHERE`), `archived WHERE`)
	case l.Status == document.Issued:
		ids = tx.withArchivedIDs(l, tx.ids(l, "id", `finished WHERE status = 'issued' AND`), `archived WHERE `+archivedStatus+` = 'issued' AND`)
	case l.Status.Live():
		ids = tx.ids(l, "id", source+` status = $4 AND`, string(l.Status))
	default:
		ids = tx.ids(l, "id + 0", source+` status = $4 AND`, string(l.Status))
	}
	page := tx.documents(ids)
	if l.ByNumber && len(page) > 0 {
		tx.requireAfter(l.AfterSlot, page[len(page)-1])
	}
	return page
}

// requireAfter keeps a reader that goes on from a page's last document from reading that page for ever.
func (tx *Documents) requireAfter(slot series.Slot, last *document.Document) {
	if series.CompareSlots(last.Slot, slot) <= 0 {
		tx.fail(unreadable(errors.New("table numbers gives it another number"), "document %d (key %q, number %s)", last.ID, last.Key, last.Number))
	}
}

// Unfinished returns a page of the documents that are not final, in order of arrival.
func (tx *Documents) Unfinished(afterID int64, limit int) []*document.Document {
	return tx.documents(tx.ids(Listing{AfterID: afterID, Limit: limit}, "id", `live WHERE`))
}

func (tx *Documents) ids(l Listing, id, source string, args ...any) []int64 {
	clause, bounds := l.arrivals(tx.Series, id)
	return query(tx, scanOne[int64], `SELECT `+id+` FROM `+source+clause+` LIMIT $3`, append([]any{bounds.Above, bounds.Below, l.Limit}, args...)...)
}

// withArchivedIDs merges a page of ids with the same page of archived ones.
func (tx *Documents) withArchivedIDs(l Listing, ids []int64, source string) []int64 {
	if tx.Series.ArchivedBefore == "" {
		return ids
	}
	ids = slices.Compact(slices.Sorted(slices.Values(append(ids, tx.ids(l, "id", source)...))))
	if l.Newest {
		slices.Reverse(ids)
	}
	return ids[:min(len(ids), l.Limit)]
}

// AnyLive reports whether the series has a document that is not final.
func (tx *Documents) AnyLive() bool { return len(tx.ids(Listing{Limit: 1}, "id", `live WHERE`)) > 0 }

// Any reports whether the series has ever had one.
func (tx *Documents) Any() bool {
	low, _ := tx.Series.idRange()
	return len(query(tx, scanOne[int64], `SELECT last_id FROM arrivals WHERE series_id = $1 AND last_id > $2`, tx.Series.ID, low)) > 0
}

package store

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Numbers is the tables counters and numbers.
type Numbers Tx

// Numbers gives access to it.
func (tx *Tx) Numbers() *Numbers { return (*Numbers)(tx) }

const (
	numberColumns  = `prefix, period, ordinal, number, issue_date, holder, document_id, external_uuid`
	selectNumbers  = `SELECT ` + numberColumns + ` FROM numbers `
	counterColumns = `prefix, period, first_ordinal, last_ordinal, last_date`
	selectCounters = `SELECT ` + counterColumns + ` FROM counters WHERE series_id = $1 AND period >= $2`
	slotColumns    = `prefix, period, ordinal, number, issue_date`
	// heldBy follows the table's name, and selects numbers without a document.
	heldBy = `/* INDEXED BY numbers_unusual */ WHERE document_id = 0 AND series_id = $1 AND holder = $2`
)

func scanNumber(r row) (n series.Number, err error) {
	var holder string
	err = r.Scan(&n.Prefix, &n.Period, &n.Ordinal, &n.Number, &n.Date, &holder, &n.DocumentID, &n.ExternalUUID)
	n.Holder = series.Holder(holder)
	return n, err
}

func scanSlot(r row) (s series.Slot, err error) {
	err = r.Scan(&s.Prefix, &s.Period, &s.Ordinal, &s.Number, &s.Date)
	return s, err
}

func scanCounter(r row) (c series.Counter, err error) {
	err = r.Scan(&c.Prefix, &c.Period, &c.First, &c.Last, &c.LastDate)
	return c, err
}

// Counters returns the counters of the series that have given numbers, from a period on.
func (tx *Numbers) Counters(fromPeriod string) []series.Counter {
	return query(tx, scanCounter, selectCounters+` ORDER BY period, prefix`, tx.Series.ID, fromPeriod)
}

// Counter returns one of the series' counters, as new if it has given no number.
func (tx *Numbers) Counter(id series.CounterID) series.Counter {
	if counter, found := first(query(tx, scanCounter, selectCounters+` AND period <= $2 AND prefix = $3`, tx.Series.ID, id.Period, id.Prefix)); found {
		return counter
	}
	return tx.Series.NewCounter(id)
}

// Position is Batch.Positions for one series.
func (tx *Numbers) Position() series.Position { return Batch{(*Tx)(tx)}.Positions()[0] }

// CountReleased is how many of the series' numbers wait for a taker.
func (tx *Numbers) CountReleased() int64 {
	count, _ := first(query(tx, scanOne[int64], `SELECT count(*) FROM numbers `+heldBy, tx.Series.ID, string(series.ByNobody)))
	return count
}

// Dated returns, in order, the spans that hold all of the series' documents with a date from one day to another. from may be
// empty, and then takes in those without a date.
func (tx *Numbers) Dated(from, to string) []Span {
	return query(tx, func(r row) (s Span, err error) {
		err = r.Scan(&s.Prefix, &s.Period, &s.From, &s.To)
		return s, err
	}, `SELECT prefix, period, min(first_ordinal), max(last_ordinal) FROM `+datedNumbers+` GROUP BY 2, 1 ORDER BY 2, 1`, tx.Series.ID, from, to)
}

const (
	selectDated = `SELECT prefix, period, ordinal AS first_ordinal, ordinal AS last_ordinal, document_id AS lowest_id, document_id AS highest_id
		FROM numbers n WHERE ordinal > 0 AND series_id + 0 = $1 AND `
	// The number of a document that was imported out of order has no date, but the document has.
	dateOfDocument = `coalesce((SELECT issue_date FROM finished WHERE id = n.document_id), (SELECT issue_date FROM live WHERE id = n.document_id))`
	datedNumbers   = `(` + selectDated + `issue_date BETWEEN $2 AND $3 UNION ALL ` + selectDated + `issue_date = '' AND ` + dateOfDocument + ` BETWEEN $2 AND $3
		UNION ALL SELECT prefix, period, first_ordinal, last_ordinal, lowest_id, highest_id FROM archived_numbers WHERE series_id + 0 = $1 AND issue_date BETWEEN $2 AND $3) found`
)

// DatedIDs is Dated for the order of arrival. The range is empty, but not zero, if there are none.
func (tx *Numbers) DatedIDs(from, to string) (ids IDRange) {
	tx.queue(`SELECT coalesce(min(lowest_id) - 1, 1), coalesce(max(highest_id) + 1, 1) FROM `+datedNumbers+` WHERE lowest_id + 0 > 0`,
		into(&ids.Above, &ids.Below), tx.Series.ID, from, to)
	tx.flush()
	return ids
}

func (tx *Numbers) queueOpen(open *[]series.Slot) {
	for _, statuses := range []string{isUnsettled, isWaiting + ` AND status <> 'revoking'`} {
		collect(tx, open, scanSlot, `SELECT `+slotColumns+` FROM live WHERE `+statuses+` AND series_id = $1`, tx.Series.ID)
	}
}

// Open returns the series' numbers that have no final fate: reserved, released, or passed by reconcile.
func (tx *Numbers) Open() []series.Slot {
	var open []series.Slot
	tx.queueOpen(&open)
	for _, holder := range []series.Holder{series.ByNobody, series.Unclaimed} {
		collect(tx, &open, scanSlot, `SELECT `+slotColumns+` FROM numbers `+heldBy, tx.Series.ID, string(holder))
	}
	tx.flush()
	return open
}

// HeldBy returns the series' lowest numbers that have a holder other than a document.
func (tx *Numbers) HeldBy(holder series.Holder, limit int) []series.Number {
	return query(tx, scanNumber, selectNumbers+heldBy+` ORDER BY holder, prefix, period, ordinal LIMIT $3`, tx.Series.ID, string(holder), limit)
}

// ExternalAfter returns the series' numbers that were used outside, with a later date.
func (tx *Numbers) ExternalAfter(date string) []series.Number {
	return query(tx, scanNumber, selectNumbers+heldBy+` AND issue_date > $3 ORDER BY holder, prefix, period, ordinal`, tx.Series.ID, string(series.ByOutsider), date)
}

// LatestDateBeside reads all the other numbers of a slot's counter.
func (tx *Numbers) LatestDateBeside(slot series.Slot) string {
	date, _ := first(query(tx, scanOne[string], `SELECT coalesce(max(issue_date), '') FROM (
		SELECT issue_date FROM numbers WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal <> $4
		UNION ALL SELECT number_date FROM archived_numbers WHERE series_id = $1 AND prefix = $2 AND period = $3) others`,
		tx.Series.ID, slot.Prefix, slot.Period, slot.Ordinal))
	return date
}

// ByText finds one of the series' numbers as it is printed.
func (tx *Numbers) ByText(number string) (series.Number, bool) {
	if document.CheckKey(number) != nil {
		return series.Number{}, false // the database might refuse it as text
	}
	if stored, found := first(query(tx, scanNumber, selectNumbers+`WHERE number = $1 AND series_id + 0 = $2`, number, tx.Series.ID)); found {
		return stored, true
	}
	return tx.archivedByText(number)
}

// Has reports whether our rows have a UUID under a number.
func (tx *Numbers) Has(number, uuid string) bool {
	stored, found := tx.ByText(number)
	if found && stored.DocumentID > 0 {
		d := (*Documents)(tx).ByID(stored.DocumentID)
		return d != nil && (*Documents)(tx).HasUUID(d, uuid)
	}
	return found && stored.ExternalUUID == uuid
}

// At finds one of the series' numbers by counter and ordinal.
func (tx *Numbers) At(slot series.Slot) (series.Number, bool) {
	if stored, found := first(query(tx, scanNumber, selectNumbers+`WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal = $4`,
		tx.Series.ID, slot.Prefix, slot.Period, slot.Ordinal)); found {
		return stored, true
	}
	return tx.archivedAt(slot)
}

const afterSlot = `(prefix, period, ordinal) > ($2, $3, $4) ORDER BY prefix, period, ordinal LIMIT $5`

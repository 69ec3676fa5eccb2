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

// nearestDate is the date of the nearest number on one side of n that meets a condition, or else otherwise.
func nearestDate(side, direction, condition, otherwise string) string {
	return `coalesce((SELECT x.issue_date FROM numbers x WHERE x.series_id = n.series_id AND x.prefix = n.prefix AND x.period = n.period
		AND x.ordinal ` + side + ` n.ordinal AND ` + condition + ` ORDER BY x.ordinal ` + direction + ` LIMIT 1), '` + otherwise + `')`
}

var selectReleased = func() string {
	// Outsiders' dates need not follow their numbers, so the nearest of our own counts too.
	const dated, own, used = `x.issue_date <> ''`, `x.issue_date <> '' AND x.holder = 'document'`, `x.holder IN ('document', 'external')`
	return `SELECT series_id, prefix, period, ordinal, number, ` + nearestDate("<", "DESC", dated, "") + `, ` + nearestDate(">", "ASC", dated, "") + `, ` +
		nearestDate("<", "DESC", own, "") + `, ` + nearestDate(">", "ASC", own, "") + `, ` +
		nearestDate("<", "DESC", used, "none") + ` = '', ` + nearestDate(">", "ASC", used, "none") + ` = ''
		FROM numbers n /* INDEXED BY numbers_unusual */ WHERE document_id = 0 AND series_id = ANY($1) AND holder = 'released' AND period >= $2
		ORDER BY series_id, holder, prefix, period, ordinal`
}()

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
	date, _ := first(query(tx, scanOne[string], `SELECT coalesce(max(issue_date), '') FROM numbers WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal <> $4`,
		tx.Series.ID, slot.Prefix, slot.Period, slot.Ordinal))
	return date
}

// ByText finds one of the series' numbers as it is printed.
func (tx *Numbers) ByText(number string) (series.Number, bool) {
	if document.CheckKey(number) != nil {
		return series.Number{}, false // the database might refuse it as text
	}
	return first(query(tx, scanNumber, selectNumbers+`WHERE number = $1 AND series_id + 0 = $2`, number, tx.Series.ID))
}

// Has reports whether our rows have a UUID under a number.
func (tx *Numbers) Has(number, uuid string) bool {
	stored, found := tx.ByText(number)
	if found && stored.DocumentID > 0 {
		d := (*Documents)(tx).ByID(stored.DocumentID)
		return d != nil && d.UUID == uuid
	}
	return found && stored.ExternalUUID == uuid
}

// At finds one of the series' numbers by counter and ordinal.
func (tx *Numbers) At(slot series.Slot) (series.Number, bool) {
	return first(query(tx, scanNumber, selectNumbers+`WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal = $4`,
		tx.Series.ID, slot.Prefix, slot.Period, slot.Ordinal))
}

const afterSlot = `(prefix, period, ordinal) > ($2, $3, $4) ORDER BY prefix, period, ordinal LIMIT $5`

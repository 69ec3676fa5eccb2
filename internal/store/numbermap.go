package store

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Span is the ordinals From to To of one counter.
type Span struct {
	series.CounterID
	From, To int64
}

const inSpan = ` AND prefix = $3 AND period = $4 AND ordinal >= $5 AND ordinal <= $6`

// Ownership is who has a number. Status is empty unless that is a document, and the document is stored.
type Ownership struct {
	Holder series.Holder
	Status document.Status
}

// Each visits the stored numbers of a span, in no order. visit must not use the transaction.
func (tx *Numbers) Each(span Span, visit func(ordinal int64, number string, ownership Ownership)) {
	tx.queue(`SELECT ordinal, number, holder,
		coalesce((SELECT status FROM finished WHERE id = n.document_id), (SELECT status FROM live WHERE id = n.document_id), '')
		FROM numbers n WHERE series_id = $1 AND prefix = $2 AND period = $3 AND ordinal >= $4 AND ordinal <= $5`, func(r row) error {
		var ordinal int64
		var number, holder, status string
		err := r.Scan(&ordinal, &number, &holder, &status)
		if err == nil {
			visit(ordinal, number, Ownership{series.Holder(holder), document.Status(status)})
		}
		return err
	}, tx.Series.ID, span.Prefix, span.Period, span.From, span.To)
	tx.flush()
	tx.eachArchivedNumber(series.Slot{CounterID: span.CounterID, Ordinal: span.From}, func(n series.Number) bool {
		inSpan := n.CounterID == span.CounterID && n.Ordinal <= span.To
		if inSpan {
			visit(n.Ordinal, n.Number, Ownership{series.ByDocument, document.Issued})
		}
		return inSpan
	})
}

// Tally counts the numbers in one ownership, among those whose (ordinal - 1) / step is Block.
type Tally struct {
	Ownership
	Block, Count int64
}

// Unusual tallies a span's numbers but for the issued ones, which it does not read: each query has a partial index.
func (tx *Numbers) Unusual(span Span, step int64) (tallies []Tally) {
	tally := func(holder series.Holder, status, source string, first, second any) {
		collect(tx, &tallies, func(r row) (t Tally, err error) {
			var status string
			err = r.Scan(&t.Block, &status, &t.Count)
			t.Ownership = Ownership{holder, document.Status(status)}
			return t, err
		}, `SELECT (ordinal - 1) / $7, `+status+`, count(*) FROM `+source+inSpan+` GROUP BY 1, 2`,
			first, second, span.Prefix, span.Period, span.From, span.To, step)
	}
	low, high := tx.Series.idRange()
	tally(series.ByDocument, `status`, `finished /* INDEXED BY finished_unusual */ WHERE `+isNotIssued+` AND status IN ('voided', 'revoked') AND id + 0 > $1 AND id + 0 < $2`, low, high)
	for _, statuses := range []string{isUnsettled, isWaiting} {
		// A revoking document is still issued.
		tally(series.ByDocument, `status`, `live WHERE `+statuses+` AND series_id = $1 AND status <> $2`, tx.Series.ID, string(document.Revoking))
	}
	for _, holder := range []series.Holder{series.ByNobody, series.ByOutsider, series.Voided, series.Unclaimed} {
		tally(holder, `''`, `numbers `+heldBy, tx.Series.ID, string(holder))
	}
	tx.flush()
	return tallies
}

// NewestCounters returns a page of the series' counters, the newest period first. after is nil for the first page.
func (tx *Numbers) NewestCounters(after *series.CounterID, limit int) []series.Counter {
	const order = ` ORDER BY period DESC, prefix LIMIT $3`
	if after == nil {
		return query(tx, scanCounter, selectCounters+order, tx.Series.ID, "", limit)
	}
	return query(tx, scanCounter, selectCounters+` AND (period < $4 OR period = $4 AND prefix > $5)`+order, tx.Series.ID, "", limit, after.Period, after.Prefix)
}

// ReleasedAfter returns the series' released numbers in order, after a slot.
func (tx *Numbers) ReleasedAfter(after series.Slot, limit int) []string {
	return query(tx, scanOne[string], `SELECT number FROM numbers `+heldBy+` AND (prefix, period, ordinal + 0) > ($3, $4, $5)
		ORDER BY holder, prefix, period, ordinal LIMIT $6`, tx.Series.ID, string(series.ByNobody), after.Prefix, after.Period, after.Ordinal, limit)
}

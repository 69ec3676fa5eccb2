package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gapless/gapless/internal/series"
)

// numberRange is a row of archived_numbers: consecutive numbers of one day, which belong to issued documents.
type numberRange struct {
	series.CounterID
	first int64
	// numberDate is the date, or empty for numbers that were imported out of order.
	date, numberDate string
	documentIDs      []int64
}

const (
	rangeColumns = `prefix, period, first_ordinal, last_ordinal, issue_date, number_date, document_ids`
	selectRanges = `SELECT ` + rangeColumns + ` FROM archived_numbers WHERE series_id = $1 `
	// rangesFrom selects those that have the ordinal $4 of a counter, or come after it.
	rangesFrom = selectRanges + `AND (prefix, period, last_ordinal) >= ($2, $3, $4) ORDER BY prefix, period, last_ordinal LIMIT $5`
)

func (n numberRange) last() int64 { return n.first + int64(len(n.documentIDs)) - 1 }

// row has each id as its distance from the one before, which mostly takes one byte.
func (n numberRange) row(seriesID int64) []any {
	var encoded []byte
	var previous int64
	for _, id := range n.documentIDs {
		encoded, previous = binary.AppendVarint(encoded, id-previous), id
	}
	return []any{n.Prefix, n.Period, n.first, n.last(), n.date, n.numberDate, encoded, seriesID, slices.Min(n.documentIDs), slices.Max(n.documentIDs)}
}

func scanRange(r row) (n numberRange, err error) {
	var last, id int64
	var encoded []byte
	if err := r.Scan(&n.Prefix, &n.Period, &n.first, &last, &n.date, &n.numberDate, &encoded); err != nil {
		return n, err
	}
	for len(encoded) > 0 {
		step, size := binary.Varint(encoded)
		if size <= 0 {
			break
		}
		id, encoded = id+step, encoded[size:]
		n.documentIDs = append(n.documentIDs, id)
	}
	if len(n.documentIDs) == 0 || n.last() != last || !series.ValidDate(n.date) {
		return n, errors.New("its documents do not fit its ordinals, or it has no date")
	}
	return n, nil
}

func (n numberRange) number(rules *series.Rules, ordinal int64) series.Number {
	slot := rules.Slot(n.Prefix, ordinal, n.date)
	slot.CounterID, slot.Date = n.CounterID, n.numberDate
	return series.Number{Slot: slot, Holder: series.ByDocument, DocumentID: n.documentIDs[ordinal-n.first]}
}

// joinRanges makes long ranges of short ones.
func joinRanges(short []numberRange) (joined []numberRange) {
	slices.SortFunc(short, func(a, b numberRange) int { return cmp.Or(a.Compare(b.CounterID), cmp.Compare(a.first, b.first)) })
	for _, next := range short {
		if i := len(joined) - 1; i >= 0 && joined[i].CounterID == next.CounterID && joined[i].last()+1 == next.first &&
			joined[i].date == next.date && joined[i].numberDate == next.numberDate {
			joined[i].documentIDs = append(joined[i].documentIDs, next.documentIDs...)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

// eachArchivedNumber visits them in order, from a slot on, until visit returns false.
func (tx *Numbers) eachArchivedNumber(from series.Slot, visit func(series.Number) bool) {
	for page := 1; tx.Series.ArchivedBefore != ""; page = min(4*page, 256) {
		ranges := query(tx, scanRange, rangesFrom, tx.Series.ID, from.Prefix, from.Period, from.Ordinal, page)
		for _, n := range ranges {
			ordinal := n.first
			if n.CounterID == from.CounterID {
				ordinal = max(ordinal, from.Ordinal)
			}
			for ; ordinal <= n.last(); ordinal++ {
				if !visit(n.number(tx.Series.Rules, ordinal)) {
					return
				}
			}
			from = series.Slot{CounterID: n.CounterID, Ordinal: ordinal}
		}
		if len(ranges) < page {
			return
		}
	}
}

func (tx *Numbers) archivedAt(slot series.Slot) (number series.Number, found bool) {
	tx.eachArchivedNumber(slot, func(next series.Number) bool {
		if found = series.CompareSlots(next.Slot, slot) == 0; found {
			number = next
		}
		return false
	})
	return number, found
}

// ArchivedSpellings returns, by id, rules that parse every number which a series may have archived, also under a prefix
// that has left its settings. No index has such a number's text. It leaves out the series that have no archive.
func (tx *Catalog) ArchivedSpellings(all ...*Series) map[int64]*series.Rules {
	all = slices.DeleteFunc(slices.Clone(all), func(one *Series) bool { return one.ArchivedBefore == "" })
	if len(all) == 0 {
		return nil
	}
	used, spellings := tx.usedPrefixes(all), map[int64]*series.Rules{}
	for _, one := range all {
		prefixes := slices.DeleteFunc(used[one.ID], func(prefix string) bool { return prefix == "" })
		spellings[one.ID] = one.Rules
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return !slices.Contains(one.AllPrefixes(), prefix) }) {
			spellings[one.ID] = one.WithPrefixes(prefixes)
		}
	}
	return spellings
}

func (tx *Numbers) archivedByText(text string) (series.Number, bool) {
	if tx.Series.ArchivedBefore == "" {
		return series.Number{}, false
	}
	today := tx.Series.Today(tx.Now)
	slot, printable := tx.Series.Parse(text, today)
	if !printable {
		slot, printable = (*Catalog)(tx).ArchivedSpellings(tx.Series)[tx.Series.ID].Parse(text, today)
	}
	if !printable {
		return series.Number{}, false
	}
	number, _ := tx.archivedAt(slot)
	if number.Number != text {
		return series.Number{}, false
	}
	return number, true
}

// withArchivedNumbers returns the documents of the first numbers after a slot: some that are in the table, and the archived ones.
func (tx *Numbers) withArchivedNumbers(numbers []series.Number, after series.Slot, limit int) (ids []int64) {
	after.Ordinal++
	wanted := len(numbers) + limit
	tx.eachArchivedNumber(after, func(n series.Number) bool {
		numbers = append(numbers, n)
		return len(numbers) < wanted
	})
	slices.SortFunc(numbers, func(a, b series.Number) int { return series.CompareSlots(a.Slot, b.Slot) })
	for _, n := range numbers[:min(limit, len(numbers))] {
		ids = append(ids, n.DocumentID)
	}
	return ids
}

// EachNumber visits the series' numbers, in order.
func (tx *Audit) EachNumber(visit func(series.Number)) {
	ranges := query(tx, scanRange, selectRanges+`ORDER BY prefix, period, last_ordinal`, tx.Series.ID)
	visitRanges := func(while func(numberRange) bool) {
		for ; len(ranges) > 0 && while(ranges[0]); ranges = ranges[1:] {
			for ordinal := ranges[0].first; ordinal <= ranges[0].last(); ordinal++ {
				visit(ranges[0].number(tx.Series.Rules, ordinal))
			}
		}
	}
	each(tx, func(row series.Number) {
		visitRanges(func(n numberRange) bool {
			return series.CompareSlots(series.Slot{CounterID: n.CounterID, Ordinal: n.first}, row.Slot) < 0
		})
		visit(row)
	}, scanNumber, selectNumbers+`WHERE series_id = $1 ORDER BY prefix, period, ordinal`, tx.Series.ID)
	tx.flush()
	visitRanges(func(numberRange) bool { return true })
}

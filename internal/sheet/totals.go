package sheet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

var (
	// totalsLabel matches a whole folded cell, and totalsWord a word in a key such as "Aralık toplamı".
	totalsLabel = regexp.MustCompile(`^((grand|sub)?totals?|sum|(genel|ara)?toplam(lar)?|yek[uû]n|(gesamt)?summe|gesamt):?$`)
	totalsWord  = regexp.MustCompile(`(^|\s)((sub)?totals?|toplam(i|lar|lari)?|yek[uû]n)($|\s|:\s|:$)`)
)

// dropTotals takes out the rows that are plainly totals. Those that only may be are left for checkTotals to refuse.
func (t *Table) dropTotals() {
	kept, dropped := make([]span, 0, t.len()), []int{}
	for i, at := range t.rows.spans {
		if t.isTotals(t.row(i), i == t.len()-1) {
			dropped = append(dropped, at.number)
		} else {
			kept = append(kept, at)
		}
	}
	if t.rows.spans = kept; len(dropped) == 1 {
		t.note("row %d holds totals, and is not read", dropped[0])
	} else if len(dropped) > 1 {
		t.note("%d rows hold totals, and are not read; the first is row %d", len(dropped), dropped[0])
	}
}

func (t *Table) isTotals(r row, last bool) bool {
	key := r.at(t.keyColumn)
	if !last && !isTotalsLabel(key) {
		return false
	}
	labelled := false
	for i, c := range r.cells {
		if isTotalsLabel(c) {
			labelled = true
		} else if _, isNumber := roughValue(c); !isNumber && !c.blank() && i != t.keyColumn {
			return false
		}
	}
	if isTotalsLabel(key) || key.blank() && labelled {
		return true
	}
	addsUp, sparse := t.compareWithRowsAbove(r)
	if addsUp && !key.blank() && (sparse || labelled) {
		t.likelyTotals = r.number
	}
	return addsUp && sparse && key.blank()
}

func isTotalsLabel(c cell) bool { return len(c.text) < 30 && totalsLabel.MatchString(fold(c.text)) }

// compareWithRowsAbove reports whether a cell of the last row is its column's sum, and whether the row leaves
// a cell blank that every other row fills.
func (t *Table) compareWithRowsAbove(last row) (addsUp, sparse bool) {
	above := t.len() - 1
	if above < 2 {
		return false, false
	}
	sums, filled := make([]decimal.Decimal, len(t.names)), make([]int, len(t.names))
	for i := range above {
		r := t.row(i)
		for column, c := range r.cells[:min(len(r.cells), len(sums))] {
			if !c.blank() {
				filled[column]++
			}
			if value, isNumber := roughValue(c); isNumber {
				sums[column] = sums[column].Add(value)
			}
		}
	}
	for column, sum := range sums {
		value, isNumber := roughValue(last.at(column))
		addsUp = addsUp || isNumber && column != t.keyColumn && filled[column] > 1 && !sum.IsZero() && sum.Equal(value)
		sparse = sparse || last.at(column).blank() && filled[column] == above
	}
	return addsUp, sparse
}

// roughValue takes either reading of an ambiguous number, which is enough to recognise totals by.
func roughValue(c cell) (decimal.Decimal, bool) {
	if c.kind != textCell && c.kind != numberCell || !strings.ContainsAny(c.text, "0123456789") {
		return decimal.Zero, false
	}
	bare, _ := cutUnit(c.text)
	readings := []string{readDecimal(bare, Point), readDecimal(bare, Comma)}
	i := slices.IndexFunc(readings, func(reading string) bool { return reading != "" })
	if i < 0 {
		return decimal.Zero, false
	}
	value, err := decimal.NewFromString(readings[i])
	return value, err == nil
}

// checkTotals refuses a row that may be totals or may be a document.
func (t *Table) checkTotals(r row, key string) *Refusal {
	if r.number == t.likelyTotals || totalsWord.MatchString(lowerCase(key)) || isTotalsLabel(cell{text: key}) {
		return &Refusal{Row: r.number, Reason: "looks like a row of totals; delete it, or if it is a document, send it as JSON"}
	}
	return nil
}

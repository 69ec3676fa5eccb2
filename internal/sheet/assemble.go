package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/currency"

	"github.com/gapless/gapless/client"
)

// maxGroupRows is well above the lines that a document may have, and bounds the memory that refusing one takes.
const maxGroupRows = 20_000

// assembly builds one UBL-TR payload from the rows of a key.
type assembly struct {
	*Document
	// fields are the values about the whole document, by column name.
	fields map[string]string
	items  map[string][]any
	// seen has the first row of each list item.
	seen map[string]int
	// runStart is the first of the adjacent rows that are being read.
	runStart int
	// currencies are those written beside amounts, each with the refusal for a document in another.
	currencies []writtenCurrency
}

type writtenCurrency struct {
	code    string
	refusal *Refusal
}

func (t *Table) assemble(g group, columns []column) Document {
	first := t.row(g.rows[0])
	d := Document{Row: first.number, table: t, columns: columns, sources: map[string]int{}}
	d.Key, _ = t.key(first)
	a := assembly{Document: &d, fields: map[string]string{}, items: map[string][]any{}, seen: map[string]int{}}
	size := 0
	for i, index := range g.rows {
		r := t.row(index)
		if i == 0 || g.rows[i-1] != index-1 {
			a.runStart = r.number
		}
		if size += t.rows.spans[index].length; i == maxGroupRows || size > client.MaxBatchBytes {
			d.Refusal = &Refusal{Row: r.number, Reason: "the key has more rows than a document can hold"}
		} else if d.Refusal = cmp.Or(t.checkTotals(r, d.Key), t.checkWidth(r), t.checkNamed(r)); d.Refusal == nil {
			d.Refusal = a.addRow(r)
		}
		if d.Refusal != nil {
			return d
		}
	}
	if d.Refusal = cmp.Or(a.checkCurrencies(), a.checkPostalCodes(), g.refusal); d.Refusal == nil {
		a.finish()
	}
	return d
}

func (a *assembly) addRow(r row) *Refusal {
	items := object{}
	for _, col := range a.columns {
		if r.at(col.index).blank() {
			continue
		}
		value, err := a.value(r, col)
		if err == nil && slices.Contains(lists, col.path[0]) {
			items.set(col.path, value)
		} else if err == nil {
			err = a.setField(col.name(), value, r.number)
		}
		if err != nil {
			return a.table.refuse(r, col.index, err)
		}
	}
	if line, given := items[linesList].(object); given {
		items[linesList] = withLists(line)
	}
	for _, list := range lists {
		if item, given := items[list]; given {
			if refusal := a.addItem(list, item, r.number); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func (a *assembly) setField(name, value string, rowNumber int) error {
	if earlier, given := a.fields[name]; !given {
		a.fields[name], a.sources[name] = value, rowNumber
	} else if earlier != value {
		return fmt.Errorf("differs from row %d, which has the same key; make them agree, or leave the later one blank", a.sources[name])
	}
	return nil
}

// addItem counts a note or a reference once, however many rows repeat it. Every line counts.
func (a *assembly) addItem(list string, item any, rowNumber int) *Refusal {
	identity := fmt.Sprintf("%s %q", list, item)
	switch earlier, repeated := a.seen[identity]; {
	case !repeated:
		a.seen[identity] = rowNumber
	case list != linesList:
		return nil
	case earlier < a.runStart:
		return &Refusal{Row: rowNumber, Reason: fmt.Sprintf(
			"repeats row %d, as if it had been pasted twice; delete it, or if both lines are meant, put the key's rows together", earlier)}
	}
	a.sources[list+"."+strconv.Itoa(len(a.items[list]))] = rowNumber
	a.items[list] = append(a.items[list], item)
	return nil
}

// capitalCodes are the fields whose values are in capitals, however they are typed.
var capitalCodes = []string{"profile", "type", "currency", "sending_type", "unit", "country", "plate_country", "trailer_country"}

func (a *assembly) value(r row, col column) (string, error) {
	c, field := r.at(col.index), col.path[len(col.path)-1]
	value, unit, err := a.table.read(c, col)
	isPercent := strings.HasSuffix(field, "percent")
	isAmount := col.kind == decimalKind && !isPercent && field != "quantity" && field != "count" && field != "exchange_rate"
	if isAmount {
		// A format often covers more columns than it is meant for, so it counts only where a currency can.
		unit = cmp.Or(unit, c.currency)
	}
	switch {
	case err != nil:
		return "", err
	case field == "profile" && lowerCase(value) == "auto":
		return "auto", nil
	case field == "vat_rounding":
		return lowerCase(value), nil
	case field == "code" && col.path[1] == "taxes":
		return fmt.Sprintf("%04s", value), nil // a spreadsheet turns 0071 into 71
	case slices.Contains(capitalCodes, field):
		return strings.ToUpper(lowerCase(value)), nil
	case c.merged && col.kind == decimalKind && col.path[0] == linesList && !isPercent:
		return "", errors.New("is merged with the cell above, so it could count for each line or for all; unmerge them")
	case unit == "" || unit == percentUnit && isPercent || unit == "TRY" && field == "exchange_rate":
		return value, nil
	case unit == percentUnit || !isAmount:
		return "", fmt.Errorf("%q is in %s, which this column is not; write the plain number that is meant", c.text, unit)
	}
	if !slices.ContainsFunc(a.currencies, func(w writtenCurrency) bool { return w.code == unit }) {
		reason := fmt.Errorf("%q is in %s, which is not the document's currency; set the column currency", c.text, unit)
		a.currencies = append(a.currencies, writtenCurrency{unit, a.table.refuse(r, col.index, reason)})
	}
	return value, nil
}

func (a *assembly) checkCurrencies() *Refusal {
	code := cmp.Or(a.fields["currency"], "TRY")
	for _, written := range a.currencies {
		if written.code != code && written.code != signOf(code) {
			return written.refusal
		}
	}
	return nil
}

func signOf(code string) string {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return ""
	}
	return fmt.Sprint(currency.NarrowSymbol(unit))
}

var fourDigits = regexp.MustCompile(`^\d{4}$`)

// checkPostalCodes catches Ankara's 06930 as a spreadsheet leaves it. A tax id that is short fails at the server.
func (a *assembly) checkPostalCodes() *Refusal {
	for _, col := range a.columns {
		name := col.name()
		if address, isCode := strings.CutSuffix(name, "postal_code"); isCode && fourDigits.MatchString(a.fields[name]) && cmp.Or(a.fields[address+"country"], "TR") == "TR" {
			return a.table.refuse(row{number: a.sources[name]}, col.index, errors.New("has lost its leading zero; format the column as text and enter all 5 digits"))
		}
	}
	return nil
}

func (a *assembly) finish() {
	payload := object{}
	for _, col := range a.columns {
		switch value, given := a.fields[col.name()]; {
		case !given:
		case col.own:
			col.setOwn(&a.Submission, value)
		case col.kind == boolKind:
			payload.set(col.path, value == "true")
		default:
			payload.set(col.path, value)
		}
	}
	for list, items := range a.items {
		payload[list] = items
	}
	a.setPayload(payload)
}

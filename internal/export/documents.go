package export

import (
	"bufio"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/document"
)

// Documents are numbered documents, for an accountant.
type Documents = iter.Seq2[*document.Document, error]

var documentsHeader = []any{
	"number", "issue_date", "status", "kind", "profile", "type", "buyer_tax_id", "buyer_name",
	"currency", "net", "vat", "withholding", "payable", "exchange_rate", "delivery", "key", "uuid",
	"other_taxes", "deductions", "uncollected_vat", "taxes",
}

// amount is a decimal that a spreadsheet should be able to calculate with.
type amount string

func documentCells(d *document.Document) []any {
	var summary document.Summary
	if d.Summary != nil {
		summary = *d.Summary
	}
	sums, others := []any{"", "", "", ""}, []any{"", "", "", ""}
	if t := summary.Totals; t != nil {
		sums = []any{amount(t.Net), amount(t.VAT), amount(t.Withholding), amount(t.Payable)}
		var byCode []string
		for _, tax := range t.Taxes {
			byCode = append(byCode, tax.Code+"="+tax.Amount)
		}
		others = []any{amountCell(t.OtherTaxes), amountCell(t.Deductions), amountCell(t.UncollectedVAT), strings.Join(byCode, " ")}
	}
	status := string(d.Status)
	if d.Damage != "" {
		status += ", but damaged: " + d.Damage
	}
	cells := []any{d.Number, dateCell(d.Date), status, string(d.Snapshot().Kind), summary.Profile, summary.Type, summary.BuyerTaxID, summary.BuyerName, summary.Currency}
	return slices.Concat(cells, sums, []any{amountCell(summary.ExchangeRate), string(d.Delivery.Stage), d.Key, d.UUID}, others)
}

func amountCell(text string) any {
	if text == "" {
		return ""
	}
	return amount(text)
}

// DocumentTable has a row for each document, with its buyer and totals unless it is erased or not UBL-TR.
func DocumentTable(documents Documents) Table {
	return Table{"Documents", documentsHeader, rowsOf(documents, documentCells)}
}

// WithoutBuyers leaves the two columns that are personal empty.
func WithoutBuyers(documents Documents) Documents {
	return func(yield func(*document.Document, error) bool) {
		for d, err := range documents {
			if err == nil && d.Summary != nil {
				d = new(*d)
				d.Summary = new(*d.Summary)
				d.Summary.BuyerTaxID, d.Summary.BuyerName = "", ""
			}
			if !yield(d, err) {
				return
			}
		}
	}
}

// JSONLines writes one object for each row, with null for an empty cell.
func (t Table) JSONLines(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	for row, err := range t.rows {
		object := make(map[string]any, len(row))
		for i, cell := range row {
			name, _ := t.header[i].(string)
			if object[name] = cell; cell == "" {
				object[name] = nil
			}
		}
		if err == nil {
			err = compatjson.WriteLineUnescaped(buffered, object)
		}
		if err != nil {
			return err
		}
	}
	return buffered.Flush()
}

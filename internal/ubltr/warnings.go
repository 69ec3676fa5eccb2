package ubltr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/document"
)

// vatRates lists the rates in force from each date on, the latest first.
var vatRates = []struct {
	from  string
	rates []string
}{
	{"2023-07-10", []string{"0", "1", "10", "20"}},
	{earliestDate, []string{"0", "1", "8", "18"}},
}

func vatRatesOn(day string) []string {
	for _, period := range vatRates {
		if day >= period.from {
			return period.rates
		}
	}
	return nil
}

// usedRate is a VAT rate, and the first field that has it.
type usedRate struct{ field, percent string }

// doubts are what a document is warned of. Some depend on its issue date.
type doubts struct {
	warnings []document.Warning
	rates    []usedRate
	// returned are the dates of the invoices that it returns, whose rates it takes over.
	returned []dateRule
	due      date
}

func (d *doubts) warn(code document.WarningCode, format string, args ...any) {
	d.warnings = append(d.warnings, document.Warning{Code: code, Message: "payload/" + fmt.Sprintf(format, args...)})
}

func (d *doubts) useRate(field, percent string) {
	if len(d.rates) < document.MaxWarnings && !slices.ContainsFunc(d.rates, func(r usedRate) bool { return r.percent == percent }) {
		d.rates = append(d.rates, usedRate{field, percent})
	}
}

// Warnings tell of what is allowed, but likely a mistake in a document of that date.
func (d *Document) Warnings(issueDate string) []document.Warning {
	found := doubts{warnings: slices.Clone(d.warnings)}
	inForce := vatRatesOn(issueDate)
	for _, used := range d.rates {
		wasInForce := func(r dateRule) bool { return slices.Contains(vatRatesOn(string(r.date)), used.percent) }
		if !slices.Contains(inForce, used.percent) && !slices.ContainsFunc(d.returned, wasInForce) {
			found.warn(document.RateNotInForce, "%s is %s, which is not a VAT rate in force on %s; those are %s", used.field, used.percent, issueDate, strings.Join(inForce, ", "))
		}
	}
	if d.due != "" && string(d.due) < issueDate {
		found.warn(document.DueDatePassed, "payment/due_date is before the issue date, %s", issueDate)
	}
	return found.warnings
}

func (v *invoice) noteDoubts(d *Document) {
	d.returned, d.due = datesOf("returns", v.Returns), v.Payment.DueDate
	for _, part := range v.sums.taxed {
		if part.taxCode == vatCode {
			d.useRate("lines/"+strconv.Itoa(part.firstLine)+"/vat_percent", part.rate.String())
		}
	}
	if v.statesUncollectedVAT() {
		d.warn(document.SumsDiffer, "payable includes VAT that a sale for export does not collect; the invoice asks for %s", v.sums.payable())
	}
}

package ubltr

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/document"
)

// The invoice types that a JSON payload can have.
const (
	saleType              = "SATIS"
	returnType            = "IADE"
	withholdingType       = "TEVKIFAT"
	withholdingReturnType = "TEVKIFATIADE"
	exemptType            = "ISTISNA"
	specialBaseType       = "OZELMATRAH"
	forExportType         = "IHRACKAYITLI"
)

const (
	lira              = "TRY"
	maxExchangePlaces = 6
	onPaper           = "KAGIT"
	electronically    = "ELEKTRONIK"
	roundEachLine     = "line"
	roundOnTotal      = "total"
)

var (
	payloadProfiles = []string{autoProfile, basicProfile, commercialProfile, archiveProfile, exportProfile, publicProfile}
	payloadTypes    = []string{saleType, returnType, withholdingType, withholdingReturnType, exemptType, specialBaseType, forExportType}
)

type invoicePayload struct {
	readyPayload
	invoice
}

type invoice struct {
	Profile          string        `json:"profile"`
	Type             string        `json:"type"`
	Currency         string        `json:"currency"`
	ExchangeRate     figure        `json:"exchange_rate"`
	PricesIncludeVAT bool          `json:"prices_include_vat"`
	VATRounding      string        `json:"vat_rounding"`
	Customer         customer      `json:"customer"`
	SpendingUnit     Party         `json:"spending_unit"`
	Lines            []invoiceLine `json:"lines" rule:"items=10000"`
	Discount         figure        `json:"discount"`
	Charge           figure        `json:"charge"`
	ChargeReason     string        `json:"charge_reason"`
	Payment          payment       `json:"payment"`
	Period           period        `json:"period"`
	Returns          []reference   `json:"returns" rule:"items=1000"`
	Order            reference     `json:"order"`
	Despatches       []reference   `json:"despatches" rule:"items=1000"`
	Notes            []string      `json:"notes" rule:"personal,items=100,length=5000"`
	Payable          figure        `json:"payable"`
	SendingType      string        `json:"sending_type"`
	InternetSale     internetSale  `json:"internet_sale"`
	Export           export        `json:"export"`
	Attachments      []attachment  `json:"attachments" rule:"personal,items=10"`

	supplier Party
	sums     sums
}

// reference names an earlier document.
type reference struct {
	Number string `json:"number" rule:"required"`
	Date   date   `json:"date" rule:"required"`
}

// period is the time that an invoice is for.
type period struct {
	Start date `json:"start" rule:"required"`
	End   date `json:"end" rule:"required"`
}

func parseInvoice(s *Settings, data []byte) (*Document, *refusal) {
	var payload invoicePayload
	if bad := read(data, invoiceShape, &payload); bad != nil {
		return nil, bad
	}
	v := &payload.invoice
	if payload.XML != "" {
		return parseReady(readyInvoice, s, payload.XML, reflect.ValueOf(v).Elem().IsZero())
	}
	v.supplier, v.VATRounding = s.Supplier, cmp.Or(v.VATRounding, s.VATRounding, roundEachLine)
	if bad := v.check(); bad != nil {
		return nil, bad
	}
	d := &Document{
		summary: document.Summary{
			Profile: v.Profile, Type: v.Type, Currency: v.Currency, BuyerName: v.Customer.displayName(), BuyerTaxID: v.Customer.TaxID,
			ExchangeRate: v.ExchangeRate.rate(v.Currency), Totals: v.sums.totals(),
		},
		sender: s.Supplier.TaxID, recipient: v.Customer.TaxID, alias: v.Customer.Alias, internet: v.InternetSale.given(),
		dates:        slices.Concat(datesOf("returns", v.Returns), datesOf("despatches", v.Despatches), v.Order.dateAt("order")),
		profileField: "profile", write: v.write,
	}
	if v.SendingType == electronically {
		d.email = v.Customer.Email
	}
	if v.Profile == exportProfile {
		d.recipient, d.alias, d.toCustoms, d.export = customsTaxID, customsAliases[exportProfile], true, true
		d.summary.BuyerTaxID = cmp.Or(v.Customer.VATID, foreignTaxID)
	}
	v.noteDoubts(d)
	return d, nil
}

func (r reference) dateAt(field string) []dateRule {
	if r.Date == "" {
		return nil
	}
	return []dateRule{{field: field + "/date", date: r.Date}}
}

func datesOf(list string, references []reference) (rules []dateRule) {
	for i, r := range references {
		rules = append(rules, r.dateAt(list+"/"+strconv.Itoa(i))...)
	}
	return rules
}

// check also fills in the defaults and computes the amounts.
func (v *invoice) check() *refusal {
	if v.Export.Incoterms != "" && cmp.Or(v.Profile, autoProfile) == autoProfile {
		v.Profile = exportProfile
	}
	if v.Profile == exportProfile {
		v.Type = cmp.Or(v.Type, exemptType)
	}
	v.Profile, v.Type, v.Currency = cmp.Or(v.Profile, autoProfile), cmp.Or(v.Type, saleType), cmp.Or(v.Currency, lira)
	if bad := cmp.Or(v.Customer.check().in("customer"), v.checkProfile(), v.checkType(), v.checkCurrency(), v.checkSendingType(),
		v.InternetSale.check().in("internet_sale"), v.checkExport(), v.Payment.check(v.Profile).in("payment"), v.checkExtras(),
		checkRounding(v.VATRounding)); bad != nil {
		return bad
	}
	if len(v.Lines) == 0 {
		return refuse("lines", "must have at least one line")
	}
	for i := range v.Lines {
		if bad := v.Lines[i].check(v); bad != nil {
			return bad.inItem("lines", i)
		}
	}
	if bad := v.compute(); bad != nil {
		return bad
	}
	return cmp.Or(v.checkTypeIsUsed(), v.checkZeroVAT(), v.checkInwardProcessing(), v.checkOneFormOfWithholding(), v.checkPayable())
}

func checkRounding(rounding string) *refusal {
	if rounding != "" && rounding != roundEachLine && rounding != roundOnTotal {
		return refuse("vat_rounding", "must be %s or %s", roundEachLine, roundOnTotal)
	}
	return nil
}

func (v *invoice) checkExtras() *refusal {
	for i := range v.Attachments {
		if bad := v.Attachments[i].check(); bad != nil {
			return bad.inItem("attachments", i)
		}
	}
	switch {
	case v.Period.End < v.Period.Start:
		return refuse("period/end", "must not be before the start")
	case v.ChargeReason != "" && v.Charge.value.IsZero():
		return refuse("charge", "is required, and above 0, with a charge_reason")
	case v.SpendingUnit.TaxID == "":
		return nil
	case v.Profile != publicProfile:
		return refuse("spending_unit", "is only for the profile %s", publicProfile)
	}
	return cmp.Or(v.SpendingUnit.check(), v.SpendingUnit.needAddress()).in("spending_unit")
}

func (v *invoice) checkProfile() *refusal {
	standIn := isStandIn(v.Customer.TaxID)
	if standIn && v.Profile == autoProfile {
		v.Profile = archiveProfile
	}
	switch {
	case !slices.Contains(payloadProfiles, v.Profile):
		return refuse("profile", "must be one of %s; send any other as ready XML", strings.Join(payloadProfiles, ", "))
	case standIn && v.Profile != archiveProfile && v.Profile != exportProfile:
		return refuse("profile", "must be %s or auto for an anonymous or foreign customer", archiveProfile)
	case v.Profile == archiveProfile && v.Customer.Alias != "":
		return refuse("customer/alias", "cannot be given with the profile %s, which goes to no mailbox", archiveProfile)
	}
	return nil
}

func (v *invoice) checkType() *refusal {
	isReturn := v.Type == returnType || v.Type == withholdingReturnType
	switch {
	case !slices.Contains(payloadTypes, v.Type):
		return refuse("type", "must be one of %s; send any other as ready XML", strings.Join(payloadTypes, ", "))
	case v.Type == returnType && v.Profile == commercialProfile:
		return refuse("type", "cannot be %s under the profile %s; use %s", returnType, commercialProfile, basicProfile)
	case isReturn && len(v.Returns) == 0:
		return refuse("returns", "must name at least one invoice for the type %s", v.Type)
	case !isReturn && len(v.Returns) > 0:
		return refuse("returns", "is only for the types %s and %s", returnType, withholdingReturnType)
	}
	for i, returned := range v.Returns {
		if !numberPattern.MatchString(returned.Number) {
			return refuse("number", "must have %s", numberLayout).inItem("returns", i)
		}
	}
	return nil
}

func (v *invoice) checkCurrency() *refusal {
	exchange := &v.ExchangeRate
	switch {
	case !currencies[v.Currency]:
		return refuse("currency", "must be a currency code from GİB's list, such as TRY, USD or EUR")
	case v.Currency == lira && exchange.given && !exchange.value.Equal(one):
		return refuse("exchange_rate", "is only for a currency other than TRY")
	case v.Currency != lira && exchange.value.IsZero():
		return refuse("exchange_rate", "is required, and above 0, for a currency other than TRY")
	case exchange.places() > maxExchangePlaces:
		return refuse("exchange_rate", "must have at most %d decimals", maxExchangePlaces)
	}
	return nil
}

func (v *invoice) checkSendingType() *refusal {
	switch {
	case v.SendingType == "" && (v.InternetSale.given() || v.Customer.Email != ""):
		v.SendingType = electronically
	case v.SendingType == "":
		v.SendingType = onPaper
	case v.SendingType != onPaper && v.SendingType != electronically:
		return refuse("sending_type", "must be %s or %s", onPaper, electronically)
	}
	return nil
}

// checkTypeIsUsed catches a type whose point the lines have left out, which GİB's validators let through.
func (v *invoice) checkTypeIsUsed() *refusal {
	switch v.Type {
	case withholdingType:
		if len(v.sums.withheld) == 0 && !v.hasTax(vatWithheld) && !v.hasTax(exciseWithheld) {
			return refuse("type", "is %s, but no line has withholding", v.Type)
		}
	case exemptType, specialBaseType, forExportType:
		if !v.sums.hasExemption(func(code string) bool { return code != "" }) {
			return refuse("type", "is %s, but no line has an exemption_code", v.Type)
		}
	}
	return nil
}

func (v *invoice) hasTax(wanted effect) bool {
	return slices.ContainsFunc(v.sums.taxed, func(part subtotal) bool { return taxTypes[part.taxCode].effect == wanted })
}

func (v *invoice) checkOneFormOfWithholding() *refusal {
	if len(v.sums.withheld) > 0 && v.hasTax(vatWithheld) {
		return refuse("withholding", "cannot be on an invoice that has the tax %s, which is the older way to write it", vatWithholdingCode).inItem("lines", v.sums.withheld[0].firstLine)
	}
	return nil
}

// statesUncollectedVAT reports whether the producer's own total includes VAT that a sale for export does not collect.
func (v *invoice) statesUncollectedVAT() bool {
	return v.sums.uncollected > 0 && v.Payable.value.Equal((v.sums.payable() + v.sums.uncollected).decimal())
}

func (v *invoice) checkPayable() *refusal {
	if payable := v.sums.payable(); v.Payable.given && !v.Payable.value.Equal(payable.decimal()) && !v.statesUncollectedVAT() {
		return refuse("payable", "differs from the sum of the lines, %s", payable)
	}
	return nil
}

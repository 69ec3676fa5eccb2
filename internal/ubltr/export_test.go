package ubltr

import (
	"maps"
	"slices"
	"strings"
)

// CodeLists are the converter's lists, under their names in GİB's schematron.
func CodeLists() map[string][]string {
	lists := map[string][]string{}
	for name, set := range map[string]map[string]bool{
		"ProfileIDTypeGoruntuleme": invoiceProfiles, "ProfileIDTypeDespatchAdvice": despatchProfiles,
		"InvoiceTypeCodeList": invoiceTypes, "DespatchAdviceTypeCodeList": readyDespatch.types,
		"istisnaTaxExemptionReasonCodeType": exemptCodes, "ozelMatrahTaxExemptionReasonCodeType": specialBaseCodes,
		"ihracExemptionReasonCodeType": forExportCodes,
		"CurrencyCodeList":             currencies, "CountryCodeList": countries, "UnitCodeList": units,
		"DeliveryTermCodeList": incoterms, "PackageTypeCodeList": packageTypes,
	} {
		lists[name] = slices.Collect(maps.Keys(set))
	}
	lists["TaxType"] = append(slices.Collect(maps.Keys(taxTypes)), vatCode)
	for code, percents := range withholdingPercents {
		lists["WithholdingTaxType"] = append(lists["WithholdingTaxType"], code)
		for _, percent := range percents {
			lists["WithholdingTaxTypeWithPercent"] = append(lists["WithholdingTaxTypeWithPercent"], code+percent)
		}
	}
	return lists
}

// KnowsExemption reports whether a code is on the converter's list, whatever the type.
func KnowsExemption(code string) bool { return typesFor(code) != nil }

// Field is what the reader demands of a payload field.
type Field struct {
	Form             string
	Required, Number bool
	Length, Items    int
}

// Fields describes the series' payloads, by path.
func Fields(s *Settings) map[string]Field {
	fields := map[string]Field{}
	payloadShape(s).walk(nil, func(path []string, s *shape) {
		field := Field{Form: string(s.form), Required: s.required, Number: s.digits > 0, Items: s.items}
		if s.form == textForm {
			field.Length = s.length
		}
		fields[strings.Join(path, "/")] = field
	})
	return fields
}

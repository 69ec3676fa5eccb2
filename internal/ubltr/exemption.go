package ubltr

import (
	"slices"
	"strings"
)

// fixedAssetCode is the one exemption code that goes only with VAT above 0.
const fixedAssetCode = "555"

// typesFor lists the payload types that GİB allows an exemption code with, and is nil for an unknown code.
func typesFor(code string) []string {
	switch {
	case code == "151" || code == "351":
		return payloadTypes
	case code == fixedAssetCode:
		return []string{saleType, returnType, withholdingType, withholdingReturnType, specialBaseType}
	case exemptCodes[code]:
		return []string{exemptType, returnType, forExportType}
	case specialBaseCodes[code]:
		return []string{specialBaseType, returnType}
	case forExportCodes[code]:
		return []string{forExportType, returnType}
	}
	return nil
}

func (l *invoiceLine) checkExemption(v *invoice) *refusal {
	code, invoiceType := l.ExemptionCode, v.Type
	if code == "" {
		if l.ExemptionReason != "" {
			return refuse("exemption_code", "is required with an exemption_reason")
		}
		return nil
	}
	types := typesFor(code)
	switch {
	case types == nil:
		return refuse("exemption_code", "must be an exemption code from GİB's list, such as 301, 350 or 351")
	case code == "308" || code == "339":
		return refuse("exemption_code", "%s is only for investment-incentive invoices; send one as ready XML", code)
	case !slices.Contains(types, invoiceType):
		return refuse("exemption_code", "%s needs the type %s", code, strings.Join(types, " or "))
	case code == fixedAssetCode && v.Profile == publicProfile:
		return refuse("exemption_code", "%s cannot be used under the profile %s", code, publicProfile)
	case exemptCodes[code] && l.vatRate != 0:
		return refuse("vat_percent", "must be 0 with the exemption_code %s", code)
	}
	if l.ExemptionReason == "" {
		l.ExemptionReason = "GİB istisna ve muafiyet kodu: " + code
	}
	return nil
}

// checkZeroVAT applies GİB's two rules on VAT of 0. Both look at amounts, so a free line can meet them at any rate.
func (v *invoice) checkZeroVAT() *refusal {
	if v.sums.hasExemption(func(code string) bool { return code == fixedAssetCode }) {
		if i := slices.IndexFunc(v.Lines, func(l invoiceLine) bool { return l.vat == 0 }); i >= 0 {
			return refuse("vat_percent", "gives a VAT of 0, which no line may have beside the exemption_code %s", fixedAssetCode).inItem("lines", i)
		}
	}
	if v.Type == returnType || v.Type == specialBaseType || v.Type == forExportType {
		return nil
	}
	for _, subtotal := range v.sums.taxed {
		if subtotal.taxCode == vatCode && subtotal.tax == 0 && subtotal.code == "" {
			return refuse("exemption_code", "is required, since the VAT at this line's rate comes to 0; 351 fits any type").inItem("lines", subtotal.firstLine)
		}
	}
	return nil
}

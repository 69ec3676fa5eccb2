package ubltr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/xmldoc"
)

// internetSale is what an invoice for a sale over the internet must add. A service has no carrier.
type internetSale struct {
	Website       string `json:"website" rule:"required"`
	PaymentMethod string `json:"payment_method" rule:"required"`
	PaymentNote   string `json:"payment_note" rule:"personal"`
	PaymentDate   date   `json:"payment_date"`
	Carrier       Party  `json:"carrier"`
	DespatchDate  date   `json:"despatch_date"`
}

const unspecifiedMeans = "1"

// paymentMethods have a code from UN/EDIFACT list 4461, and their name in GİB's e-Arşiv report.
var paymentMethods = map[string]struct{ means, reported string }{
	"card": {"48", "KREDIKARTI/BANKAKARTI"}, "transfer": {"42", "EFT/HAVALE"}, "cash_on_delivery": {"10", "KAPIDAODEME"},
	"intermediary": {unspecifiedMeans, "ODEMEARACISI"}, "other": {"ZZZ", "DIGER"},
}

func (s *internetSale) given() bool { return s.Website != "" }

func (s *internetSale) hasCarrier() bool { return s.Carrier.TaxID != "" }

func (s *internetSale) check() *refusal {
	switch _, known := paymentMethods[s.PaymentMethod]; {
	case !s.given():
		return nil
	case !known:
		return refuse("payment_method", "must be card, transfer, cash_on_delivery, intermediary or other")
	case s.hasCarrier():
		return cmp.Or(checkWebsite(s.Website).in("website"), s.Carrier.check().in("carrier"))
	}
	return checkWebsite(s.Website).in("website")
}

func (s *internetSale) write(w *writer) {
	w.open("cac:Delivery")
	if s.hasCarrier() {
		w.party("cac:CarrierParty", &s.Carrier)
	}
	w.open("cac:Despatch")
	w.textOrBlank("cbc:ActualDespatchDate", string(s.DespatchDate), xmldoc.Date)
	w.close(2)

	method, note := paymentMethods[s.PaymentMethod], s.PaymentNote
	if s.PaymentMethod == "intermediary" || s.PaymentMethod == "other" {
		note = cmp.Or(note, method.reported) // İzibiz refuses these without a note
	}
	w.open("cac:PaymentMeans")
	w.text("cbc:PaymentMeansCode", method.means)
	w.textOrBlank("cbc:PaymentDueDate", string(s.PaymentDate), xmldoc.Date)
	w.optional("cbc:InstructionNote", note)
	w.close(1)
}

// Each integrator reads an e-Arşiv invoice's details from references of its own, to documents that do not exist. An
// invoice has both sets, since its series may move to another integrator before it is sent.
const (
	izibizSaleType  = "EArchiveType"
	izibizInternet  = "INTERNET"
	nilveraInternet = "IS_INTERNET"
)

func (v *invoice) writeArchiveDetails(w *writer) {
	sale, saleType := &v.InternetSale, "NORMAL"
	if sale.given() {
		saleType = izibizInternet
	}
	w.detail("SendingType", "1", v.SendingType)
	w.detail(izibizSaleType, "2", saleType)
	w.detail("SEND_TYPE", v.SendingType, "")
	if !sale.given() {
		return
	}
	w.detail(nilveraInternet, "true", "")
	w.detail("INT_WEBSITE", sale.Website, "")
	w.detail("INT_PAYMENT_METHOD", paymentMethods[sale.PaymentMethod].reported, "")
	w.detail("INT_PAYMENTDATE", sale.PaymentDate.dotted(), "")
	if sale.PaymentNote != "" {
		w.detail("INT_PAYMENT_AGENT_NAME", sale.PaymentNote, "")
	}
	if sale.hasCarrier() {
		w.detail("INT_TRANSPORTER", sale.Carrier.displayName(), "")
		w.detail("INT_TRANSPORTER_REGISTER_NUMBER", sale.Carrier.TaxID, "")
	}
	w.detail("INT_TRANSPORT_DATE", sale.DespatchDate.dotted(), "")
}

// detail has the issue date in the place of an empty id.
func (w *writer) detail(typeCode, id, documentType string) {
	w.open("cac:AdditionalDocumentReference")
	w.textOrBlank("cbc:ID", id, xmldoc.DottedDate)
	w.blank("cbc:IssueDate", xmldoc.Date)
	w.text("cbc:DocumentTypeCode", typeCode)
	w.optional("cbc:DocumentType", documentType)
	w.close(1)
}

// dotted is the date as it is written in Turkey: 25.12.2026.
func (d date) dotted() string {
	parts := strings.Split(string(d), "-")
	slices.Reverse(parts)
	return strings.Join(parts, ".")
}

func (e element) isInternetSale() bool {
	return slices.ContainsFunc(e.all("cac:AdditionalDocumentReference"), func(r element) bool {
		code := r.text("cbc:DocumentTypeCode")
		return code == izibizSaleType && r.text("cbc:DocumentType") == izibizInternet || code == nilveraInternet && !strings.EqualFold(r.text("cbc:ID"), "false")
	})
}

func (e element) sendingType() string {
	for _, r := range e.all("cac:AdditionalDocumentReference") {
		switch r.text("cbc:DocumentTypeCode") {
		case "SendingType":
			return r.text("cbc:DocumentType")
		case "SEND_TYPE":
			return r.text("cbc:ID")
		}
	}
	return ""
}

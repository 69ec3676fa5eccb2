package ubltr

import "cmp"

// internetSale is what an invoice for a sale over the internet must add.
type internetSale struct {
	Website       string `json:"website" rule:"required"`
	PaymentMethod string `json:"payment_method" rule:"required"`
	PaymentNote   string `json:"payment_note" rule:"personal"`
	PaymentDate   date   `json:"payment_date"`
	Carrier       Party  `json:"carrier" rule:"required"`
	DespatchDate  date   `json:"despatch_date"`
}

// paymentCodes are from UN/EDIFACT list 4461.
var paymentCodes = map[string]string{"card": "48", "transfer": "42", "cash_on_delivery": "10", "intermediary": "1", "other": "ZZZ"}

func (s *internetSale) given() bool { return s.Website != "" }

func (s *internetSale) check() *refusal {
	if !s.given() {
		return nil
	}
	if paymentCodes[s.PaymentMethod] == "" {
		return refuse("payment_method", "must be card, transfer, cash_on_delivery, intermediary or other")
	}
	return cmp.Or(checkWebsite(s.Website).in("website"), s.Carrier.check().in("carrier"))
}

func (s *internetSale) write(w *writer) {
	w.open("cac:Delivery")
	w.party("cac:CarrierParty", &s.Carrier)
	w.open("cac:Despatch")
	w.textOrBlank("cbc:ActualDespatchDate", string(s.DespatchDate), theDate)
	w.close(2)

	w.open("cac:PaymentMeans")
	w.text("cbc:PaymentMeansCode", paymentCodes[s.PaymentMethod])
	w.textOrBlank("cbc:PaymentDueDate", string(s.PaymentDate), theDate)
	w.optional("cbc:InstructionNote", s.PaymentNote)
	w.close(1)
}

package document

// Summary is what is shown and exported of a document without decrypting its payload. Its JSON is stored.
type Summary struct {
	Profile  string `json:"profile"`
	Type     string `json:"type"`
	Currency string `json:"currency"`
	// BuyerName is personal.
	BuyerName string `json:"buyer_name"`
	// ExchangeRate is set for a foreign currency.
	ExchangeRate string `json:"exchange_rate,omitempty"`
	// Totals is nil if the document has no amounts, or they cannot be read.
	Totals     *Totals `json:"totals"`
	BuyerTaxID string  `json:"buyer_tax_id"`
	// LatestDate, if set, is the last issue date that the content allows.
	LatestDate string `json:"latest_date,omitempty"`
}

// Totals are an invoice's sums in its own currency.
type Totals struct {
	Net         string `json:"net"`
	VAT         string `json:"vat"`
	Withholding string `json:"withholding"`
	Payable     string `json:"payable"`
}

// Form is what a format has made of a payload. It is empty if the payload is sent as it is.
type Form struct {
	Summary *Summary
	// Frozen is the content with number, date and time left blank. It is nil until the recipient has been checked.
	Frozen []byte
}

// Files are what a document has in the clear. Either may be nil.
type Files struct {
	*Document
	Payload, XML []byte
}

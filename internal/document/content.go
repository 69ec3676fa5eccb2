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
	Findings
}

// Findings are what the check of a submission has noticed, and not refused.
type Findings struct {
	Warnings []Warning `json:"warnings,omitempty"`
	// OwnDate is an issue date that the payload came with, and that is replaced. DateKept means that it is not, and that the
	// document asks for its date for that reason alone.
	OwnDate  string `json:"own_date,omitempty"`
	DateKept bool   `json:"date_kept,omitzero"`
}

// Warning tells of something that is allowed, but likely a mistake. Its message quotes no personal value.
type Warning struct {
	Code    WarningCode `json:"code"`
	Message string      `json:"message"`
}

// WarningCode is a stable name for a kind of warning.
type WarningCode string

// The codes.
const (
	RateNotInForce WarningCode = "vat_rate_not_in_force"
	SumsDiffer     WarningCode = "sums_differ"
	DueDatePassed  WarningCode = "due_date_passed"
	ForeignPlate   WarningCode = "foreign_plate"
	RuleWarning    WarningCode = "rule"
	DateReplaced   WarningCode = "date_replaced"
)

// MaxWarnings is how many a document keeps.
const MaxWarnings = 20

// Totals are an invoice's sums in its own currency.
type Totals struct {
	Net         string `json:"net"`
	VAT         string `json:"vat"`
	Withholding string `json:"withholding"`
	Payable     string `json:"payable"`
	// These are empty unless the invoice has any. Taxes are the other taxes and the deductions, by code.
	OtherTaxes     string `json:"other_taxes,omitempty"`
	Deductions     string `json:"deductions,omitempty"`
	UncollectedVAT string `json:"uncollected_vat,omitempty"`
	Taxes          []Tax  `json:"taxes,omitempty"`
}

// Tax is the sum of one tax beside VAT.
type Tax struct {
	Code   string `json:"code"`
	Name   string `json:"name"`
	Amount string `json:"amount"`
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

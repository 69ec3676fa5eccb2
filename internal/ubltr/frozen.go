package ubltr

// Frozen is a document whose kind, mailbox and XML are settled, but for its number, date and time.
type Frozen struct {
	Route
	Summary
	xml template
}

// Summary is what lists and exports show of a document. BuyerName is personal.
type Summary struct {
	Profile   string `json:"profile"`
	Type      string `json:"type"`
	Currency  string `json:"currency"`
	BuyerName string `json:"buyer_name"`
	// ExchangeRate is the lira for one unit of another currency.
	ExchangeRate string `json:"exchange_rate,omitempty"`
	// Totals is nil for a despatch note, and for ready XML whose amounts cannot be read.
	Totals *Totals `json:"totals"`
}

// Totals are an invoice's sums in its own currency, with two decimals.
type Totals struct {
	Net         string `json:"net"`
	VAT         string `json:"vat"`
	Withholding string `json:"withholding"`
	Payable     string `json:"payable"`
}

// template is XML with blanks. They are kept beside the text, as offsets, so that no text can pass for one.
type template struct {
	bytes  []byte
	blanks []blank
}

type blank struct {
	offset int
	filler filler
}

// filler says what goes into a blank. The values are stored.
type filler byte

const (
	theNumber filler = iota
	theDate
	theTime
	fillerCount
)

func (t *template) leave(f filler) { t.blanks = append(t.blanks, blank{len(t.bytes), f}) }

// Fill returns the finished XML. The date is written as 2026-12-25, and the time as 14:30:05.
func (f *Frozen) Fill(number, issueDate, issueTime string) []byte {
	values := [fillerCount]string{theNumber: number, theDate: issueDate, theTime: issueTime}
	filled := make([]byte, 0, len(f.xml.bytes)+len(f.xml.blanks)*len(number))
	from := 0
	for _, b := range f.xml.blanks {
		filled = appendEscaped(append(filled, f.xml.bytes[from:b.offset]...), values[b.filler])
		from = b.offset
	}
	return append(filled, f.xml.bytes[from:]...)
}

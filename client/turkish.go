package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// UBLTR is the part of a series' settings for Turkish e-documents; see docs/ubl-tr.md.
type UBLTR struct {
	Document         string   `json:"document" required:"false" doc:"invoice or despatch."`
	Supplier         Party    `json:"supplier"`
	EArchivePrefixes []string `json:"earsiv_prefixes" required:"false"`
	InternetPrefixes []string `json:"internet_prefixes" required:"false"`
	ExportPrefixes   []string `json:"export_prefixes,omitempty"`
	VATRounding      string   `json:"vat_rounding,omitempty" doc:"line or total. It applies to invoices that do not set it."`
	KeepXMLDate      bool     `json:"keep_xml_date,omitempty" doc:"A date in ready XML is the document's issue_date."`
}

// Party is a company, with a VKN and a name, or a person, with a TCKN and both personal names.
type Party struct {
	TaxID               string  `json:"tax_id"`
	Name                string  `json:"name,omitempty"`
	FirstName           string  `json:"first_name,omitempty"`
	FamilyName          string  `json:"family_name,omitempty"`
	TaxOffice           string  `json:"tax_office,omitempty"`
	Address             Address `json:"address"`
	Email               string  `json:"email,omitempty"`
	Phone               string  `json:"phone,omitempty"`
	Website             string  `json:"website,omitempty"`
	MersisNumber        string  `json:"mersis_number,omitempty"`
	TradeRegistryNumber string  `json:"trade_registry_number,omitempty"`
}

// Address is a postal address.
type Address struct {
	Street         string `json:"street,omitempty"`
	BuildingNumber string `json:"building_number,omitempty"`
	District       string `json:"district"`
	City           string `json:"city"`
	PostalCode     string `json:"postal_code,omitempty"`
	Country        string `json:"country" required:"false"`
}

// Totals are an invoice's sums in its own currency, with two decimals.
type Totals struct {
	_              struct{}     `nullable:"true"`
	Net            string       `json:"net"`
	VAT            string       `json:"vat"`
	Withholding    string       `json:"withholding"`
	Payable        string       `json:"payable"`
	OtherTaxes     string       `json:"other_taxes,omitempty" doc:"Taxes that are charged in addition to VAT, such as ÖTV."`
	Deductions     string       `json:"deductions,omitempty" doc:"Taxes that are deducted from the payable amount, such as stopaj. Withheld VAT is not among them."`
	UncollectedVAT string       `json:"uncollected_vat,omitempty" doc:"VAT that a sale for export shows and does not collect."`
	Taxes          Value[[]Tax] `json:"taxes,omitzero" required:"false" doc:"The other taxes and the deductions, by code."`
}

// Tax is the sum of one tax beside VAT.
type Tax struct {
	Code   string `json:"code"`
	Name   string `json:"name"`
	Amount string `json:"amount"`
}

// Delivery is how far a document has come since the integrator accepted it.
type Delivery struct {
	_       struct{} `nullable:"true"`
	Stage   string   `json:"stage" enum:"at_integrator,at_gib,at_buyer,reported,accepted,rejected,cancelled,failed"`
	Final   bool     `json:"final" doc:"No further change is expected."`
	Code    string   `json:"code,omitempty" doc:"GİB's envelope code, or else the integrator's status."`
	Message string   `json:"message,omitempty"`
}

// Rendering asks for a payload as XML.
type Rendering struct {
	Payload   json.RawMessage `json:"payload,omitempty" required:"true"`
	Number    string          `json:"number" doc:"In full."`
	IssueDate string          `json:"issue_date,omitempty" format:"date" doc:"By default, today."`
	UUID      string          `json:"uuid,omitempty" format:"uuid" doc:"By default, a random one."`
	HTML      bool            `json:"html,omitempty" doc:"Answer with the printable page, marked as a draft."`
}

// Render returns the UBL-TR that would be sent. It reserves and stores nothing.
func (c *Client) Render(ctx context.Context, series string, rendering Rendering) ([]byte, error) {
	payload := rendering.Payload
	rendering.Payload = nil
	body, err := withPayload(rendering, payload)
	if err != nil {
		return nil, err
	}
	return c.bytes(ctx, request{http.MethodPost, seriesPath(series) + "/render", nil, body})
}

// XML returns a numbered document's UBL-TR, as it is sent.
func (c *Client) XML(ctx context.Context, series, key string) ([]byte, error) {
	return c.bytes(ctx, request{http.MethodGet, documentPath(series, key) + "/xml", nil, nil})
}

// PDF returns the integrator's rendering of an issued document.
func (c *Client) PDF(ctx context.Context, series, key string) ([]byte, error) {
	return c.bytes(ctx, request{http.MethodGet, documentPath(series, key) + "/pdf", nil, nil})
}

// HTML returns the document as a page to read and print.
func (c *Client) HTML(ctx context.Context, series, key string) ([]byte, error) {
	return c.bytes(ctx, request{http.MethodGet, documentPath(series, key) + "/html", nil, nil})
}

// SignedXML returns an issued document as the integrator has signed it.
func (c *Client) SignedXML(ctx context.Context, series, key string) ([]byte, error) {
	return c.bytes(ctx, request{http.MethodGet, documentPath(series, key) + "/signed-xml", nil, nil})
}

// RecipientQuery names a buyer.
type RecipientQuery struct {
	TaxID string `json:"tax_id"`
}

// Recipient is what GİB's list says of a buyer.
type Recipient struct {
	TaxID      string   `json:"tax_id"`
	Registered bool     `json:"registered" doc:"The recipient is registered for e-Fatura or, in a series of despatch notes, e-İrsaliye."`
	Kind       string   `json:"kind" doc:"The kind that an ordinary document to this recipient gets: efatura, earsiv or irsaliye."`
	Aliases    []string `json:"aliases" doc:"Its mailboxes, the preferred one first."`
}

// Recipient makes the recipient check that a document to that tax id would get.
func (c *Client) Recipient(ctx context.Context, series, taxID string) (*Recipient, error) {
	return call[Recipient](ctx, c, request{http.MethodPost, seriesPath(series) + "/recipients", nil, RecipientQuery{taxID}})
}

// Acknowledge records how a person has dealt with a failed delivery.
func (c *Client) Acknowledge(ctx context.Context, series, key, reason string) (*Document, error) {
	return c.act(ctx, series, key, "acknowledge", Reason{reason})
}

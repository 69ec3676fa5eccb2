package ubltr

import (
	"fmt"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/xmldoc"
)

// Lines reads those of an invoice or a despatch note from its XML.
func Lines(xml []byte) (lines []document.Line, err error) {
	source, err := xmldoc.Read(string(xml))
	if err != nil {
		return nil, fmt.Errorf("the XML %w", err)
	}
	linePath, quantityPath := readyInvoice.line, "cbc:InvoicedQuantity"
	if source.Root.Name.Local == readyDespatch.root {
		linePath, quantityPath = readyDespatch.line, "cbc:DeliveredQuantity"
	}
	for _, e := range (element{source.Root}).all(linePath) {
		line := document.Line{Name: e.text("cac:Item/cbc:Name"), UnitPrice: e.text("cac:Price/cbc:PriceAmount"), Amount: e.text("cbc:LineExtensionAmount")}
		if quantity := e.first(quantityPath); quantity.Element != nil {
			line.Quantity, line.Unit = quantity.Text(), quantity.Attr("unitCode")
		}
		for _, part := range e.all(subtotalsPath) {
			if part.text(taxCodePath) == vatCode {
				line.VATPercent, line.VAT = part.text("cbc:Percent"), part.text("cbc:TaxAmount")
			}
		}
		lines = append(lines, line)
	}
	return lines, nil
}

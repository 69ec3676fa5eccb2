package ubltr

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image/png"

	"github.com/boombuler/barcode"
	"github.com/boombuler/barcode/qr"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// qrText follows GİB's guide to the QR code, version 1.2.
func (x *readyXML) qrText() string {
	fields := []string{
		"vkntckn", x.tree.first(x.supplier + "/cac:Party").taxID(), "avkntckn", x.tree.first(x.customer + "/cac:Party").taxID(),
		"senaryo", x.tree.text("cbc:ProfileID"), "tip", x.tree.text(x.typeCode), "tarih", x.tree.text("cbc:IssueDate"),
		"no", x.tree.text("cbc:ID"), "ettn", x.tree.text("cbc:UUID"),
	}
	if x.document == DespatchDocument {
		delivery := x.tree.first("cac:Shipment/cac:Delivery")
		fields = append(fields, "sevktarihi", delivery.text("cac:Despatch/cbc:ActualDespatchDate"), "sevkzamani", printedTime(delivery.text("cac:Despatch/cbc:ActualDespatchTime")),
			"tasiyicivkn", delivery.first("cac:CarrierParty").taxID(), "plaka", x.tree.text(platePath))
	} else {
		fields = append(fields, x.qrAmounts()...)
	}
	text := []byte{'{'}
	for i, field := range fields {
		text, _ = jsontext.AppendQuote(text, field) // XML is UTF-8
		text = append(text, ":,"[i%2])
	}
	return string(text[:len(text)-1]) + "}"
}

func (x *readyXML) qrAmounts() []string {
	var r amountReader
	var rates []string
	bases, taxes := map[string]decimal.Decimal{}, map[string]decimal.Decimal{}
	for _, part := range x.tree.all(subtotalsPath) {
		if part.text(taxCodePath) != vatCode {
			continue
		}
		percent := r.at(part, "cbc:Percent").String()
		if _, known := bases[percent]; !known {
			rates = append(rates, percent)
		}
		bases[percent], taxes[percent] = bases[percent].Add(r.at(part, "cbc:TaxableAmount")), taxes[percent].Add(r.at(part, "cbc:TaxAmount"))
	}
	total := func(name string) string { return r.at(x.tree, monetaryTotal+name).StringFixed(2) }
	fields := []string{"parabirimi", x.tree.text("cbc:DocumentCurrencyCode"), "malhizmettoplam", total("LineExtensionAmount")}
	for _, percent := range rates {
		fields = append(fields, "kdvmatrah("+percent+")", bases[percent].StringFixed(2), "hesaplanankdv("+percent+")", taxes[percent].StringFixed(2))
	}
	return append(fields, "vergidahil", total("TaxInclusiveAmount"), "odenecek", total("PayableAmount"))
}

// qrImage is empty for a text that no QR code can hold.
func qrImage(text string) template.URL {
	const pixelsPerModule = 6
	code, err := qr.Encode(text, qr.M, qr.Auto)
	if err == nil {
		side := pixelsPerModule * code.Bounds().Dx()
		code, err = barcode.Scale(code, side, side)
	}
	var image bytes.Buffer
	if err != nil || png.Encode(&image, code) != nil {
		return ""
	}
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(image.Bytes())) //nolint:gosec // base64 of our own image
}

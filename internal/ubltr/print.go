package ubltr

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/xmldoc"
)

//go:embed print.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// page is a document as a person reads it. Every text is ready to show.
type page struct {
	Title, Number, UUID string
	// Banner says that the document is not, or no longer, a valid one.
	Banner          string
	QR              template.URL
	Parties         []printedParty
	Facts           []printedRow
	Columns         []printedColumn
	Lines           []printedLine
	Totals, Remarks []printedRow
}

type printedParty struct {
	Role, Name string
	Lines      []string
}

type printedRow struct {
	Label, Value string
	Strong       bool
}

type printedColumn struct {
	Title string
	// cell gives the column's text for a line. A column that is empty for all lines is left out.
	cell func(line element) string
}

type printedLine struct {
	Position, Name string
	Details, Cells []string
}

var banners = map[document.Status]string{
	document.Issued: "", document.Revoking: "İPTAL EDİLİYOR", document.Revoked: "İPTAL EDİLDİ", document.Voided: "GEÇERSİZ: bu belge düzenlenmedi",
}

// Print returns a page for A4, from a document's XML alone. It marks one that is not issued.
func Print(xml []byte, status document.Status) ([]byte, error) {
	source, err := xmldoc.Read(string(xml))
	if err != nil {
		return nil, fmt.Errorf("the XML %w", err)
	}
	layout, build := readyInvoice, (*readyXML).invoicePage
	if source.Root.Name.Local == readyDespatch.root {
		layout, build = readyDespatch, (*readyXML).despatchPage
	}
	x := &readyXML{readyLayout: layout, source: source, tree: element{source.Root}}
	p := &page{Number: x.tree.text("cbc:ID"), UUID: x.tree.text("cbc:UUID")}
	banner, final := banners[status]
	if p.Banner = banner; !final {
		p.Banner = "TASLAK: bu belge henüz düzenlenmedi"
	}
	p.Parties = []printedParty{x.tree.first(x.supplier + "/cac:Party").printed("Gönderen"), x.buyer().printed("Sayın")}
	p.Facts = rows("Belge no", p.Number, "Tarih", printedDate(x.tree.text("cbc:IssueDate")), "Saat", printedTime(x.tree.text("cbc:IssueTime")),
		"Senaryo", x.tree.text("cbc:ProfileID"), "Tip", x.tree.text(x.typeCode), "Sipariş", references(x.tree.all("cac:OrderReference")))
	build(x, p)
	for _, note := range x.tree.texts("cbc:Note") {
		p.Remarks = append(p.Remarks, printedRow{Label: "Not", Value: note})
	}
	p.QR = qrImage(x.qrText())
	var out bytes.Buffer
	err = pageTemplate.Execute(&out, p)
	return out.Bytes(), err
}

// rows takes labels and values in turn, and leaves out those without a value.
func rows(labelsAndValues ...string) (rows []printedRow) {
	for pair := range slices.Chunk(labelsAndValues, 2) {
		if value := pair[1]; value != "" {
			rows = append(rows, printedRow{Label: pair[0], Value: value})
		}
	}
	return rows
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + ": " + value
}

func (e element) printed(role string) printedParty {
	p := printedParty{Role: role, Name: e.partyName()}
	lines := []string{
		e.first("cac:PostalAddress").printedAddress(), labelled("Tel", e.text("cac:Contact/cbc:Telephone")),
		labelled("E-posta", e.text("cac:Contact/cbc:ElectronicMail")), e.text("cbc:WebsiteURI"),
		labelled("Vergi dairesi", e.text("cac:PartyTaxScheme/cac:TaxScheme/cbc:Name")), labelled("Vergi no", e.text("cac:PartyLegalEntity/cbc:CompanyID")),
	}
	for _, id := range e.all("cac:PartyIdentification/cbc:ID") {
		if scheme := id.Attr("schemeID"); scheme != "PARTYTYPE" {
			lines = append(lines, labelled(scheme, id.Text()))
		}
	}
	p.Lines = strings.Split(joinWords("\n", lines...), "\n")
	return p
}

func (e element) printedAddress() string {
	return joinWords(", ", joinWords(" ", e.text("cbc:StreetName"), e.text("cbc:BuildingName"), e.text("cbc:BuildingNumber"), e.text("cbc:Room")),
		joinWords(" ", e.text("cbc:PostalZone"), joinWords(" / ", e.text("cbc:CitySubdivisionName"), e.text("cbc:CityName"))), e.text("cac:Country/cbc:Name"))
}

func references(all []element) string {
	texts := make([]string, len(all))
	for i, r := range all {
		texts[i] = joinWords(", ", r.text("cbc:ID"), printedDate(r.text("cbc:IssueDate")))
	}
	return joinWords("; ", texts...)
}

// addLines leaves out the columns that no line fills.
func (x *readyXML) addLines(p *page, columns ...printedColumn) {
	lines := x.tree.all(x.line)
	for _, line := range lines {
		p.Lines = append(p.Lines, printedLine{Position: line.text("cbc:ID"), Name: line.text("cac:Item/cbc:Name"), Details: line.printedDetails()})
	}
	for _, column := range columns {
		cells := make([]string, len(lines))
		for i, line := range lines {
			cells[i] = column.cell(line)
		}
		if joinWords("", cells...) == "" {
			continue
		}
		p.Columns = append(p.Columns, column)
		for i, cell := range cells {
			p.Lines[i].Cells = append(p.Lines[i].Cells, cell)
		}
	}
}

func (e element) printedDetails() []string {
	const shipment = "cac:Delivery/cac:Shipment/"
	details := append(e.texts("cac:Item/cbc:Description"), e.texts("cbc:Note")...)
	details = append(details, labelled("Kod", e.text("cac:Item/cac:SellersItemIdentification/cbc:ID")), labelled("GTİP", e.text(shipment+"cac:GoodsItem/cbc:RequiredCustomsID")))
	for _, p := range e.all(shipment + "cac:TransportHandlingUnit/cac:ActualPackage") {
		details = append(details, labelled("Kap", joinWords(" ", p.text("cbc:Quantity"), p.text("cbc:PackagingTypeCode"), p.text("cbc:ID"))))
	}
	return strings.FieldsFunc(joinWords("\n", details...), func(r rune) bool { return r == '\n' })
}

var unitNames = map[string]string{
	"C62": "adet", "NIU": "adet", "KGM": "kg", "GRM": "g", "TNE": "ton", "LTR": "lt", "MTR": "m", "MTK": "m²", "MTQ": "m³", "HUR": "saat", "DAY": "gün",
	"MON": "ay", "ANN": "yıl", "KWH": "kWh", "BX": "kutu", "PA": "paket", "SET": "set", "PR": "çift",
}

func quantityAt(path string) func(element) string {
	return func(line element) string {
		quantity := line.first(path)
		if quantity.Element == nil {
			return ""
		}
		unit := quantity.Attr("unitCode")
		return joinWords(" ", printedNumber(quantity.Text(), 0), cmp.Or(unitNames[unit], unit))
	}
}

// printedNumber writes 1234.5 as 1.234,50, with at least so many decimals. It leaves what is no decimal as it is.
func printedNumber(text string, places int32) string {
	unsigned, negative := strings.CutPrefix(text, "-")
	var f figure
	if f.parse(unsigned) != nil {
		return text
	}
	whole, fraction, _ := strings.Cut(f.value.StringFixed(max(places, f.places())), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "." + whole[i:]
	}
	if negative {
		whole = "-" + whole
	}
	return joinWords(",", whole, fraction)
}

func printedDate(text string) string {
	if checkDate(text) != nil {
		return text
	}
	return date(text).dotted()
}

// printedTime drops fractions of a second, and the zone.
func printedTime(text string) string { return text[:min(len(text), len("14:30:05"))] }

package ubltr

import (
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/xmldoc"
)

// readyPayload is the alternative to every other field of a payload.
type readyPayload struct {
	XML string `json:"xml" rule:"personal,length=33554432"`
}

// readyLayout is where invoices and despatch notes differ.
type readyLayout struct {
	document, root                     string
	supplier, customer, typeCode, line string
	profiles, types                    map[string]bool
}

var (
	readyInvoice = &readyLayout{
		document: InvoiceDocument, root: "Invoice", profiles: invoiceProfiles, types: invoiceTypes,
		supplier: "cac:AccountingSupplierParty", customer: "cac:AccountingCustomerParty", typeCode: "cbc:InvoiceTypeCode", line: "cac:InvoiceLine",
	}
	readyDespatch = &readyLayout{
		document: DespatchDocument, root: "DespatchAdvice", profiles: despatchProfiles, types: setOf(shipmentType + " " + fromPaperType),
		supplier: "cac:DespatchSupplierParty", customer: "cac:DeliveryCustomerParty", typeCode: "cbc:DespatchAdviceTypeCode", line: "cac:DespatchLine",
	}
)

// customsAliases are the customs office's mailboxes, by profile.
var customsAliases = map[string]string{
	exportProfile:        "urn:mail:ihracatpk@gtb.gov.tr",
	"OZELFATURA":         "urn:mail:ihracatpk@gtb.gov.tr",
	"YOLCUBERABERFATURA": "urn:mail:yolcuberaberpk@gtb.gov.tr",
}

type readyXML struct {
	*readyLayout
	source *xmldoc.Document
	tree   element
	// stamps are the root's own ID, IssueDate and IssueTime.
	stamps []xmldoc.Stamp
	uuid   xmldoc.Node
}

func readReady(layout *readyLayout, source string) (*readyXML, *refusal) {
	read, err := xmldoc.Read(source)
	if err != nil {
		return nil, refuse("xml", "%v", err)
	}
	if read.Root.Name != (xml.Name{Space: ublNamespace + layout.root + "-2", Local: layout.root}) {
		return nil, refuse("xml", "must have UBL's %s as its root, since ubl_tr.document is %s", layout.root, layout.document)
	}
	return &readyXML{readyLayout: layout, source: read, tree: element{read.Root}}, nil
}

func parseReady(layout *readyLayout, s *Settings, source string, alone bool) (*Document, *refusal) {
	if !alone {
		return nil, refuse("xml", "must be the payload's only field")
	}
	x, bad := readReady(layout, source)
	if bad != nil {
		return nil, bad
	}
	d := &Document{
		summary: x.summary(), sender: s.Supplier.TaxID, despatch: layout == readyDespatch, internet: x.tree.isInternetSale(),
		dates: x.returnDates(), ownDate: x.tree.text("cbc:IssueDate"), profileField: "xml/cbc:ProfileID", write: x.write,
	}
	if bad := cmp.Or(x.findStamps(), x.checkCodes(d.summary), x.checkSupplier(d.sender), x.setRecipient(d), x.checkLines()); bad != nil {
		return nil, bad.in("xml")
	}
	// Without prefixes for exports they take those of e-Fatura, as they always have.
	d.export = d.summary.Profile == exportProfile && len(s.ExportPrefixes) > 0
	if x.tree.sendingType() == electronically {
		d.email = x.tree.text(x.customer + "/cac:Party/cac:Contact/cbc:ElectronicMail")
	}
	x.noteDoubts(d)
	return d, nil
}

var headerFillers = map[string]xmldoc.Filler{"cbc:ID": xmldoc.Number, "cbc:IssueDate": xmldoc.Date, "cbc:IssueTime": xmldoc.Time}

func (x *readyXML) findStamps() *refusal {
	for _, name := range []string{"cbc:ID", "cbc:UUID", "cbc:IssueDate", "cbc:IssueTime"} {
		found := x.tree.all(name)
		if len(found) == 0 && name == "cbc:IssueTime" && x.document == InvoiceDocument {
			continue
		}
		if len(found) != 1 || len(found[0].Children) > 0 {
			return refuse(name, "must be there once, with no elements inside; it may be empty")
		}
		node := xmldoc.Node{Element: found[0].Element}
		if filler, isBlank := headerFillers[name]; isBlank {
			x.stamps = append(x.stamps, xmldoc.Stamp{Node: node, Filler: filler})
		} else {
			x.uuid = node
		}
	}
	return nil
}

func (x *readyXML) checkLines() *refusal {
	if x.tree.first(x.line).Element == nil {
		return refuse(x.line, "must be there at least once")
	}
	return nil
}

func (x *readyXML) checkCodes(s document.Summary) *refusal {
	switch {
	case !x.profiles[s.Profile] || len(x.tree.all("cbc:ProfileID")) > 1:
		return refuse("cbc:ProfileID", "must be there once, and be a profile that GİB lists for %s", x.root)
	case !x.types[s.Type]:
		return refuse(x.typeCode, "must be a type that GİB lists for %s", x.root)
	case x.document == InvoiceDocument && !currencies[s.Currency]:
		return refuse("cbc:DocumentCurrencyCode", "must be a currency code from GİB's list")
	}
	return nil
}

func (x *readyXML) taxIDOf(role string) (string, *refusal) {
	var ids []element
	for _, party := range x.tree.all(role + "/cac:Party") {
		ids = append(ids, party.taxIDs()...)
	}
	if len(ids) != 1 {
		return "", refuse(role, "must have exactly one tax id, with the schemeID VKN or TCKN")
	}
	taxID := ids[0].RawText()
	if bad := checkTaxID(taxID); bad != nil && !isStandIn(taxID) {
		return "", refuse(role, "has a tax id that %s", bad.reason)
	}
	if ids[0].Attr("schemeID") != schemeOf(taxID) {
		return "", refuse(role, "has a tax id of %d digits, whose schemeID must be %s", len(taxID), schemeOf(taxID))
	}
	return taxID, nil
}

func (x *readyXML) checkSupplier(wanted string) *refusal {
	taxID, bad := x.taxIDOf(x.supplier)
	if bad == nil && taxID != wanted {
		return refuse(x.supplier, "has another tax id than the series' ubl_tr.supplier.tax_id")
	}
	return bad
}

func (x *readyXML) setRecipient(d *Document) (bad *refusal) {
	if d.recipient, bad = x.taxIDOf(x.customer); bad != nil || d.despatch {
		return bad
	}
	profile := d.summary.Profile
	switch {
	case d.recipient == customsTaxID:
		d.alias = customsAliases[profile]
		if d.alias == "" && profile != publicProfile {
			return refuse(x.customer, "is the customs office, which takes no %s", profile)
		}
	case profile == exportProfile || profile == "YOLCUBERABERFATURA":
		return refuse(x.customer, "must be the customs office, %s, under the profile %s", customsTaxID, profile)
	case isStandIn(d.recipient) && profile != archiveProfile:
		return refuse("cbc:ProfileID", "must be %s for an anonymous or foreign customer", archiveProfile)
	}
	d.toCustoms = d.alias != ""
	return nil
}

func (x *readyXML) write(_, uuid string) xmldoc.Template {
	return x.source.Template(append(slices.Clip(x.stamps), xmldoc.Stamp{Node: x.uuid, UUID: uuid})...)
}

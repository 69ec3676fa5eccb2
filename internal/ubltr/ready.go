package ubltr

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
)

// readyPayload is the alternative to every other field of a payload.
type readyPayload struct {
	XML string `json:"xml" rule:"personal,length=33554432"`
}

// readyLayout is where invoices and despatch notes differ.
type readyLayout struct {
	document, root               string
	supplier, customer, typeCode string
	profiles, types              map[string]bool
}

var (
	readyInvoice = &readyLayout{
		document: InvoiceDocument, root: "Invoice", profiles: invoiceProfiles, types: invoiceTypes,
		supplier: "cac:AccountingSupplierParty", customer: "cac:AccountingCustomerParty", typeCode: "cbc:InvoiceTypeCode",
	}
	readyDespatch = &readyLayout{
		document: DespatchDocument, root: "DespatchAdvice", profiles: despatchProfiles, types: setOf(shipmentType + " " + fromPaperType),
		supplier: "cac:DespatchSupplierParty", customer: "cac:DeliveryCustomerParty", typeCode: "cbc:DespatchAdviceTypeCode",
	}
)

// customsAliases are the customs office's mailboxes, by profile.
var customsAliases = map[string]string{
	"IHRACAT":            "urn:mail:ihracatpk@gtb.gov.tr",
	"OZELFATURA":         "urn:mail:ihracatpk@gtb.gov.tr",
	"YOLCUBERABERFATURA": "urn:mail:yolcuberaberpk@gtb.gov.tr",
}

type readyXML struct {
	*readyLayout
	source string
	tree   *element
	// replaced are the root's own ID, UUID, IssueDate and IssueTime, in the source's order.
	replaced []*element
}

func parseReady(layout *readyLayout, supplierTaxID, source string, alone bool) (*Document, *refusal) {
	if !alone {
		return nil, refuse("xml", "must be the payload's only field")
	}
	tree, bad := readTree(source)
	if bad != nil {
		return nil, bad.in("xml")
	}
	x := &readyXML{readyLayout: layout, source: source, tree: tree}
	if tree.name != (xml.Name{Space: ublNamespace + x.root + "-2", Local: x.root}) {
		return nil, refuse("xml", "must have UBL's %s as its root, since ubl_tr.document is %s", x.root, x.document)
	}
	d := &Document{
		summary: x.summary(), sender: supplierTaxID, despatch: layout == readyDespatch, internet: x.isInternetSale(),
		dates: x.returnDates(), profileField: "xml/cbc:ProfileID", write: x.write,
	}
	if bad := cmp.Or(x.findReplaced(), x.checkCodes(d.summary), x.checkSupplier(supplierTaxID), x.setRecipient(d)); bad != nil {
		return nil, bad.in("xml")
	}
	return d, nil
}

func (x *readyXML) findReplaced() *refusal {
	for _, name := range []string{"cbc:ID", "cbc:UUID", "cbc:IssueDate", "cbc:IssueTime"} {
		found := x.tree.all(name)
		if len(found) == 0 && name == "cbc:IssueTime" && x.document == InvoiceDocument {
			continue
		}
		if len(found) != 1 || len(found[0].children) > 0 {
			return refuse(name, "must be there once, with no elements inside; it may be empty")
		}
		x.replaced = append(x.replaced, found[0])
	}
	slices.SortFunc(x.replaced, func(a, b *element) int { return a.start - b.start })
	return nil
}

func (x *readyXML) checkCodes(s Summary) *refusal {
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
	ids := slices.DeleteFunc(x.tree.all(role+"/cac:Party/cac:PartyIdentification/cbc:ID"), func(id *element) bool {
		return id.scheme != "VKN" && id.scheme != "TCKN"
	})
	if len(ids) != 1 {
		return "", refuse(role, "must have exactly one tax id, with the schemeID VKN or TCKN")
	}
	taxID := string(ids[0].content)
	if bad := checkTaxID(taxID); bad != nil && !isStandIn(taxID) {
		return "", refuse(role, "has a tax id that %s", bad.reason)
	}
	if ids[0].scheme != schemeOf(taxID) {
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
		if d.alias == "" && profile != "KAMU" {
			return refuse(x.customer, "is the customs office, which takes no %s", profile)
		}
	case profile == "IHRACAT" || profile == "YOLCUBERABERFATURA":
		return refuse(x.customer, "must be the customs office, %s, under the profile %s", customsTaxID, profile)
	case isStandIn(d.recipient) && profile != archiveProfile:
		return refuse("cbc:ProfileID", "must be %s for an anonymous or foreign customer", archiveProfile)
	}
	d.toCustoms = d.alias != ""
	return nil
}

var headerFillers = map[string]filler{"ID": theNumber, "IssueDate": theDate, "IssueTime": theTime}

func (x *readyXML) write(_, uuid string) template {
	w := writer{template: template{bytes: make([]byte, 0, len(x.source)+128)}}
	from := 0
	for _, e := range x.replaced {
		endTag := ""
		if tag, empty := strings.CutSuffix(x.source[e.start:e.inside], "/>"); empty {
			w.raw(x.source[from:e.start], tag, ">")
			endTag = "</" + tag[1:strings.IndexAny(tag+" ", xmlSpace)] + ">"
		} else {
			w.raw(x.source[from:e.inside])
		}
		if f, isBlank := headerFillers[e.name.Local]; isBlank {
			w.leave(f)
		} else {
			w.raw(uuid)
		}
		w.raw(endTag)
		from = e.end
	}
	w.raw(x.source[from:])
	return w.template
}

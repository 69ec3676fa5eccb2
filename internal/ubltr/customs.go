package ubltr

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	exportOfGoodsCode = "301"
	// inwardProcessingCode is the one exemption of a sale for export that needs customs fields.
	inwardProcessingCode = "702"
)

// export is what an invoice under the profile IHRACAT must add.
type export struct {
	Incoterms       string  `json:"incoterms" rule:"required"`
	TransportMode   string  `json:"transport_mode" rule:"required,digits=1"`
	DeliveryAddress Address `json:"delivery_address" rule:"personal"`
}

// customs is what a line tells the customs office.
type customs struct {
	GTIP          string        `json:"gtip" rule:"digits=12"`
	BuyerLineCode string        `json:"buyer_line_code" rule:"digits=11"`
	Packages      []itemPackage `json:"packages" rule:"items=100"`
}

type itemPackage struct {
	Type  string `json:"type" rule:"required,digits=2"`
	Count figure `json:"count" rule:"required"`
	Marks string `json:"marks" rule:"digits=1"`
}

// transportModes are from UN/ECE recommendation 19.
var transportModes = map[string]string{
	"unspecified": "0", "sea": "1", "rail": "2", "road": "3", "air": "4", "post": "5", "multimodal": "6", "fixed": "7", "inland_water": "8", "not_applicable": "9",
}

var customsOffice = Party{
	TaxID: customsTaxID, Name: "Ticaret Bakanlığı - Bilgi Teknolojileri Genel Müdürlüğü", TaxOffice: "Ulus",
	Address: Address{District: "Çankaya", City: "Ankara", Country: turkey},
}

func (v *invoice) checkExport() *refusal {
	isExport := v.Profile == exportProfile
	switch {
	case isExport != (v.Export.Incoterms != ""):
		return refuse("export", "is required with the profile %s, and only then", exportProfile)
	case !isExport:
		return nil
	case v.Customer.TaxID != foreignTaxID:
		return refuse("customer/tax_id", "must be %s, for a foreign buyer, under the profile %s; give the buyer's own as vat_id", foreignTaxID, exportProfile)
	case v.Type != exemptType:
		return refuse("type", "must be %s under the profile %s", exemptType, exportProfile)
	case v.supplier.TaxOffice == "":
		return refuse("profile", "%s needs the series' ubl_tr.supplier.tax_office", exportProfile)
	}
	return v.Export.check(v.Customer.Address).in("export")
}

func (e *export) check(customers Address) *refusal {
	e.Incoterms = strings.ToUpper(e.Incoterms)
	e.TransportMode = cmp.Or(transportModes[strings.ToLower(e.TransportMode)], e.TransportMode)
	e.DeliveryAddress = cmp.Or(e.DeliveryAddress, customers)
	switch {
	case !incoterms[e.Incoterms]:
		return refuse("incoterms", "must be one of %s", strings.Join(slices.Sorted(maps.Keys(incoterms)), ", "))
	case len(e.TransportMode) != 1 || !allDigits(e.TransportMode):
		return refuse("transport_mode", "must be one of %s, or its code from 0 to 9", strings.Join(slices.Sorted(maps.Keys(transportModes)), ", "))
	case e.DeliveryAddress.Country == "":
		return refuse("delivery_address/country", "is required")
	}
	return cmp.Or(e.DeliveryAddress.needCity(), e.DeliveryAddress.checkCountry()).in("delivery_address")
}

func (l *invoiceLine) checkCustoms(v *invoice) *refusal {
	l.GTIP = strings.NewReplacer(".", "", " ", "").Replace(l.GTIP)
	switch {
	case l.GTIP == "" && v.Profile == exportProfile:
		return refuse("gtip", "is required under the profile %s", exportProfile)
	case l.GTIP != "" && (len(l.GTIP) != 12 || !allDigits(l.GTIP)):
		return refuse("gtip", "must be the 12 digits of the customs tariff, with or without dots")
	case l.BuyerLineCode != "" && (len(l.BuyerLineCode) != 11 || !allDigits(l.BuyerLineCode)):
		return refuse("buyer_line_code", "must be the 11 digits of the line in the buyer's inward processing permit")
	}
	for i := range l.Packages {
		p := &l.Packages[i]
		p.Type = strings.ToUpper(p.Type)
		if !packageTypes[p.Type] {
			return refuse("type", "must be a package code from GİB's list, such as BX (box), CT (carton), PX (pallet) or CN (container)").inItem("packages", i)
		}
		if p.Count.value.IsZero() || p.Count.places() > 0 {
			return refuse("count", "must be a whole number above 0").inItem("packages", i)
		}
	}
	return nil
}

func (v *invoice) checkInwardProcessing() *refusal {
	if v.Type != forExportType || !v.sums.hasExemption(func(code string) bool { return code == inwardProcessingCode }) {
		return nil
	}
	if i := slices.IndexFunc(v.Lines, func(l invoiceLine) bool { return l.GTIP == "" || l.BuyerLineCode == "" }); i >= 0 {
		return refuse("", "needs a gtip and a buyer_line_code, as every line does beside the exemption_code %s", inwardProcessingCode).inItem("lines", i)
	}
	return nil
}

// exportBuyer writes the real buyer of an invoice that is addressed to the customs office.
func (w *writer) exportBuyer(p *Party) {
	w.open("cac:BuyerCustomerParty", "cac:Party")
	w.identification("PARTYTYPE", "EXPORT")
	w.nested(p.displayName(), "cac:PartyName", "cbc:Name")
	w.address("cac:PostalAddress", &p.Address)
	w.legalEntity(p)
	w.contact(p)
	w.close(2)
}

// write repeats the invoice's terms on the line, as GİB's sample does.
func (c *customs) write(w *writer, e *export) {
	if c.GTIP == "" && c.BuyerLineCode == "" && len(c.Packages) == 0 {
		return
	}
	w.open("cac:Delivery")
	if e.Incoterms != "" {
		w.address("cac:DeliveryAddress", &e.DeliveryAddress)
		w.open("cac:DeliveryTerms")
		w.coded("cbc:ID", "schemeID", "INCOTERMS", e.Incoterms)
		w.close(1)
	}
	w.open("cac:Shipment")
	w.text("cbc:ID", "")
	w.nested(c.GTIP, "cac:GoodsItem", "cbc:RequiredCustomsID")
	w.nested(e.TransportMode, "cac:ShipmentStage", "cbc:TransportModeCode")
	for _, p := range c.Packages {
		w.open("cac:TransportHandlingUnit", "cac:ActualPackage")
		w.optional("cbc:ID", p.Marks)
		w.text("cbc:Quantity", p.Count.value.String())
		w.text("cbc:PackagingTypeCode", p.Type)
		w.close(2)
	}
	if c.BuyerLineCode != "" {
		w.open("cac:TransportHandlingUnit", "cac:CustomsDeclaration")
		w.text("cbc:ID", "")
		w.open("cac:IssuerParty")
		w.identification("ALICIDIBSATIRKOD", c.BuyerLineCode)
		w.address("cac:PostalAddress", &Address{Country: turkey})
		w.close(3)
	}
	w.close(2)
}

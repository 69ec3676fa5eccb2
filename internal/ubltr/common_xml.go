package ubltr

import (
	"cmp"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"github.com/gapless/gapless/internal/xmldoc"
)

func (w *writer) header(customization, profile, uuid string) {
	w.text("cbc:UBLVersionID", "2.1")
	w.text("cbc:CustomizationID", customization)
	w.text("cbc:ProfileID", profile)
	w.blank("cbc:ID", xmldoc.Number)
	w.text("cbc:CopyIndicator", "false")
	w.text("cbc:UUID", uuid)
	w.blank("cbc:IssueDate", xmldoc.Date)
	w.blank("cbc:IssueTime", xmldoc.Time)
}

func (w *writer) notes(notes []string) {
	for _, note := range notes {
		w.optional("cbc:Note", note)
	}
}

func (w *writer) reference(name string, r reference, typeCode string) {
	if r.Number == "" {
		return
	}
	w.open(name)
	w.text("cbc:ID", r.Number)
	w.text("cbc:IssueDate", string(r.Date))
	w.optional("cbc:DocumentTypeCode", typeCode)
	w.close(1)
}

// signature names who signs. The signature itself is the integrator's to add.
func (w *writer) signature(supplier *Party) {
	w.open("cac:Signature")
	w.coded("cbc:ID", "schemeID", "VKN_TCKN", supplier.TaxID)
	w.open("cac:SignatoryParty")
	w.identification(schemeOf(supplier.TaxID), supplier.TaxID)
	w.address("cac:PostalAddress", &supplier.Address)
	w.close(1)
	w.open("cac:DigitalSignatureAttachment", "cac:ExternalReference")
	w.text("cbc:URI", "#Signature")
	w.close(3)
}

func (w *writer) partyAs(role string, p *Party) {
	w.open(role)
	w.party("cac:Party", p)
	w.close(1)
}

func (w *writer) party(name string, p *Party) {
	w.open(name)
	w.optional("cbc:WebsiteURI", p.Website)
	w.identification(schemeOf(p.TaxID), p.TaxID)
	w.identification("MERSISNO", p.MersisNumber)
	w.identification("TICARETSICILNO", p.TradeRegistryNumber)
	w.nested(p.Name, "cac:PartyName", "cbc:Name")
	w.address("cac:PostalAddress", &p.Address)
	w.nested(p.TaxOffice, "cac:PartyTaxScheme", "cac:TaxScheme", "cbc:Name")
	if p.foreignID != "" {
		w.legalEntity(p)
	}
	w.contact(p)
	if p.FirstName != "" {
		w.open("cac:Person")
		w.text("cbc:FirstName", p.FirstName)
		w.text("cbc:FamilyName", p.FamilyName)
		w.close(1)
	}
	w.close(1)
}

func (w *writer) legalEntity(p *Party) {
	w.open("cac:PartyLegalEntity")
	w.text("cbc:RegistrationName", p.displayName())
	w.optional("cbc:CompanyID", p.foreignID)
	w.close(1)
}

func (w *writer) contact(p *Party) {
	if p.Phone != "" || p.Email != "" {
		w.open("cac:Contact")
		w.optional("cbc:Telephone", p.Phone)
		w.optional("cbc:ElectronicMail", p.Email)
		w.close(1)
	}
}

func (w *writer) identification(scheme, id string) {
	if id != "" {
		w.open("cac:PartyIdentification")
		w.coded("cbc:ID", "schemeID", scheme, id)
		w.close(1)
	}
}

func (w *writer) address(name string, a *Address) {
	w.open(name)
	w.optional("cbc:StreetName", a.Street)
	w.optional("cbc:BuildingNumber", a.BuildingNumber)
	w.text("cbc:CitySubdivisionName", a.District)
	w.text("cbc:CityName", a.City)
	w.optional("cbc:PostalZone", a.PostalCode)
	w.open("cac:Country")
	w.text("cbc:IdentificationCode", a.Country)
	w.text("cbc:Name", countryName(a.Country))
	w.close(2)
}

// countryName is in Turkish. A code of GİB's that is not ISO's stands for itself.
func countryName(code string) string {
	if code == turkey {
		return "Türkiye"
	}
	region, err := language.ParseRegion(code)
	if err != nil {
		return code
	}
	return cmp.Or(display.Turkish.Regions().Name(region), code)
}

func (w *writer) item(g *goods) {
	w.open("cac:Item")
	w.optional("cbc:Description", g.Description)
	w.text("cbc:Name", g.Name)
	w.nested(g.ItemCode, "cac:SellersItemIdentification", "cbc:ID")
	w.close(1)
}

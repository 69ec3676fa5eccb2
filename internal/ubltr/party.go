package ubltr

import (
	"cmp"
	"regexp"
	"strings"
)

// Party is a company, which has a VKN and a name, or a person, who has a TCKN and both personal names.
type Party struct {
	TaxID      string  `json:"tax_id" yaml:"tax_id" rule:"required,personal,digits=10"`
	Name       string  `json:"name,omitempty" yaml:"name" rule:"personal"`
	FirstName  string  `json:"first_name,omitempty" yaml:"first_name" rule:"personal"`
	FamilyName string  `json:"family_name,omitempty" yaml:"family_name" rule:"personal"`
	TaxOffice  string  `json:"tax_office,omitempty" yaml:"tax_office" rule:"personal"`
	Address    Address `json:"address" yaml:"address" rule:"personal"`
	Email      string  `json:"email,omitempty" yaml:"email" rule:"personal"`
	Phone      string  `json:"phone,omitempty" yaml:"phone" rule:"personal"`
	Website    string  `json:"website,omitempty" yaml:"website" rule:"personal"`
	// MersisNumber and TradeRegistryNumber identify a company in the commercial registers.
	MersisNumber        string `json:"mersis_number,omitempty" yaml:"mersis_number" rule:"personal"`
	TradeRegistryNumber string `json:"trade_registry_number,omitempty" yaml:"trade_registry_number" rule:"personal"`

	// foreignID is a foreign customer's VAT id.
	foreignID string
}

// Address is a postal address. District is the ilçe, and City the il.
type Address struct {
	Street         string `json:"street,omitempty" yaml:"street"`
	BuildingNumber string `json:"building_number,omitempty" yaml:"building_number" rule:"digits=1"`
	District       string `json:"district" yaml:"district"`
	City           string `json:"city" yaml:"city"`
	PostalCode     string `json:"postal_code,omitempty" yaml:"postal_code" rule:"digits=5"`
	Country        string `json:"country" yaml:"country"`
}

type customer struct {
	Party
	Alias string `json:"alias" rule:"personal"`
	VATID string `json:"vat_id" rule:"personal"`
}

const turkey = "TR"

func (p *Party) check() *refusal {
	return cmp.Or(checkTaxID(p.TaxID).in("tax_id"), p.checkDetails())
}

func (p *Party) checkDetails() *refusal {
	person := len(p.TaxID) == tcknLength
	switch {
	case !person && p.Name == "":
		return refuse("name", "is required with a VKN")
	case p.FirstName == "" && (person || p.FamilyName != ""):
		return refuse("first_name", "is required with a TCKN or a family_name")
	case p.FamilyName == "" && p.FirstName != "":
		return refuse("family_name", "is required with a TCKN or a first_name")
	}
	return cmp.Or(checkWebsite(p.Website).in("website"), p.Address.checkCountry().in("address"))
}

func (p *Party) needAddress() *refusal { return p.Address.needPlace().in("address") }

func (p *Party) displayName() string {
	return strings.TrimSpace(cmp.Or(p.Name, strings.TrimSuffix(p.FirstName+" "+p.FamilyName, " "+noFamilyName)))
}

func (a *Address) checkCountry() *refusal {
	a.Country = cmp.Or(a.Country, turkey)
	if !countries[a.Country] {
		return refuse("country", "must be a country code from GİB's list, such as TR or DE")
	}
	return nil
}

func (a *Address) needPlace() *refusal {
	if a.District == "" {
		return refuse("district", "is required")
	}
	return a.needCity()
}

func (a *Address) needCity() *refusal {
	if a.City == "" {
		return refuse("city", "is required")
	}
	return nil
}

func (c *customer) check() *refusal {
	switch {
	case *c == customer{}:
		return refuse("", "is required")
	case c.TaxID == customsTaxID:
		return refuse("tax_id", "is that of the customs office; for an export give the profile %s, and the foreign buyer as %s", exportProfile, foreignTaxID)
	case c.VATID != "" && c.TaxID != foreignTaxID:
		return refuse("vat_id", "is for a foreign buyer, whose tax_id is %s", foreignTaxID)
	case isStandIn(c.TaxID) && c.Alias != "":
		return refuse("alias", "cannot be given for an anonymous or foreign customer, who has no mailbox")
	case strings.ContainsAny(c.Alias, " \t\r\n"):
		return refuse("alias", "must have no white space")
	case c.TaxID == anonymousTaxID:
		c.nameConsumer()
		return c.checkDetails()
	case c.TaxID == foreignTaxID && cmp.Or(c.Address.Country, turkey) != turkey:
		c.foreignID = c.VATID
		return cmp.Or(c.checkDetails(), c.Address.needCity().in("address"))
	}
	return cmp.Or(c.Party.check(), c.needAddress())
}

// noFamilyName completes a name of one word, since GİB wants both of a person's names.
const noFamilyName = "-"

// nameConsumer gives the anonymous consumer one name: the given one, or else the usual one.
func (c *customer) nameConsumer() {
	if c.FirstName != "" || c.FamilyName != "" {
		return
	}
	words := strings.Fields(cmp.Or(c.Name, "Nihai Tüketici"))
	if len(words) == 1 {
		words = append(words, noFamilyName)
	}
	last := len(words) - 1
	c.Name, c.FirstName, c.FamilyName = "", strings.Join(words[:last], " "), words[last]
}

// websitePattern is narrower than a URL, so that all it admits is an xs:anyURI to every validator.
var websitePattern = regexp.MustCompile(
	`^(https?://[\pL0-9.-]+(:[0-9]{1,5})?|[\pL0-9.-]+)([/?]([\pL0-9._~/?=&+-]|%[0-9A-Fa-f]{2})*)?$`)

func checkWebsite(website string) *refusal {
	if website != "" && !websitePattern.MatchString(website) {
		return refuse("", "must be a web address such as https://shop.example.com")
	}
	return nil
}

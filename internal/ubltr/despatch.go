package ubltr

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/document"
)

const (
	shipmentType  = "SEVK"
	fromPaperType = "MATBUDAN"
)

type despatchPayload struct {
	readyPayload
	despatchNote
}

type despatchNote struct {
	Profile         string    `json:"profile"`
	Type            string    `json:"type"`
	Customer        customer  `json:"customer"`
	DeliveryAddress Address   `json:"delivery_address" rule:"personal"`
	DespatchDate    date      `json:"despatch_date"`
	DespatchTime    clock     `json:"despatch_time"`
	Drivers         []driver  `json:"drivers" rule:"personal,items=10"`
	Plate           string    `json:"plate" rule:"personal"`
	PlateCountry    string    `json:"plate_country"`
	Trailers        []string  `json:"trailers" rule:"personal,items=10"`
	TrailerCountry  string    `json:"trailer_country"`
	Carrier         Party     `json:"carrier"`
	Lines           []goods   `json:"lines" rule:"items=10000"`
	Order           reference `json:"order"`
	PaperNote       reference `json:"paper_note"`
	Notes           []string  `json:"notes" rule:"personal,items=100,length=5000"`

	supplier Party
	// foreign has the plates that are not Turkish.
	foreign []string
	doubts  doubts
}

type driver struct {
	FirstName  string `json:"first_name" rule:"required"`
	FamilyName string `json:"family_name" rule:"required"`
	TaxID      string `json:"tax_id" rule:"required,digits=11"`
}

func parseDespatch(s *Settings, data []byte) (*Document, *refusal) {
	var payload despatchPayload
	if bad := read(data, despatchShape, &payload); bad != nil {
		return nil, bad
	}
	n := &payload.despatchNote
	if payload.XML != "" {
		return parseReady(readyDespatch, s, payload.XML, reflect.ValueOf(n).Elem().IsZero())
	}
	n.supplier = s.Supplier
	if bad := n.check(); bad != nil {
		return nil, bad
	}
	dates := slices.Concat(n.Order.dateAt("order"), n.PaperNote.dateAt("paper_note"))
	// A note precedes its goods, unless it records one that went with them on paper.
	if n.Type == shipmentType && n.DespatchDate != "" {
		dates = append(dates, dateRule{field: "despatch_date", date: n.DespatchDate, ahead: true})
	}
	return &Document{
		summary: document.Summary{Profile: despatchProfile, Type: n.Type, BuyerName: n.Customer.displayName(), BuyerTaxID: n.Customer.TaxID},
		sender:  s.Supplier.TaxID, recipient: n.Customer.TaxID, alias: n.Customer.Alias, despatch: true,
		dates: dates, doubts: n.doubts, write: n.write,
	}, nil
}

// check also fills in the defaults.
func (n *despatchNote) check() *refusal {
	if bad := cmp.Or(n.checkType(), n.Customer.check().in("customer"), n.checkDeliveryAddress(), n.checkTransport()); bad != nil {
		return bad
	}
	if len(n.Lines) == 0 {
		return refuse("lines", "must have at least one line")
	}
	for i := range n.Lines {
		if bad := n.Lines[i].check(); bad != nil {
			return bad.inItem("lines", i)
		}
	}
	return nil
}

func (n *despatchNote) checkType() *refusal {
	n.Type = cmp.Or(n.Type, shipmentType)
	switch {
	case n.Profile != "" && n.Profile != autoProfile && n.Profile != despatchProfile:
		return refuse("profile", "must be %s in a series of despatch notes; send any other as ready XML", despatchProfile)
	case n.Type != shipmentType && n.Type != fromPaperType:
		return refuse("type", "must be %s or %s", shipmentType, fromPaperType)
	case (n.Type == fromPaperType) != (n.PaperNote.Number != ""):
		return refuse("paper_note", "is required with the type %s, and only then", fromPaperType)
	case n.DespatchDate == "" && (n.DespatchTime != "" || n.Type == fromPaperType):
		return refuse("despatch_date", "is required with a despatch_time or the type %s", fromPaperType)
	case n.DespatchDate != "" && n.DespatchTime == "":
		return refuse("despatch_time", "is required with a despatch_date")
	}
	return nil
}

const provincePattern = `^(0[1-9]|[1-7][0-9]|8[01])`

var postalCodePattern = regexp.MustCompile(provincePattern + `[0-9]{3}$`)

func (n *despatchNote) checkDeliveryAddress() *refusal {
	field, address := "delivery_address", &n.DeliveryAddress
	if *address == (Address{}) {
		field, *address = "customer/address", n.Customer.Address
	}
	bad := cmp.Or(address.needPlace(), address.checkCountry())
	if bad == nil && !postalCodePattern.MatchString(address.PostalCode) {
		bad = refuse("postal_code", "must be 5 digits that start with a province, 01 to 81, where goods are delivered")
	}
	return bad.in(field)
}

func (n *despatchNote) checkTransport() *refusal {
	hasCarrier := n.Carrier.TaxID != ""
	switch {
	case len(n.Drivers) == 0 && !hasCarrier:
		return refuse("drivers", "must name a driver, unless there is a carrier")
	case n.Plate == "" && len(n.Drivers) > 0:
		return refuse("plate", "is required with a driver")
	}
	for i, d := range n.Drivers {
		if len(d.TaxID) != tcknLength || checkTaxID(d.TaxID) != nil {
			return refuse("tax_id", "must be a TCKN of 11 digits with valid check digits").inItem("drivers", i)
		}
	}
	for i := range n.Trailers {
		if bad := n.checkPlate("trailers/"+strconv.Itoa(i), &n.Trailers[i], "trailer_country", n.TrailerCountry); bad != nil {
			return bad
		}
	}
	if hasCarrier {
		if bad := n.Carrier.check(); bad != nil {
			return bad.in("carrier")
		}
	}
	return n.checkPlate("plate", &n.Plate, "plate_country", n.PlateCountry)
}

var (
	platePattern        = regexp.MustCompile(provincePattern + `[A-Z]{1,3}[0-9]{2,5}$`)
	foreignPlatePattern = regexp.MustCompile(`^[A-Z0-9_-]{2,50}$`)
	// No Turkish plate starts with a letter, however it is mistyped.
	plainlyForeign = regexp.MustCompile(`^[A-Z].*[0-9]`)
)

// checkPlate also rewrites a plate as GİB wants it, in capitals and without spaces.
func (n *despatchNote) checkPlate(field string, plate *string, countryField, country string) *refusal {
	*plate = strings.ToUpper(strings.ReplaceAll(*plate, " ", ""))
	guessed := country == "" && plainlyForeign.MatchString(*plate)
	foreign := guessed || cmp.Or(country, turkey) != turkey
	switch {
	case country != "" && !countries[country]:
		return refuse(countryField, "must be a country code from GİB's list, such as BG or DE")
	case *plate == "":
	case !foreign && !platePattern.MatchString(*plate):
		return refuse(field, "must be a Turkish plate such as 34 ABC 123; for a foreign one, give %s", countryField)
	case foreign && !foreignPlatePattern.MatchString(*plate):
		return refuse(field, "must have only the letters A to Z, digits and dashes")
	case foreign:
		n.foreign = append(n.foreign, *plate)
	}
	if guessed {
		n.doubts.warn(document.ForeignPlate, "%s is not a Turkish plate, and is written as a foreign one; give %s to confirm that", field, countryField)
	}
	return nil
}

func (n *despatchNote) plateScheme(scheme, plate string) string {
	if slices.Contains(n.foreign, plate) {
		return "YABANCI" + scheme
	}
	return scheme
}

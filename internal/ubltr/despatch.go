package ubltr

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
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
	Trailers        []string  `json:"trailers" rule:"personal,items=10"`
	Carrier         Party     `json:"carrier"`
	Lines           []goods   `json:"lines" rule:"items=10000"`
	Order           reference `json:"order"`
	PaperNote       reference `json:"paper_note"`
	Notes           []string  `json:"notes" rule:"personal,items=100,length=5000"`

	supplier Party
}

type driver struct {
	FirstName  string `json:"first_name" rule:"required"`
	FamilyName string `json:"family_name" rule:"required"`
	TaxID      string `json:"tax_id" rule:"required,digits=11"`
}

func parseDespatch(supplier Party, data []byte) (*Document, *refusal) {
	var payload despatchPayload
	if bad := read(data, despatchShape, &payload); bad != nil {
		return nil, bad
	}
	n := &payload.despatchNote
	if payload.XML != "" {
		return parseReady(readyDespatch, supplier.TaxID, payload.XML, reflect.ValueOf(n).Elem().IsZero())
	}
	n.supplier = supplier
	if bad := n.check(); bad != nil {
		return nil, bad
	}
	dates := slices.Concat(n.Order.dateAt("order"), n.PaperNote.dateAt("paper_note"))
	// A note precedes its goods, unless it records one that went with them on paper.
	if n.Type == shipmentType && n.DespatchDate != "" {
		dates = append(dates, dateRule{field: "despatch_date", date: n.DespatchDate, ahead: true})
	}
	return &Document{
		summary: Summary{Profile: despatchProfile, Type: n.Type, BuyerName: n.Customer.displayName()},
		sender:  supplier.TaxID, recipient: n.Customer.TaxID, alias: n.Customer.Alias, despatch: true,
		dates: dates, write: n.write,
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

var (
	postalCodePattern = regexp.MustCompile(provincePattern + `[0-9]{3}$`)
	platePattern      = regexp.MustCompile(provincePattern + `[A-Z]{1,3}[0-9]{2,5}$`)
)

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
		if bad := checkPlate(&n.Trailers[i]); bad != nil {
			return bad.inItem("trailers", i)
		}
	}
	if hasCarrier {
		if bad := n.Carrier.check(); bad != nil {
			return bad.in("carrier")
		}
	}
	return checkPlate(&n.Plate).in("plate")
}

// checkPlate also rewrites a plate as GİB wants it, in capitals and without spaces.
func checkPlate(plate *string) *refusal {
	*plate = strings.ToUpper(strings.ReplaceAll(*plate, " ", ""))
	if *plate != "" && !platePattern.MatchString(*plate) {
		return refuse("", "must be a Turkish plate such as 34 ABC 123; send a note with a foreign one as ready XML")
	}
	return nil
}

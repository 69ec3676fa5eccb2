package ubltr

import (
	"strconv"

	"github.com/gapless/gapless/internal/xmldoc"
)

// despatchLineSize is a little over the usual bytes of a line, so that the buffer seldom grows.
const despatchLineSize = 400

func (n *despatchNote) write(profile, uuid string) xmldoc.Template {
	w := newWriter("DespatchAdvice", despatchLineSize*len(n.Lines))
	w.header("TR1.2.1", profile, uuid)
	w.text("cbc:DespatchAdviceTypeCode", n.Type)
	w.notes(n.Notes)
	w.text("cbc:LineCountNumeric", strconv.Itoa(len(n.Lines)))
	w.reference("cac:OrderReference", n.Order, "")
	w.reference("cac:AdditionalDocumentReference", n.PaperNote, "MATBU")
	w.signature(&n.supplier)
	w.partyAs("cac:DespatchSupplierParty", &n.supplier)
	w.partyAs("cac:DeliveryCustomerParty", &n.Customer.Party)
	n.writeShipment(w)
	for i := range n.Lines {
		line, position := &n.Lines[i], strconv.Itoa(i+1)
		w.open("cac:DespatchLine")
		w.text("cbc:ID", position)
		w.optional("cbc:Note", line.Note)
		w.coded("cbc:DeliveredQuantity", "unitCode", line.Unit, line.Quantity.value.String())
		w.open("cac:OrderLineReference")
		w.text("cbc:LineID", position)
		w.close(1)
		w.item(line)
		w.close(1)
	}
	return w.finish()
}

func (n *despatchNote) writeShipment(w *writer) {
	w.open("cac:Shipment")
	w.text("cbc:ID", "1")
	if n.Plate != "" {
		w.open("cac:ShipmentStage", "cac:TransportMeans", "cac:RoadTransport")
		w.coded("cbc:LicensePlateID", "schemeID", n.plateScheme("PLAKA", n.Plate), n.Plate)
		w.close(2)
		for _, d := range n.Drivers {
			w.open("cac:DriverPerson")
			w.text("cbc:FirstName", d.FirstName)
			w.text("cbc:FamilyName", d.FamilyName)
			w.text("cbc:NationalityID", d.TaxID)
			w.close(1)
		}
		w.close(1)
	}

	w.open("cac:Delivery")
	w.address("cac:DeliveryAddress", &n.DeliveryAddress)
	if n.Carrier.TaxID != "" {
		w.party("cac:CarrierParty", &n.Carrier)
	}
	w.open("cac:Despatch")
	w.textOrBlank("cbc:ActualDespatchDate", string(n.DespatchDate), xmldoc.Date)
	w.textOrBlank("cbc:ActualDespatchTime", string(n.DespatchTime), xmldoc.Time)
	w.close(2)

	for _, plate := range n.Trailers {
		if plate != "" {
			w.open("cac:TransportHandlingUnit", "cac:TransportEquipment")
			w.coded("cbc:ID", "schemeID", n.plateScheme("DORSEPLAKA", plate), plate)
			w.close(2)
		}
	}
	w.close(1)
}

package document

// Line is a line of a document, with its figures as they are written there.
type Line struct {
	Name, Quantity, Unit, UnitPrice, VATPercent, VAT, Amount string
}

package integrator

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/beevik/etree"

	"github.com/gapless/gapless/internal/ubltr"
)

var (
	numberPattern = regexp.MustCompile(`^[A-Z0-9]{3}20\d{11}$`)
	uuidPattern   = regexp.MustCompile(`^[[:xdigit:]]{8}-([[:xdigit:]]{4}-){3}[[:xdigit:]]{12}$`)
)

// submission is a document with what only its admission needs.
type submission struct {
	Document
	buyer         string
	hasStylesheet bool
	// details are the ids of its additional references, by type code.
	details map[string]string
	// lacksPaymentNote marks a payment through an intermediary that does not name it.
	lacksPaymentNote bool
}

// parseUBL reads the few fields that a vendor acts on. It is no validator.
func parseUBL(content []byte) (submission, error) {
	tree := etree.NewDocument()
	if tree.ReadFromBytes(content) != nil || tree.Root() == nil {
		return submission{}, errors.New("the document is not XML")
	}
	root := tree.Root()
	s := submission{Document: Document{
		Number: textAt(root, "ID"), UUID: strings.ToLower(textAt(root, "UUID")), IssueDate: textAt(root, "IssueDate"),
		Profile: textAt(root, "ProfileID"), Kind: ubltr.EInvoice, XML: content,
	}}
	buyer := "AccountingCustomerParty"
	if root.Tag == "DespatchAdvice" {
		s.Kind, buyer = ubltr.Despatch, "DeliveryCustomerParty"
	} else if s.Profile == "EARSIVFATURA" {
		s.Kind = ubltr.EArchive
	}
	for _, id := range root.FindElements(buyer + "/Party/PartyIdentification/ID") {
		if scheme := id.SelectAttrValue("schemeID", ""); scheme == "VKN" || scheme == "TCKN" {
			s.buyer = strings.TrimSpace(id.Text())
		}
	}
	s.readExtras(root)
	_, err := time.Parse(time.DateOnly, s.IssueDate)
	switch {
	case root.Tag != "Invoice" && root.Tag != "DespatchAdvice":
		return s, errors.New("the document is neither an Invoice nor a DespatchAdvice")
	case !numberPattern.MatchString(s.Number) || !uuidPattern.MatchString(s.UUID):
		return s, errors.New("the ID or the UUID is malformed")
	case err != nil || s.Profile == "" || s.buyer == "":
		return s, errors.New("the IssueDate, the ProfileID or the buyer's tax id is missing")
	}
	return s, nil
}

func (s *submission) readExtras(root *etree.Element) {
	for _, note := range root.SelectElements("Note") {
		if fate, asked := strings.CutPrefix(strings.TrimSpace(note.Text()), "sandbox:"); asked {
			s.fate = strings.TrimSpace(fate)
		}
	}
	s.details = map[string]string{}
	for _, reference := range root.SelectElements("AdditionalDocumentReference") {
		s.hasStylesheet = s.hasStylesheet || strings.EqualFold(textAt(reference, "DocumentType"), "XSLT") || strings.EqualFold(textAt(reference, "DocumentTypeCode"), "XSLT")
		s.details[textAt(reference, "DocumentTypeCode")] = textAt(reference, "ID")
	}
	s.lacksPaymentNote = textAt(root, "PaymentMeans/PaymentMeansCode") == "1" && textAt(root, "PaymentMeans/InstructionNote") == ""
}

// signed is the document with an imitation of a signature at its end.
func signed(d Document) []byte {
	const signature = `<ds:Signature xmlns:ds="http://www.w3.org/2000/09/xmldsig#"><ds:SignatureValue>c2ltdWxhdGVk</ds:SignatureValue></ds:Signature>`
	end := max(0, bytes.LastIndex(d.XML, []byte("</")))
	return slices.Concat(d.XML[:end], []byte(signature), d.XML[end:])
}

func textAt(parent *etree.Element, path string) string {
	if found := parent.FindElement(path); found != nil {
		return strings.TrimSpace(found.Text())
	}
	return ""
}

func unzip(content []byte) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil || len(archive.File) != 1 || archive.File[0].UncompressedSize64 > maxBodyBytes {
		return nil, errors.New("a zip of one file of at most 32 MiB is expected")
	}
	file, err := archive.File[0].Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file) // it fails beyond the declared size
}

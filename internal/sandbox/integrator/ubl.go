package integrator

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"regexp"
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
	for _, part := range root.FindElements("AdditionalDocumentReference/*") {
		s.hasStylesheet = s.hasStylesheet || strings.EqualFold(part.Text(), "XSLT")
		if s.Kind == ubltr.EArchive && part.Text() == "INTERNET" {
			s.Kind = ubltr.Internet
		}
	}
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

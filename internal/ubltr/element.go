package ubltr

import (
	"encoding/xml"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/gapless/gapless/internal/xmldoc"
)

// element is a part of a UBL document. The zero value is a missing one, which has nothing inside.
type element struct{ *xmldoc.Element }

// all returns the elements at a path such as "cac:Party/cbc:Name", whichever prefixes the source itself uses.
func (e element) all(path string) (found []element) {
	if e.Element == nil {
		return nil
	}
	step, rest, more := strings.Cut(path, "/")
	prefix, local, _ := strings.Cut(step, ":")
	name := xml.Name{Space: cbcNamespace, Local: local}
	if prefix == "cac" {
		name.Space = cacNamespace
	}
	for _, child := range e.Children {
		if child.Name == name && more {
			found = append(found, element{child}.all(rest)...)
		} else if child.Name == name {
			found = append(found, element{child})
		}
	}
	return found
}

func (e element) first(path string) element {
	if found := e.all(path); len(found) > 0 {
		return found[0]
	}
	return element{}
}

// text is that of the first element at the path.
func (e element) text(path string) string {
	if found := e.first(path); found.Element != nil {
		return found.Text()
	}
	return ""
}

// texts are those of the elements at the path, without the empty ones.
func (e element) texts(path string) (texts []string) {
	for _, found := range e.all(path) {
		if text := found.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// amount is 0 if there is none at the path, and not readable if it is no decimal within our limits.
func (e element) amount(path string) (value decimal.Decimal, readable bool) {
	text, negative := strings.CutPrefix(e.text(path), "-")
	if text == "" {
		return zero, true
	}
	var f figure
	if f.parse(text) != nil {
		return zero, false
	}
	if negative {
		return f.value.Neg(), true
	}
	return f.value, true
}

// partyName is that of a cac:Party.
func (e element) partyName() string {
	for _, path := range []string{"cac:PartyName/cbc:Name", "cac:PartyLegalEntity/cbc:RegistrationName"} {
		if name := e.text(path); name != "" {
			return name
		}
	}
	return strings.TrimSuffix(e.first("cac:Person").personName(), " "+noFamilyName)
}

func (e element) personName() string {
	return joinWords(" ", e.text("cbc:FirstName"), e.text("cbc:MiddleName"), e.text("cbc:FamilyName"))
}

// taxIDs are the VKNs and TCKNs of a cac:Party.
func (e element) taxIDs() (ids []element) {
	for _, id := range e.all("cac:PartyIdentification/cbc:ID") {
		if scheme := id.Attr("schemeID"); scheme == "VKN" || scheme == "TCKN" {
			ids = append(ids, id)
		}
	}
	return ids
}

func (e element) taxID() string {
	if ids := e.taxIDs(); len(ids) > 0 {
		return ids[0].Text()
	}
	return ""
}

// joinWords leaves out the empty ones.
func joinWords(separator string, words ...string) string {
	var given []string
	for _, word := range words {
		if word != "" {
			given = append(given, word)
		}
	}
	return strings.Join(given, separator)
}

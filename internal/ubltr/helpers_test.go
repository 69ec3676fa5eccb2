package ubltr_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/gapless/gapless/internal/fault"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

const (
	ettn      = "0b9f3c1e-7a52-4d08-9c41-5e6f7a8b9c0d"
	number    = "ABC2026000000001"
	issueDate = "2026-06-15"
	issueTime = "14:30:05"
)

const (
	sale = `{"profile": "TEMELFATURA",
		"customer": {"tax_id": "4540536920", "name": "Alıcı Ltd.", "address": {"district": "Çankaya", "city": "Ankara"}},
		"lines": [{"name": "Danışmanlık", "quantity": "2", "unit_price": "100.00", "vat_percent": "20"}]}`
	shipment = `{"customer": {"tax_id": "4540536920", "name": "Alıcı Ltd.", "address": {"district": "Sincan", "city": "Ankara", "postal_code": "06930"}},
		"plate": "34ABC123", "drivers": [{"first_name": "Mehmet", "family_name": "Öztürk", "tax_id": "10000000146"}],
		"lines": [{"name": "Çimento", "quantity": "5"}]}`

	online    = `internet_sale={"website": "https://shop.example.com/a?b=c&d", "payment_method": "card", "carrier": {"tax_id": "9876543217", "name": "Kargo"}}`
	returning = `returns=[{"number": "XYZ2026000000412", "date": "2026-03-02"}]`
	anonymous = `customer={"tax_id": "11111111111"}`
	foreigner = `customer={"tax_id": "2222222222", "name": "Käufer GmbH", "address": {"district": "Mitte", "city": "Berlin", "country": "DE"}}`
	person    = `customer={"tax_id": "17291716060", "first_name": "Ayşe", "family_name": "Yılmaz", "address": {"district": "Konak", "city": "İzmir"}}`
	auto      = `profile=null`
	archive   = `profile="EARSIVFATURA"`
	noVAT     = `lines/0/vat_percent=0`
	withheld  = `lines/0/withholding={"code": "602", "percent": "90.00"}`
)

var (
	invoices   = settingsFor("invoice")
	despatches = settingsFor("despatch")

	registered   = &ubltr.Registration{Aliases: []string{"urn:mail:first@example.com", "urn:mail:second@example.com"}}
	unregistered = &ubltr.Registration{}
)

func settingsFor(document string) *ubltr.Settings {
	return &ubltr.Settings{Document: document, Supplier: ubltr.Party{
		TaxID: "1234567890", Name: "Örnek A.Ş.", TaxOffice: "Kadıköy",
		Address: ubltr.Address{Street: "Moda Caddesi", District: "Kadıköy", City: "İstanbul", Country: "TR"},
	}}
}

// with edits a payload. Each edit is path=JSON, and the JSON goes in as it is written.
func with(payload string, edits ...string) string {
	for _, edit := range edits {
		path, value, _ := strings.Cut(edit, "=")
		payload = string(set(json.RawMessage(payload), strings.Split(path, "/"), json.RawMessage(value)))
	}
	return payload
}

func set(parent json.RawMessage, path []string, value json.RawMessage) json.RawMessage {
	if len(path) == 0 {
		return value
	}
	// A parent that is missing or of another type starts afresh.
	if i, err := strconv.Atoi(path[0]); err == nil {
		var items []json.RawMessage
		_ = json.Unmarshal(parent, &items)
		if i == len(items) {
			items = append(items, nil)
		}
		items[i] = set(items[i], path[1:], value)
		return encode(items)
	}
	members := map[string]json.RawMessage{}
	_ = json.Unmarshal(parent, &members)
	members[path[0]] = set(members[path[0]], path[1:], value)
	return encode(members)
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func ready(xml string) string { return string(encode(map[string]string{"xml": xml})) }

func parse(t *testing.T, s *ubltr.Settings, payload string) *ubltr.Document {
	t.Helper()
	return Must(ubltr.Parse(s, []byte(payload)))(t)
}

func freeze(t *testing.T, s *ubltr.Settings, payload string) *ubltr.Frozen {
	t.Helper()
	return Must(parse(t, s, payload).Freeze(ettn, nil))(t)
}

func fill(f *ubltr.Frozen) string { return string(f.Fill(number, issueDate, issueTime)) }

func tree(t *testing.T, xml string) *etree.Element {
	t.Helper()
	document := etree.NewDocument()
	Check(t, document.ReadFromString(xml))
	return document.Root()
}

// at joins the texts of the elements at a path without prefixes.
func at(e *etree.Element, path string) string {
	var texts []string
	for _, found := range e.FindElements(path) {
		texts = append(texts, found.Text())
	}
	return strings.Join(texts, "|")
}

// refused also checks that the message has none of the personal values that these tests use.
func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != fault.Invalid || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want an invalid that starts with %q", err, want)
		return
	}
	for _, personal := range []string{"453692", "53692", "1729171", "1000000014", "Alıcı", "Ayşe", "Mehmet", "Çankaya", "urn:mail", "SECRET"} {
		if strings.Contains(err.Error(), personal) {
			t.Errorf("%q quotes a personal value", err)
		}
	}
}

func example(t *testing.T, name string) string {
	t.Helper()
	return string(bytes.TrimSpace(Must(os.ReadFile(filepath.Join("../../examples/ubl-tr", name)))(t)))
}

package ubltr_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

var schemaSettings = map[string]*ubltr.Settings{"efatura": invoices, "earsiv": invoices, "irsaliye": despatches}

type schemaNode struct {
	Description, Format string
	Type                json.RawMessage
	MaxLength, MaxItems int
	Required            []string
	Properties          map[string]*schemaNode
	Items               *schemaNode
	Closed              *bool `json:"additionalProperties"`
	Sensitive           bool  `json:"x-gdpr-sensitive"`
}

func (n *schemaNode) walk(at string, required bool, visit func(string, *schemaNode, bool)) {
	visit(at, n, required)
	if n.Items != nil {
		n.Items.walk(path.Join(at, "*"), false, visit)
	}
	for name, property := range n.Properties {
		property.walk(path.Join(at, name), slices.Contains(n.Required, name), visit)
	}
}

func (n *schemaNode) allows(name string) bool { return strings.Contains(string(n.Type), name) }

func (n *schemaNode) form() string {
	switch {
	case n.allows("object") && n.Closed != nil && !*n.Closed:
		return "object"
	case n.allows("array"):
		return "list"
	case n.allows("boolean"):
		return "bool"
	case n.allows("number"):
		return "decimal"
	case n.Format == "date":
		return "date"
	case n.MaxLength > 0:
		return "text"
	}
	return "time"
}

func TestSchemasDescribeWhatTheParserReads(t *testing.T) {
	manual := string(Must(os.ReadFile("../../docs/ubl-tr.md"))(t))
	sensitive := map[string]bool{}
	for name, settings := range schemaSettings {
		source, _ := ubltr.Schema(name)
		var root schemaNode
		Check(t, json.Unmarshal(source, &root))
		fields := ubltr.Fields(settings)
		root.walk("", false, func(at string, n *schemaNode, required bool) {
			described := ubltr.Field{Form: n.form(), Required: required, Number: n.allows("integer"), Length: n.MaxLength, Items: n.MaxItems}
			Equal(t, name+" "+at, described, fields[at])
			Equal(t, name+" "+at+" has a description", n.Description != "", true)
			delete(fields, at)
			if n.Sensitive {
				sensitive[at] = true
			}
			if field := path.Base(at); field != "." && field != "*" && !strings.Contains(manual, "`"+field+"`") {
				t.Errorf("the manual lacks %s", at)
			}
		})
		Equal(t, name+" lacks", fields, nil)
	}
	var personal []string
	for _, field := range ubltr.PersonalFields() {
		personal = append(personal, strings.Join(field, "/"))
	}
	Equal(t, "personal fields", slices.Sorted(slices.Values(personal)), slices.Sorted(maps.Keys(sensitive)))
	_, found := ubltr.Schema("../schemas/efatura")
	Equal(t, "another schema is found", found, false)
}

func TestSchemasAcceptSoundPayloads(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name := range schemaSettings {
		source, _ := ubltr.Schema(name)
		Check(t, compiler.AddResource("test:///"+name, Must(jsonschema.UnmarshalJSON(bytes.NewReader(source)))(t)))
	}
	validate := func(kind ubltr.Kind, payload string) error {
		schema := Must(compiler.Compile("test:///" + strings.NewReplacer("_internet", "", "ihracat", "efatura").Replace(string(kind))))(t)
		return schema.Validate(Must(jsonschema.UnmarshalJSON(strings.NewReader(payload)))(t))
	}
	for _, sample := range slices.Concat(varied(t), generated(100), []sample{{settings: invoices, payload: ready(handMade)}}) {
		for _, kind := range parse(t, sample.settings, sample.payload).Kinds() {
			Check(t, validate(kind, sample.payload))
		}
	}
	for _, wrong := range []string{`{}`, with(sale, archive), with(sale, `lines/0/vat=1`), with(sale, `lines/0/quantity="1,5"`)} {
		Equal(t, "the schema refuses "+wrong, validate(ubltr.EInvoice, wrong) != nil, true)
	}
}

func TestColumnKinds(t *testing.T) {
	kinds, despatchKinds := ubltr.ColumnKinds(invoices), ubltr.ColumnKinds(despatches)
	for column, want := range map[string]string{
		"customer.tax_id": "text", "notes": "text", "lines.unit_price": "decimal", "lines.withholding.percent": "decimal",
		"returns.date": "date", "prices_include_vat": "bool", "lines": "", "despatch_time": "",
	} {
		Equal(t, column, kinds[column], want)
	}
	Equal(t, "despatch_time", despatchKinds["despatch_time"], "time")
}

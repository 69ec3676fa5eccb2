package ubltr

import (
	"embed"
	"slices"
	"strings"
)

//go:embed schemas/*.json
var schemas embed.FS

// Schema returns the JSON Schema of the payloads of "efatura", "earsiv" or "irsaliye". It is for producers: Parse
// checks more than a schema can say, and also takes a blank string or [] for an absent field.
func Schema(name string) ([]byte, bool) {
	if name == string(EArchive) {
		schema, found := Schema(string(EInvoice))
		return []byte(forEArchive.Replace(string(schema))), found
	}
	schema, err := schemas.ReadFile("schemas/" + name + ".json")
	return schema, err == nil
}

// forEArchive has all that the two kinds of invoice differ in.
var forEArchive = strings.NewReplacer(
	"e-Fatura payload", "e-Arşiv payload", "payload of an e-Fatura", "payload of an e-Arşiv",
	`"TEMELFATURA", "TICARIFATURA", "IHRACAT", "KAMU"`, `"EARSIVFATURA"`)

// PersonalFields lists the paths of the personal fields in payloads of every kind, with "*" for any array index.
// A path may lead to an object or an array, and none lies inside another.
func PersonalFields() [][]string {
	var paths [][]string
	for _, payload := range []*shape{invoiceShape, despatchShape} {
		payload.walk(nil, func(path []string, s *shape) {
			if s.personal {
				paths = append(paths, path)
			}
		})
	}
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// ColumnKinds says what each field of the series' payloads holds: "text", "decimal", "date", "time" or "bool".
// The keys are dotted paths without indexes, such as "lines.unit_price".
func ColumnKinds(s *Settings) map[string]string {
	kinds := map[string]string{}
	payloadShape(s).walk(nil, func(path []string, s *shape) {
		if s.form != objectForm && s.form != listForm {
			kinds[strings.ReplaceAll(strings.Join(path, "."), "."+anyIndex, "")] = string(s.form)
		}
	})
	return kinds
}

func payloadShape(s *Settings) *shape {
	if s.Document == DespatchDocument {
		return despatchShape
	}
	return invoiceShape
}

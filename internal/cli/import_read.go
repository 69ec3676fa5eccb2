package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/sheet"
	"github.com/gapless/gapless/internal/strictjson"
)

// former is a document of a former system's export, and what importing it came to.
type former struct {
	fileLine
	document client.FormerDocument
	// slot is zero if the series cannot print the number.
	slot series.Slot
}

// nameColumns takes the values of --column.
func (o *fileOptions) nameColumns(pairs []string) error {
	o.Columns = map[string]string{}
	for _, pair := range pairs {
		field, name, _ := strings.Cut(pair, "=")
		field, name = strings.ToLower(strings.TrimSpace(field)), strings.TrimSpace(name)
		switch {
		case name == "" || field != "key" && !slices.Contains(sheet.FormerFields(), field):
			return wrongCallf("--column is %q; write FIELD=NAME, where FIELD is key, number, issue_date or uuid", pair)
		case o.Columns[field] != "":
			return wrongCallf("--column names %s twice", field)
		}
		o.Columns[field] = name
	}
	o.Key = cmp.Or(o.Columns["key"], o.Key)
	return nil
}

// readFormers holds the whole file, since it has to be sorted.
func readFormers(file *inputFile, options sheet.Options) ([]*former, error) {
	if file.table == nil {
		return slices.Collect(mapped(readJSON(file.text), func(value jsonValue) *former { return jsonFormer(value, options) })), nil
	}
	rows, err := file.table.Formers()
	if err := file.conclude(err); err != nil {
		return nil, err
	}
	return slices.Collect(mapped(rows, sheetFormer)), file.err()
}

func sheetFormer(row sheet.Former) *former {
	// The texts are copied, or they would hold on to their whole row.
	d := client.FormerDocument{Key: strings.Clone(row.Key), Number: strings.Clone(row.Number), UUID: strings.Clone(row.UUID), IssueDate: row.IssueDate}
	f := &former{fileLine: fileLine{Line: row.Row, Key: d.Key}, document: d}
	if row.Refusal != nil {
		f.refuse(row.Refusal)
	}
	return f
}

func jsonFormer(value jsonValue, options sheet.Options) *former {
	f := &former{fileLine: fileLine{Line: value.line}}
	var members map[string]jsontext.Value
	err := value.err
	if err == nil {
		err = strictjson.Decode(value.text, &members)
	}
	text := func(name string) (text string) {
		// Ids and numbers may be JSON numbers, which are taken as written.
		if member := members[name]; member.Kind() == '0' {
			return string(member)
		} else if member != nil && compatjson.Unmarshal(member, &text) != nil {
			err = cmp.Or[error](err, fault.New(fault.Invalid, "%s must be a string", name))
		}
		return text
	}
	f.document = client.FormerDocument{
		Key: text(options.Key), Number: text(options.ColumnOf("number")), UUID: text(options.ColumnOf("uuid")), IssueDate: text(options.ColumnOf("issue_date")),
	}
	if f.Key = f.document.Key; err != nil {
		f.refuse(err)
	}
	return f
}

// numberRules compiles what of a series' settings decides how its numbers are written.
func numberRules(s *client.Series) (*series.Rules, error) {
	prefixes := s.Prefixes
	if s.UBLTR != nil {
		prefixes = slices.Concat(prefixes, s.UBLTR.EArchivePrefixes, s.UBLTR.InternetPrefixes)
	}
	return series.Compile(s.Name, series.Settings{Format: s.Format, Prefixes: prefixes, Reset: s.Reset, Timezone: s.Timezone, YearStarts: s.YearStarts}, nil)
}

// inOrderOfNumber returns those that could be read. Of two with one number, the file's first stays first.
func inOrderOfNumber(formers []*former, rules *series.Rules) (sorted []*former) {
	for _, f := range formers {
		if f.Error != nil {
			continue
		}
		if series.ValidDate(f.document.IssueDate) {
			f.slot, _ = rules.Parse(f.document.Number, f.document.IssueDate)
		}
		sorted = append(sorted, f)
	}
	slices.SortStableFunc(sorted, func(a, b *former) int { return series.CompareSlots(a.slot, b.slot) })
	return sorted
}

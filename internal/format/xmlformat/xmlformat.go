// Package xmlformat is the format whose payloads are any XML document; see docs/xml.md.
package xmlformat

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/personal"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/xmldoc"
)

// Settings say where in a document the number, the date and the UUID go.
type Settings struct {
	Number    string `json:"number" yaml:"number"`
	IssueDate string `json:"issue_date" yaml:"issue_date"`
	UUID      string `json:"uuid" yaml:"uuid"`
}

type place struct {
	setting, path string
	filler        xmldoc.Filler
}

// Format is that of one series.
type Format struct{ places []place }

var _ format.File = Format{}

// New checks the settings.
func New(s *Settings) (Format, error) {
	if s == nil || s.Number == "" || s.IssueDate == "" {
		return Format{}, errors.New("encoding is xml, so xml.number and xml.issue_date are required")
	}
	places := []place{{"xml.number", s.Number, xmldoc.Number}, {"xml.issue_date", s.IssueDate, xmldoc.Date}}
	if s.UUID != "" {
		places = append(places, place{setting: uuidSetting, path: s.UUID})
	}
	for i, p := range places {
		if !xmldoc.ValidPath(p.path) {
			return Format{}, fmt.Errorf("%s is %q; use a path from the root, without namespace prefixes, such as /Invoice/ID or /Invoice/@number", p.setting, p.path)
		}
		if slices.ContainsFunc(places[:i], func(other place) bool { return other.path == p.path }) {
			return Format{}, fmt.Errorf("%s is the path of another setting too", p.setting)
		}
	}
	return Format{places}, nil
}

const (
	uuidSetting   = "xml.uuid"
	storedVersion = 1
)

var wholeDocument = personal.FromPaths([][]string{{"xml"}})

// Constraints implements format.Format.
func (Format) Constraints() series.Constraints { return series.Constraints{Personal: wholeDocument} }

// CheckNumbering implements format.Format.
func (Format) CheckNumbering(*series.Rules) error { return nil }

// CheckNumber implements format.File.
func (Format) CheckNumber(number, _ string) error {
	if document.CheckKey(number) != nil {
		return fault.New(fault.Invalid, "number is required, and must be short and without control characters")
	}
	return nil
}

// RuleParameters implements format.File.
func (Format) RuleParameters([]byte) map[string]string { return nil }

// Stamp implements format.File.
func (Format) Stamp(frozen []byte, number, date, _ string) ([]byte, target.Route, error) {
	stored, err := xmldoc.Open(frozen)
	if err != nil || stored.Version != storedVersion {
		return nil, target.Route{}, cmp.Or(err, xmldoc.ErrVersion)
	}
	template, err := stored.Template()
	return template.Fill(number, date, ""), target.Route{}, err
}

func read(given []byte) (*xmldoc.Document, error) {
	var wrapper struct {
		XML string `json:"xml"`
	}
	if json.Unmarshal(given, &wrapper, json.RejectUnknownMembers(true)) != nil || wrapper.XML == "" {
		return nil, fault.New(fault.Invalid, `payload must be {"xml": "the document"}, with no other member, since the series' encoding is xml`)
	}
	source, err := xmldoc.Read(wrapper.XML)
	if err != nil {
		return nil, fault.New(fault.Invalid, "payload/xml %v", err)
	}
	return source, nil
}

// Searchable implements format.Format.
func (Format) Searchable(given []byte) func(string) []string {
	source, err := read(given)
	if err != nil {
		return nil
	}
	return source.Texts
}

var compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)$`)

// Parse implements format.Format.
func (f Format) Parse(given []byte) (format.Payload, error) {
	source, err := read(given)
	if err != nil {
		return nil, err
	}
	parsed := &payload{source: source}
	for _, p := range f.places {
		found := source.Find(p.path)
		switch {
		case len(found) != 1:
			return nil, fault.New(fault.Invalid, "payload/xml has %d matches for %s, the series' %s; it must have exactly one, which may be empty", len(found), p.path, p.setting)
		case found[0].HasElements():
			return nil, fault.New(fault.Invalid, "payload/xml has elements inside %s, the series' %s", p.path, p.setting)
		case p.setting == uuidSetting:
			parsed.uuid = &found[0]
			continue
		case p.filler == xmldoc.Date:
			parsed.date = found[0].Text()
			// This is how UN/CEFACT's documents, such as CII, name YYYYMMDD.
			if found[0].Element.Attr("format") == "102" || compactDate.MatchString(parsed.date) {
				p.filler, parsed.date = xmldoc.CompactDate, compactDate.ReplaceAllString(parsed.date, "$1-$2-$3")
			}
		}
		parsed.stamps = append(parsed.stamps, xmldoc.Stamp{Node: found[0], Filler: p.filler})
	}
	return parsed, nil
}

type payload struct {
	source *xmldoc.Document
	stamps []xmldoc.Stamp
	uuid   *xmldoc.Node
	date   string
}

func (*payload) Kinds() []series.Kind                { return []series.Kind{""} }
func (*payload) CheckDate(string) error              { return nil }
func (p *payload) OwnDate() (string, bool)           { return p.date, true }
func (*payload) Warnings(string) []document.Warning  { return nil }
func (*payload) Recipient() (format.Recipient, bool) { return format.Recipient{}, false }
func (*payload) Summary() *document.Summary          { return new(document.Summary) }

func (p *payload) Prepare(uuid string, _ *target.Registration) (series.Kind, document.Form, error) {
	stamps := slices.Clip(p.stamps)
	if p.uuid != nil {
		stamps = append(stamps, xmldoc.Stamp{Node: *p.uuid, UUID: uuid})
	}
	template := p.source.Template(stamps...)
	frozen, err := template.Marshal(storedVersion)
	return "", document.Form{Summary: p.Summary(), Frozen: frozen}, err
}

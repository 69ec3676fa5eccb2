// Package formats is the table of payload formats. Only those who put a process together import it.
package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/format/jsonformat"
	"github.com/gapless/gapless/internal/format/ubltrformat"
	"github.com/gapless/gapless/internal/format/xmlformat"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/ubltr"
)

// Settings are a series' own, and those of its format.
type Settings struct {
	series.Settings `yaml:",inline"`
	UBLTR           *ubltr.Settings     `json:"ubl_tr,omitempty" yaml:"ubl_tr"`
	XML             *xmlformat.Settings `json:"xml,omitempty" yaml:"xml"`
}

type entry struct {
	encoding string
	// key is where the format's settings stand, and given reports whether there are any.
	key   string
	given func(*Settings) bool
	// open may fill in defaults.
	open func(*Settings) (format.Format, error)
}

var table = []entry{
	{series.DefaultEncoding, "", func(*Settings) bool { return false }, func(*Settings) (format.Format, error) { return jsonformat.Format{}, nil }},
	{"ubl-tr", "ubl_tr", func(s *Settings) bool { return s.UBLTR != nil }, func(s *Settings) (format.Format, error) { return ubltrformat.New(s.UBLTR) }},
	{"xml", "xml", func(s *Settings) bool { return s.XML != nil }, func(s *Settings) (format.Format, error) { return xmlformat.New(s.XML) }},
}

// Compile checks a series' settings, and completes them with defaults.
func Compile(name string, settings Settings) (*series.Rules, error) {
	payloads, err := settings.open()
	if err != nil {
		return nil, fault.New(fault.Invalid, "series %s: %v", name, err)
	}
	if _, isFile := payloads.(format.File); settings.RuleSet != "" && !isFile {
		return nil, fault.New(fault.Invalid, "series %s: rules are for XML, so encoding must be xml or ubl-tr; for JSON, use schema", name)
	}
	rules, err := series.Compile(name, settings.Settings, payloads)
	if err != nil {
		return nil, err
	}
	settings.Settings = rules.Settings
	rules.JSON, err = compatjson.Marshal(settings)
	return rules, err
}

// CompileJSON is Compile for settings as they are stored.
func CompileJSON(name string, encoded []byte) (*series.Rules, error) {
	var settings Settings
	if err := compatjson.Unmarshal(encoded, &settings); err != nil {
		return nil, err
	}
	return Compile(name, settings)
}

func (s *Settings) open() (format.Format, error) {
	encoding := cmp.Or(s.Encoding, series.DefaultEncoding)
	chosen := slices.IndexFunc(table, func(e entry) bool { return e.encoding == encoding })
	var known []string
	for i, e := range table {
		if chosen >= 0 && i != chosen && e.given(s) {
			return nil, fmt.Errorf("%s is set, so encoding must be %s", e.key, e.encoding)
		}
		known = append(known, e.encoding)
	}
	if chosen < 0 {
		return nil, fmt.Errorf("encoding is %q; use %s", encoding, strings.Join(known, " or "))
	}
	return table[chosen].open(s)
}

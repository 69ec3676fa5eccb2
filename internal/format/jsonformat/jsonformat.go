// Package jsonformat is the format whose payloads are sent as they were given.
package jsonformat

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Format has no settings. The series' schema does all the checking.
type Format struct{}

// Constraints implements format.Format.
func (Format) Constraints() series.Constraints { return series.Constraints{} }

// CheckNumbering implements format.Format.
func (Format) CheckNumbering(*series.Rules) error { return nil }

// Searchable implements format.Format.
func (Format) Searchable([]byte) func(string) []string { return nil }

// Sample implements format.Sampler.
func (Format) Sample(*series.Rules) []byte { return []byte(`{"note":"a test document"}`) }

// Parse implements format.Format.
func (Format) Parse([]byte) (format.Payload, error) { return payload{}, nil }

type payload struct{}

func (payload) Kinds() []series.Kind                { return []series.Kind{""} }
func (payload) CheckDate(string) error              { return nil }
func (payload) Recipient() (format.Recipient, bool) { return format.Recipient{}, false }
func (payload) OwnDate() (string, bool)             { return "", false }
func (payload) Warnings(string) []document.Warning  { return nil }
func (payload) Summary() *document.Summary          { return nil }

func (payload) Prepare(string, *target.Registration) (series.Kind, document.Form, error) {
	return "", document.Form{}, nil
}

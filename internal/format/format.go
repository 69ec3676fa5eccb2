// Package format says what the core needs from a payload's format. Each format is a folder here, and a line in formats.
//
// A payload passes three stages, so that whatever can refuse it comes before it takes a number: Parse checks it,
// Prepare settles its kind and content, and Stamp puts in the number and the date.
package format

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Format is one series' format, with its settings.
type Format interface {
	series.PayloadFormat
	// Parse makes every check that needs neither the issue date nor the target.
	Parse(payload []byte) (Payload, error)
}

// File is a Format whose documents are sent as files, made from the payload.
type File interface {
	Format
	// Stamp completes a form's frozen content.
	Stamp(frozen []byte, number, date, timeOfDay string) ([]byte, target.Route, error)
	// CheckNumber refuses a number that a document of that date cannot have.
	CheckNumber(number, date string) error
	// RuleParameters are what the authority's Schematron must be told of a finished file.
	RuleParameters(file []byte) map[string]string
}

// Directory is a Format whose documents depend on the authority's list of recipients.
type Directory interface {
	// Seller is the series' own entry in the list.
	Seller() Recipient
	// Recipient refuses what cannot be a tax id, and reports whether the list can have it.
	Recipient(taxID string) (recipient Recipient, listable bool, err error)
	// KindFor is what an ordinary document to a recipient becomes.
	KindFor(registered bool) series.Kind
}

// Printer is a File that a person can read.
type Printer interface {
	// Print returns a page of HTML, which says so if the document is not issued.
	Print(file []byte, status document.Status) ([]byte, error)
}

// Sampler is a Format that has a payload to try a target with.
type Sampler interface {
	// Sample is nil if there is none for the series.
	Sample(rules *series.Rules) []byte
}

// Payload is one that has passed Parse.
type Payload interface {
	// Kinds lists what the document can become: several, if the recipient's registration decides.
	Kinds() []series.Kind
	// CheckDate compares the dates in the payload with the issue date.
	CheckDate(issueDate string) error
	// OwnDate is the issue date that the payload came with, if any, and whether the document is to keep it.
	OwnDate() (date string, keep bool)
	// Warnings are about a document of that date.
	Warnings(issueDate string) []document.Warning
	// Recipient says whom to look up before Prepare, if anyone.
	Recipient() (Recipient, bool)
	// Summary is what is known before Prepare. It may be nil.
	Summary() *document.Summary
	// Prepare settles the kind and the content. registration is nil if the recipient was not looked up.
	Prepare(uuid string, registration *target.Registration) (series.Kind, document.Form, error)
}

// Recipient is a tax id in the authority's list of those who take a kind of document.
type Recipient struct {
	TaxID string
	Kind  series.Kind
}

// Of returns the format of rules that package formats has compiled.
func Of(rules *series.Rules) Format {
	return rules.PayloadFormat.(Format) //nolint:forcetypeassert // the table holds nothing else
}

// FileOf returns the series' format, if its documents are files.
func FileOf(rules *series.Rules) (File, bool) {
	file, ok := rules.PayloadFormat.(File)
	return file, ok
}

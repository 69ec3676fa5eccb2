package series

import (
	"cmp"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/personal"
)

// DefaultEncoding is that of a series whose settings name none.
const DefaultEncoding = "json"

// Kind is a kind of document that has prefixes of its own. It is empty in a format that has no kinds.
type Kind string

// Undecided is the kind of a document whose recipient has not been checked yet.
const Undecided Kind = "?"

// Constraints are what a payload format demands of its series. The zero value demands nothing.
type Constraints struct {
	Kinds []KindPrefixes
	// Personal marks the fields that are personal in every payload.
	Personal *personal.Marks
	// ShowsTime means that a document shows the time of day at which it was numbered.
	ShowsTime bool
	// Seller is the setting that says in whose name documents are issued. It cannot change once there are numbers.
	Seller Setting
	// Content is the setting that prepared documents depend on. Neither it nor the target can change while there are any.
	Content Setting
}

// KindPrefixes says which prefixes a kind takes.
type KindPrefixes struct {
	Kind Kind
	// Setting names the list in Prefixes. If it is empty, the kind takes the series' own prefixes.
	Setting  string
	Prefixes []string
}

// Setting is one of a format's own, by its full name.
type Setting struct{ Name, Value string }

// PayloadFormat is the part of a format that numbering needs; package format has the rest.
type PayloadFormat interface {
	Constraints() Constraints
	// CheckNumbering refuses rules that print numbers which the format's documents cannot have.
	CheckNumbering(*Rules) error
	// Searchable gives what a payload that wraps a file has at a field. It is nil for any other payload.
	Searchable(payload []byte) func(field string) []string
}

// Kinds lists those that the series has prefixes for.
func (r *Rules) Kinds() (kinds []Kind) {
	for _, entry := range r.constraints.Kinds {
		if len(r.PrefixesOf(entry.Kind)) > 0 {
			kinds = append(kinds, entry.Kind)
		}
	}
	return kinds
}

// PrefixesOf lists the prefixes for a kind of document, in order of preference.
func (r *Rules) PrefixesOf(kind Kind) []string {
	if entry, separate := r.separatePrefixes(kind); separate {
		return entry.Prefixes
	}
	if kind == Undecided || len(r.namedPrefixes) == 0 {
		return r.AllPrefixes()
	}
	return r.Prefixes
}

func (r *Rules) separatePrefixes(kind Kind) (KindPrefixes, bool) {
	for _, entry := range r.constraints.Kinds {
		if entry.Kind == kind && entry.Setting != "" {
			return entry, true
		}
	}
	return KindPrefixes{}, false
}

// settingOf names the setting that lists a kind's prefixes.
func (r *Rules) settingOf(kind Kind) string {
	entry, _ := r.separatePrefixes(kind)
	return cmp.Or(entry.Setting, "prefixes")
}

// KindOf is the kind that a prefix is for, or empty.
func (r *Rules) KindOf(prefix string) Kind {
	for _, entry := range r.constraints.Kinds {
		if slices.Contains(r.PrefixesOf(entry.Kind), prefix) {
			return entry.Kind
		}
	}
	return ""
}

// KindsOf lists the kinds that a document with a number may be of. The number may be empty.
func (r *Rules) KindsOf(number string) []Kind {
	match := r.pattern().FindStringSubmatch(number)
	group := r.pattern().SubexpIndex(string(prefixField))
	if match != nil && group >= 0 && r.KindOf(match[group]) != "" {
		return []Kind{r.KindOf(match[group])}
	}
	return r.Kinds()
}

// IssueTime is the time of day that a document numbered now shows, and empty if its format shows none.
func (r *Rules) IssueTime(now time.Time) string {
	if !r.constraints.ShowsTime {
		return ""
	}
	return now.In(r.location).Format(time.TimeOnly)
}

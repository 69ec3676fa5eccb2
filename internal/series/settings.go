// Package series holds the pure rules of numbering: formats, calendars, and which number a document may take.
package series

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a period must not depend on which zone files the host has
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/personal"
)

// LocalTarget is the target that makes no call.
const LocalTarget = "local"

// When a series starts again at 1.
const (
	Never   = "never"
	Yearly  = "yearly"
	Monthly = "monthly"
	Weekly  = "weekly"
	Daily   = "daily"
)

// What becomes of a rejected document's number.
const (
	Hold  = "hold"
	Reuse = "reuse"
)

const (
	maxPrefixes     = 100
	maxTextBytes    = 100
	maxBackdateDays = 3660
)

// Settings describe a series, as a user gives them. Package formats adds those of each payload format.
type Settings struct {
	Target           string         `json:"target" yaml:"target"`
	Issuer           string         `json:"issuer" yaml:"issuer"`
	Format           string         `json:"format" yaml:"format"`
	Prefixes         []string       `json:"prefixes" yaml:"prefixes"`
	Reset            string         `json:"reset" yaml:"reset"`
	Timezone         string         `json:"timezone" yaml:"timezone"`
	YearStarts       string         `json:"year_starts" yaml:"year_starts"`
	ContinueFrom     []Start        `json:"continue_from" yaml:"continue_from"`
	Max              int64          `json:"max" yaml:"max"`
	BackdateDays     int            `json:"backdate_days" yaml:"backdate_days"`
	Ordered          bool           `json:"ordered" yaml:"ordered"`
	OnReject         string         `json:"on_reject" yaml:"on_reject"`
	Schema           jsontext.Value `json:"schema,omitempty" yaml:"-"`
	Searchable       []string       `json:"searchable" yaml:"searchable"`
	RetainPayloads   int            `json:"retain_payloads" yaml:"retain_payloads"`
	Encoding         string         `json:"encoding" yaml:"encoding"`
	MaxQueued        int            `json:"max_queued,omitempty" yaml:"max_queued"`
	RuleSet          string         `json:"rules,omitempty" yaml:"rules"`
	ArchiveAfterDays int            `json:"archive_after_days,omitzero" yaml:"archive_after_days"`
}

// Start is where a former system left a counter.
type Start struct {
	Prefix   string `json:"prefix" yaml:"prefix"`
	Period   string `json:"period" yaml:"period"`
	Last     int64  `json:"last" yaml:"last"`
	LastDate string `json:"last_date" yaml:"last_date"`
}

// Rules are settings that have been completed with defaults, checked and compiled. They are immutable.
type Rules struct {
	Settings
	Name string
	// Personal is nil if no field of a payload is.
	Personal *personal.Marks
	// PayloadFormat is nil in rules that serve only to print and parse numbers.
	PayloadFormat PayloadFormat
	// JSON is the completed settings as they are stored, those of the payload format included.
	JSON []byte

	// namedPrefixes are those of every kind.
	namedPrefixes []string
	constraints   Constraints
	format        format
	// pattern is compiled when it is first needed, since it is large and most series never are asked.
	pattern  func() *regexp.Regexp
	location *time.Location
	// opposite takes the payloads that schema refuses.
	schema, opposite *jsonschema.Schema
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// ValidName reports whether name can be that of a series or a target.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// Compile checks settings on their own. CheckChange and CheckOverlap check them against what is stored.
func Compile(name string, settings Settings, payloads PayloadFormat) (*Rules, error) {
	if !ValidName(name) {
		return nil, invalid("series name %q: use 1 to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit", name)
	}
	rules := &Rules{Settings: settings, Name: name, PayloadFormat: payloads}
	if payloads != nil {
		rules.constraints = payloads.Constraints()
		rules.Personal = rules.constraints.Personal
	}
	rules.applyDefaults()
	for _, step := range []func() error{
		rules.checkChoices, rules.checkPrivacy, rules.compileCalendar, rules.compileFormat, rules.checkPrefixes,
		rules.checkResetIsShown, rules.checkNumbering, rules.checkStarts, rules.compileSchema,
	} {
		if err := step(); err != nil {
			return nil, invalid("series %s: %v", name, err)
		}
	}
	return rules, nil
}

// Placeholder stands in for stored settings that cannot be read. It serves only to show the series and to halt it.
func Placeholder(name, target, issuer string) *Rules {
	rules, _ := Compile("placeholder", Settings{}, nil) // the defaults are valid
	rules.Name, rules.Target, rules.Issuer = name, target, issuer
	return rules
}

func (r *Rules) checkNumbering() error {
	if r.PayloadFormat == nil {
		return nil
	}
	return r.PayloadFormat.CheckNumbering(r)
}

// Equal reports whether two sets of rules have the same settings.
func (r *Rules) Equal(other *Rules) bool { return bytes.Equal(r.JSON, other.JSON) }

// Local reports whether documents are issued without a call.
func (r *Rules) Local() bool { return r.Target == LocalTarget }

// Account is where, and in whose name, the series issues.
func (r *Rules) Account() [3]string { return [3]string{r.Target, r.Issuer, r.constraints.Seller.Value} }

// AllPrefixes lists the prefixes in order of preference; a series without any has the empty one.
func (r *Rules) AllPrefixes() []string {
	if len(r.namedPrefixes) == 0 {
		return []string{""}
	}
	return r.namedPrefixes
}

func (r *Rules) applyDefaults() {
	r.Target = cmp.Or(r.Target, LocalTarget)
	r.Format = cmp.Or(r.Format, "{n}")
	r.Reset = cmp.Or(r.Reset, Never)
	r.YearStarts = cmp.Or(r.YearStarts, januaryFirst)
	r.Encoding = cmp.Or(r.Encoding, DefaultEncoding)
	r.Prefixes = append([]string{}, r.Prefixes...)
	r.Searchable = append([]string{}, r.Searchable...)
	r.namedPrefixes = r.Prefixes
	for _, entry := range r.constraints.Kinds {
		r.namedPrefixes = slices.Concat(r.namedPrefixes, entry.Prefixes)
	}
	r.ContinueFrom = append([]Start{}, r.ContinueFrom...)
	if r.Reset == Never {
		r.Timezone = cmp.Or(r.Timezone, "UTC")
	}
	if r.Ordered {
		r.OnReject = cmp.Or(r.OnReject, Reuse)
	}
	r.OnReject = cmp.Or(r.OnReject, Hold)
	if string(r.Schema) == "null" || string(r.Schema) == `""` {
		r.Schema = nil
	}
}

func (r *Rules) checkChoices() error {
	switch {
	case !slices.Contains([]string{Never, Yearly, Monthly, Weekly, Daily}, r.Reset):
		return invalid("reset is %q; use never, yearly, monthly, weekly or daily", r.Reset)
	case r.OnReject != Hold && r.OnReject != Reuse:
		return invalid("on_reject is %q; use hold or reuse", r.OnReject)
	case r.BackdateDays < 0 || r.BackdateDays > maxBackdateDays:
		return invalid("backdate_days is %d; use 0 to %d", r.BackdateDays, maxBackdateDays)
	case r.ArchiveAfterDays != 0 && (r.ArchiveAfterDays < max(1, r.BackdateDays) || r.ArchiveAfterDays > maxRetentionDays):
		return invalid("archive_after_days is %d; use %d to %d, since it cannot be less than backdate_days, or 0 for never", r.ArchiveAfterDays, max(1, r.BackdateDays), maxRetentionDays)
	case r.MaxQueued < 0:
		return invalid("max_queued is %d; use 1 or more, or 0 for no limit", r.MaxQueued)
	case !plainText(r.Issuer):
		return invalid("issuer must be at most %d bytes, without control characters", maxTextBytes)
	}
	return nil
}

func (r *Rules) checkPrefixes() error {
	switch shown := r.format.has(prefixField); {
	case len(r.namedPrefixes) > maxPrefixes:
		return invalid("prefixes has %d entries; the limit is %d", len(r.namedPrefixes), maxPrefixes)
	case shown && len(r.namedPrefixes) == 0:
		return invalid("format has {prefix}, but prefixes is empty")
	case !shown && len(r.namedPrefixes) > 0:
		return invalid("prefixes is set, but format has no {prefix}, so different prefixes would print the same numbers")
	}
	return r.checkOwnOverlap(r.namedPrefixes)
}

func (r *Rules) checkStarts() error {
	seen := map[CounterID]bool{}
	for i, start := range r.ContinueFrom {
		id := CounterID{start.Prefix, start.Period}
		switch {
		case !slices.Contains(r.AllPrefixes(), start.Prefix):
			return invalid("continue_from[%d]: prefix %q is not among prefixes", i, start.Prefix)
		case !r.validPeriod(start.Period):
			return invalid("continue_from[%d]: period is %q; with reset %s it looks like %q", i, start.Period, r.Reset, r.Period("2026-12-25"))
		case start.Last < 0 || start.Last > r.Limit():
			return invalid("continue_from[%d]: last is %d; use 0 to %d", i, start.Last, r.Limit())
		case start.LastDate != "" && (!ValidDate(start.LastDate) || r.Period(start.LastDate) != start.Period):
			return invalid("continue_from[%d]: last_date %q is not a YYYY-MM-DD date in period %q", i, start.LastDate, start.Period)
		case seen[id]:
			return invalid("continue_from[%d]: %s is listed twice", i, id)
		}
		seen[id] = true
	}
	return nil
}

func plainText(text string) bool {
	return len(text) <= maxTextBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func invalid(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

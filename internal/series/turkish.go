package series

import (
	"fmt"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/personal"
	"github.com/gapless/gapless/internal/ubltr"
)

// The encodings.
const (
	JSON  = "json"
	UBLTR = "ubl-tr"
)

// Undecided is the kind in the request of a document whose recipient has not been checked yet.
const Undecided ubltr.Kind = "?"

// Turkish reports whether payloads become UBL-TR.
func (r *Rules) Turkish() bool { return r.Encoding == UBLTR }

func (r *Rules) checkTurkish() error {
	switch {
	case !r.Turkish() && r.UBLTR != nil:
		return invalid("ubl_tr is set, so encoding must be ubl-tr")
	case !r.Turkish():
		return nil
	case r.UBLTR == nil:
		return invalid("encoding is ubl-tr, so ubl_tr.supplier is required")
	}
	r.UBLTR = new(*r.UBLTR) // Check fills in defaults
	r.Personal = personal.FromPaths(ubltr.PersonalFields())
	return r.UBLTR.Check()
}

func (r *Rules) checkTurkishNumbers() error {
	if !r.Turkish() {
		return nil
	}
	if r.Reset != Yearly || r.YearStarts != januaryFirst {
		return invalid("a ubl-tr series starts again on 1 January, so it needs reset: yearly and no year_starts")
	}
	for _, prefix := range r.AllPrefixes() {
		for _, slot := range []Slot{r.Slot(prefix, 1, "2026-01-02"), r.Slot(prefix, r.Limit(), "2031-12-25")} {
			if ubltr.CheckNumber(slot.Number, slot.Date) != nil || slot.Number[3:] != fmt.Sprintf("%s%09d", slot.Date[:4], slot.Ordinal) {
				return invalid(`format and prefixes give %s, but GİB takes 3 capitals or digits, the year and 9 digits; use "{prefix}{yyyy}{n:9}" with prefixes such as ABC`, slot.Number)
			}
		}
	}
	return nil
}

// Kinds lists those that the series has prefixes for, and none unless it is Turkish.
func (r *Rules) Kinds() []ubltr.Kind {
	if !r.Turkish() {
		return nil
	}
	kinds := []ubltr.Kind{ubltr.EInvoice, ubltr.EArchive, ubltr.Internet}
	if r.UBLTR.Document == ubltr.DespatchDocument {
		kinds = []ubltr.Kind{ubltr.Despatch}
	}
	return slices.DeleteFunc(kinds, func(kind ubltr.Kind) bool { return len(r.PrefixesOf(kind)) == 0 })
}

// PrefixesOf lists the prefixes for a kind of document, in order of preference.
func (r *Rules) PrefixesOf(kind ubltr.Kind) []string {
	switch {
	case !r.Turkish() || kind == Undecided || len(r.namedPrefixes) == 0 && settingOf(kind) == "prefixes":
		return r.AllPrefixes()
	case kind == ubltr.EArchive:
		return r.UBLTR.EArchivePrefixes
	case kind == ubltr.Internet:
		return r.UBLTR.InternetPrefixes
	}
	return r.Prefixes
}

func settingOf(kind ubltr.Kind) string {
	switch kind {
	case ubltr.EArchive:
		return "ubl_tr.earsiv_prefixes"
	case ubltr.Internet:
		return "ubl_tr.internet_prefixes"
	}
	return "prefixes"
}

// KindOf is the kind that a prefix is for, or empty.
func (r *Rules) KindOf(prefix string) ubltr.Kind {
	for _, kind := range r.Kinds() {
		if slices.Contains(r.PrefixesOf(kind), prefix) {
			return kind
		}
	}
	return ""
}

// KindsOf lists the kinds that a document with a number, or with an unknown one if that is empty, may be of.
func (r *Rules) KindsOf(number string) []ubltr.Kind {
	const prefixLength = 3
	if !r.Turkish() {
		return nil
	} else if kind := r.KindOf(number[:min(len(number), prefixLength)]); kind != "" {
		return []ubltr.Kind{kind}
	}
	return r.Kinds()
}

// IssueTime is the time of day that a document numbered now shows, and empty unless the series is Turkish.
func (r *Rules) IssueTime(now time.Time) string {
	if !r.Turkish() {
		return ""
	}
	return now.In(r.location).Format(time.TimeOnly)
}

package edoc

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
)

var (
	numberPattern = regexp.MustCompile(`^[A-Z0-9]{3}(20[0-9]{2})[0-9]{9}$`)
	uuidPattern   = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	turkey        = time.FixedZone("TRT", 3*60*60)
)

// IsUUID reports whether text has the form of an ETTN.
func IsUUID(text string) bool { return uuidPattern.MatchString(text) }

// Year is the year in a number of GİB's form, else 0.
func Year(number string) int {
	parts := numberPattern.FindStringSubmatch(number)
	if parts == nil {
		return 0
	}
	year, _ := strconv.Atoi(parts[1]) // the pattern admits digits only
	return year
}

// Lookup asks each service that the query names, or all if it names none.
// It never answers NotTaken or Refused, which would be read as "absent".
func Lookup(query target.Query, ask func(service ubltr.Kind) target.Answer) target.Answer {
	if query.UUID == "" && Year(query.Number) == 0 {
		return target.Answer{Outcome: target.Unsupported, Detail: "only a number of GİB's form can be looked up"}
	}
	kinds := query.Kinds
	if len(kinds) == 0 {
		kinds = []ubltr.Kind{ubltr.EInvoice, ubltr.EArchive, ubltr.Despatch}
	}
	result := target.Answer{Outcome: target.Absent}
	for _, service := range services(kinds) {
		switch answer := ask(service); {
		case answer.Outcome == target.Stored:
			return answer
		case answer.Outcome == target.Absent:
		case answer.Outcome == target.Unsupported && query.UUID == "":
			if result.Outcome == target.Absent {
				result = answer
			}
		case answer.RetryAfter > 0:
			return Only(answer)
		default:
			result = Only(answer)
		}
	}
	return result
}

func services(kinds []ubltr.Kind) []ubltr.Kind {
	var distinct []ubltr.Kind
	for _, kind := range kinds {
		if !slices.Contains(distinct, Service(kind)) {
			distinct = append(distinct, Service(kind))
		}
	}
	return distinct
}

// Matches reports whether a document is the one that a query asks for.
func Matches(query target.Query, uuid, number string) bool {
	if query.UUID != "" {
		return strings.EqualFold(uuid, query.UUID)
	}
	return number == query.Number
}

// Found is the answer to a lookup, from the vendor's word for each value.
func Found(query target.Query, uuid, number, date string) target.Answer {
	switch {
	case !IsUUID(uuid) || Year(number) == 0:
		return Unclear("lacks a well-formed UUID or number")
	case !Matches(query, uuid, number):
		return Unclear("is about another document")
	}
	return target.Answer{Outcome: target.Stored, Record: target.Record{
		UUID: strings.ToLower(uuid), Number: number, Verdict: target.Accepted, IssueDate: day(date),
	}}
}

// day reads a date whose form the vendors leave open. In doubt it is empty, since a misread date would halt a series.
func day(text string) string {
	if moment, err := time.Parse(time.RFC3339, text); err == nil && moment.In(turkey).Day() != moment.Day() {
		return "" // either the zone or the day is not meant
	}
	for _, layout := range []string{time.DateOnly, "02.01.2006", "02-01-2006"} {
		// .NET writes the year 1 for a date that was never set.
		if date, err := time.Parse(layout, text[:min(len(text), len(layout))]); err == nil && date.Year() >= 2000 {
			return date.Format(time.DateOnly)
		}
	}
	return ""
}

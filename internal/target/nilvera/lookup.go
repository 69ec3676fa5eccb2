package nilvera

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"strconv"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/ubltr"
)

const (
	pageSize = 100
	maxPages = 50
)

// summary is what receipts, details and lists have in common.
type summary struct {
	UUID, InvoiceNumber, DespatchNumber, IssueDate string
}

func (s summary) number() string { return cmp.Or(s.InvoiceNumber, s.DespatchNumber) }

// Lookup implements target.Target.
func (t *Target) Lookup(ctx context.Context, query target.Query) target.Answer {
	return edoc.Lookup(query, func(kind ubltr.Kind) target.Answer {
		switch service, known := services[kind]; {
		case !known:
			return edoc.UnknownKind(kind)
		case query.UUID != "":
			return t.byUUID(ctx, service, query)
		default:
			return t.byNumber(ctx, service, query.Number)
		}
	})
}

func (t *Target) byUUID(ctx context.Context, service service, query target.Query) target.Answer {
	var details summary
	answer := t.get(ctx, service.document(query.UUID, "Details"), nil, &details)
	if answer.Outcome == target.Stored {
		return edoc.Found(query, details.UUID, details.number(), details.IssueDate)
	}
	if answer.Outcome != target.Absent {
		return answer
	}
	// Nothing promises that a document has details as soon as it has a status.
	if answer = t.get(ctx, service.document(query.UUID, "Status"), nil, &status{}); answer.Outcome == target.Stored {
		return edoc.Unclear("has a status for this UUID, but no details yet")
	}
	return answer
}

func (t *Target) byNumber(ctx context.Context, service service, number string) target.Answer {
	// A list spans at most six months. The spans overlap, and reach past the year, whatever zone they are read in.
	year := edoc.Year(number)
	bounds := []string{fmt.Sprint(year-1, "-12-31"), fmt.Sprint(year, "-05-01"), fmt.Sprint(year, "-09-01"), fmt.Sprint(year+1, "-01-01")}
	for i := range len(bounds) - 1 {
		span := url.Values{"StartDate": {bounds[i] + "T00:00:00Z"}, "EndDate": {bounds[i+1] + "T23:59:59Z"}, "DateFilterType": {"IssueDate"}}
		answer := t.search(ctx, service, span, number)
		if answer.Outcome == target.Absent {
			answer = t.confirmAbsence(ctx, service, span)
		}
		if answer.Outcome != target.Absent {
			return answer
		}
	}
	return target.Answer{Outcome: target.Absent}
}

func (t *Target) search(ctx context.Context, service service, span url.Values, number string) target.Answer {
	filter := maps.Clone(span)
	filter.Set("Search", number)
	result := target.Answer{Outcome: target.Absent}
	listed := list(ctx, t, service.documents, filter, func(entry summary) bool {
		switch entry.number() {
		case number:
			result = edoc.Found(target.Query{Number: number}, entry.UUID, entry.number(), entry.IssueDate)
		case "":
			result = edoc.Unclear("lists a document without a number")
		}
		return result.Outcome != target.Stored
	})
	if listed.Outcome != target.Stored {
		return listed
	}
	return result
}

// confirmAbsence believes an empty search once a search has found a number that is known to be there, since Nilvera
// does not say which fields it searches. A span without documents needs no such proof.
func (t *Target) confirmAbsence(ctx context.Context, service service, span url.Values) target.Answer {
	absent := target.Answer{Outcome: target.Absent}
	if _, proven := t.searchable.Load(service); proven {
		return absent
	}
	var sample *summary
	switch listed := list(ctx, t, service.documents, span, func(entry summary) bool { sample = &entry; return false }); {
	case listed.Outcome != target.Stored:
		return listed
	case sample == nil:
		return absent
	case sample.number() == "":
		return edoc.Unclear("lists a document without a number")
	}
	switch answer := t.search(ctx, service, span, sample.number()); answer.Outcome {
	case target.Stored:
		t.searchable.Store(service, true)
		return absent
	case target.Absent:
		return target.Answer{Outcome: target.Unsupported, Detail: "Nilvera's search does not find documents by their number"}
	default:
		return answer
	}
}

type page[T any] struct {
	Page                   int
	TotalCount, TotalPages *int
	Content                []T
}

// list visits entries until visit returns false. It answers Stored only then, or if it has seen them all.
func list[T any](ctx context.Context, t *Target, path string, filter url.Values, visit func(T) bool) target.Answer {
	query := url.Values{"PageSize": {strconv.Itoa(pageSize)}}
	maps.Copy(query, filter)
	for number, seen := 1, 0; number <= maxPages; number++ {
		query.Set("Page", strconv.Itoa(number))
		var page page[T]
		answer := t.get(ctx, path, query, &page)
		if answer.Outcome != target.Stored {
			return edoc.Only(answer, target.NotTaken)
		}
		for _, entry := range page.Content {
			if !visit(entry) {
				return answer
			}
		}
		seen += len(page.Content)
		switch last := len(page.Content) == 0 || page.TotalPages != nil && number >= *page.TotalPages; {
		case page.Content == nil && page.TotalCount == nil:
			return edoc.Unclear("is not a list")
		case len(page.Content) > 0 && page.Page != number:
			return edoc.Unclear("is not the page that was asked for")
		case last && (page.TotalCount != nil && seen < *page.TotalCount || page.TotalPages != nil && number < *page.TotalPages):
			return edoc.Unclear("lists fewer entries than it counts")
		case last:
			return answer
		}
	}
	return edoc.Unclear("is a list too long to read")
}

package izibiz

import (
	"context"
	"fmt"
	"slices"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/ubltr"
)

// listNames are the elements that the services' lists consist of.
var listNames = map[ubltr.Kind]string{ubltr.EInvoice: "INVOICE", ubltr.EArchive: "INVOICE", ubltr.Despatch: "DESPATCHADVICE"}

// Lookup implements target.Target.
func (t *Target) Lookup(ctx context.Context, query target.Query) target.Answer {
	return edoc.Lookup(query, func(kind ubltr.Kind) target.Answer {
		var found entry
		var answer target.Answer
		if query.UUID != "" {
			found, answer = t.status(ctx, kind, query.UUID)
		} else {
			found, answer = t.search(ctx, kind, query)
		}
		if answer.Outcome != target.Stored {
			return answer
		}
		answer = edoc.Found(query, found.uuid, found.number, found.date)
		if answer.Outcome == target.Stored && kind == ubltr.EArchive && found.code == archiveDraft {
			answer.Record.Verdict = target.Pending // a draft holds its number, and is not issued
		}
		return answer
	})
}

// status asks for an outgoing document by its UUID.
func (t *Target) status(ctx context.Context, kind ubltr.Kind, uuid string) (entry, target.Answer) {
	call, known := statusCalls[kind]
	if !known {
		return entry{}, edoc.UnknownKind(kind)
	}
	op := operation{service: t.services[kind], name: call.operation, fields: []element{field("UUID", uuid)}}
	if kind == ubltr.EInvoice {
		// Only the call for one invoice is known to tell of an unknown UUID.
		op.name, op.fields = "GetInvoiceStatus", []element{group("INVOICE").with("UUID", uuid)}
	}
	elements, answer := t.call(ctx, op).entries(call.element)
	if answer.Outcome != target.Stored {
		return entry{}, answer
	}
	query, onlyIncoming := target.Query{UUID: uuid}, false
	for _, e := range elements {
		switch found := readEntry(kind, e); {
		case kind == ubltr.EArchive && found.code == archiveNotFound && (found.answers(query) || found.uuid == "" && len(elements) == 1):
			return entry{}, target.Answer{Outcome: target.Absent, Detail: "İzibiz has no such invoice (status 200)"}
		case found.answers(query):
			return found, answer
		case found.incoming:
			onlyIncoming = true
		}
	}
	if onlyIncoming {
		// An account that writes to itself, as test accounts do, has the UUID in both directions.
		if found, listed := t.search(ctx, kind, query); listed.Outcome != target.Absent {
			return found, listed
		}
	}
	return entry{}, edoc.Unclear("says nothing about this UUID")
}

// search lists outgoing documents. Unlike a status call, it cannot mistake a supplier's number for ours.
func (t *Target) search(ctx context.Context, kind ubltr.Kind, query target.Query) (entry, target.Answer) {
	if listNames[kind] == "" {
		return entry{}, edoc.UnknownKind(kind)
	}
	elements, answer := t.call(ctx, t.listing(kind, query)).entries(listNames[kind])
	if answer.Outcome != target.Stored {
		return entry{}, answer
	}
	if len(elements) == 0 {
		return entry{}, target.Answer{Outcome: target.Absent}
	}
	var best entry
	readable := true
	for _, e := range elements {
		found := readEntry(kind, e)
		readable = readable && found.number != ""
		// İzibiz takes a number again after a failed delivery, so a living copy goes first.
		if found.answers(query) && (best.kind == "" || best.delivery().Stage == target.Undelivered) {
			best = found
		}
	}
	switch {
	case best.kind != "":
		return best, answer
	case readable && query.UUID == "":
		return entry{}, target.Answer{Outcome: target.Unsupported, Detail: "İzibiz's list is not limited to the requested number"}
	}
	return entry{}, edoc.Unclear("lists other documents than the one asked for")
}

func (t *Target) listing(kind ubltr.Kind, query target.Query) operation {
	key := []element{field("LIMIT", "100"), field("UUID", query.UUID)}
	if query.UUID == "" {
		// The range may be one of upload dates, and December's documents are still sent in January.
		year := edoc.Year(query.Number)
		start, end := fmt.Sprint(year, "-01-01"), fmt.Sprint(year+1, "-01-31")
		if kind == ubltr.EArchive {
			start, end = start+"T00:00:00+03:00", end+"T23:59:59+03:00"
		}
		key = append(key, field("ID", query.Number), field("START_DATE", start), field("END_DATE", end))
	}
	op, headerOnly := operation{service: t.services[kind]}, field("HEADER_ONLY", "Y")
	switch kind {
	case ubltr.EInvoice:
		op.name, op.fields = "GetInvoice", []element{outgoing("INVOICE_SEARCH_KEY", key, field("DRAFT_FLAG", "Y")), headerOnly}
	case ubltr.Despatch:
		op.name, op.fields = "GetDespatchAdvice", []element{outgoing("SEARCH_KEY", key), headerOnly}
	default:
		op.name, op.fields = "GetEArchiveInvoiceList", key
		op.fields = append(op.fields, field("REPORT_INCLUDED", "true"), headerOnly, field("READ_INCLUDED", "true"))
	}
	return op
}

// outgoing is a search key for our own documents, read or not.
func outgoing(name string, before []element, after ...element) element {
	return group(name, slices.Concat(before, []element{field("READ_INCLUDED", "true"), field("DIRECTION", "OUT")}, after)...)
}

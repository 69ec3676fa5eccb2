package izibiz

import (
	"context"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

// Track implements target.Integrator.
func (t *Target) Track(ctx context.Context, query target.Query) (target.Delivery, target.Answer) {
	kind := edoc.OnlyService(query)
	found, answer := t.status(ctx, kind, query.UUID)
	if answer.Outcome != target.Stored {
		return target.Delivery{}, answer
	}
	delivery := found.delivery()
	switch {
	case delivery.Stage == "":
		answer = edoc.Unclear("has an unknown status")
		answer.Reason = delivery.Code
		return target.Delivery{}, answer
	case delivery.Stage == target.AtBuyer && !delivery.Final && found.profile == "" && found.code != awaitingAnswer:
		// Only the profile tells whether an answer can follow, and a status need not name it. If the list fails, the next poll asks again.
		listed, _ := t.search(ctx, kind, query)
		found.profile = listed.profile
	}
	return found.delivery(), answer
}

// PDF implements target.Integrator.
func (t *Target) PDF(ctx context.Context, query target.Query) ([]byte, target.Answer) {
	kind := edoc.OnlyService(query)
	op, uuid, whole := operation{service: t.services[kind], expects: wire.File}, field("UUID", query.UUID), field("HEADER_ONLY", "N")
	switch kind {
	case ubltr.EInvoice:
		op.name, op.fields = "GetInvoiceWithType", []element{outgoing("INVOICE_SEARCH_KEY", []element{uuid, field("TYPE", "PDF")}), whole}
	case ubltr.Despatch:
		op.name, op.fields = "GetDespatchAdvice", []element{outgoing("SEARCH_KEY", []element{uuid}, field("CONTENT_TYPE", "PDF")), whole}
	case ubltr.EArchive:
		op.name, op.fields = "ArchiveInvoiceRead", []element{field("INVOICEID", query.UUID), field("PORTAL_DIRECTION", "OUT"), field("PROFILE", "PDF")}
	default:
		return nil, edoc.UnknownKind(kind)
	}
	reply := t.call(ctx, op)
	elements, answer := reply.entries(listNames[kind])
	switch {
	case answer.Outcome != target.Stored:
		return nil, answer
	case len(elements) == 0:
		return nil, target.Answer{Outcome: target.Absent, Detail: "İzibiz has no such document"}
	case kind == ubltr.EArchive:
		return edoc.PDF(reply.binary(elements[0]))
	case !readEntry(kind, elements[0]).answers(query):
		return nil, edoc.Unclear("is about another document")
	}
	return edoc.PDF(reply.binary(elements[0].at("CONTENT")))
}

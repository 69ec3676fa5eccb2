package izibiz

import (
	"context"
	"strings"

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
	case found.needsProfile():
		// If the list fails, the next poll asks again.
		listed, _ := t.search(ctx, kind, query)
		found.profile = listed.profile
	}
	return found.delivery(), answer
}

// needsProfile is for a delivered invoice. Only its profile tells whether an answer can follow, and a status need not name it.
func (e entry) needsProfile() bool {
	delivery := e.delivery()
	return delivery.Stage == target.AtBuyer && !delivery.Final && e.profile == "" && e.code != awaitingAnswer
}

// statusCalls take many UUIDs, and answer with an element for each.
var statusCalls = map[ubltr.Kind]struct{ operation, element string }{
	ubltr.EInvoice: {"GetInvoiceStatusAll", "INVOICE_STATUS"},
	ubltr.EArchive: {"GetEArchiveInvoiceStatus", "INVOICE"},
	ubltr.Despatch: {"GetDespatchAdviceStatus", "DESPATCHADVICE_STATUS"},
}

// TrackAll implements target.BatchTracker.
func (t *Target) TrackAll(ctx context.Context, kind ubltr.Kind, uuids []string) (map[string]target.Delivery, target.Answer) {
	kind = edoc.Service(kind)
	call, known := statusCalls[kind]
	if !known {
		return nil, edoc.UnknownKind(kind)
	}
	op := operation{service: t.services[kind], name: call.operation}
	for _, uuid := range uuids {
		op.fields = append(op.fields, field("UUID", uuid))
	}
	elements, answer := t.call(ctx, op).entries(call.element)
	deliveries := map[string]target.Delivery{}
	for _, e := range elements {
		if found := readEntry(kind, e); !found.incoming && found.delivery().Stage != "" && !found.needsProfile() {
			deliveries[strings.ToLower(found.uuid)] = found.delivery()
		}
	}
	return deliveries, answer
}

var fileTypes = map[target.File]string{target.PDF: "PDF", target.SignedXML: "XML"}

// Fetch implements target.Integrator.
func (t *Target) Fetch(ctx context.Context, query target.Query, file target.File) ([]byte, target.Answer) {
	kind := edoc.OnlyService(query)
	op, uuid, whole := operation{service: t.services[kind], expects: wire.File}, field("UUID", query.UUID), field("HEADER_ONLY", "N")
	switch kind {
	case ubltr.EInvoice:
		op.name, op.fields = "GetInvoiceWithType", []element{outgoing("INVOICE_SEARCH_KEY", []element{uuid, field("TYPE", fileTypes[file])}), whole}
	case ubltr.Despatch:
		op.name, op.fields = "GetDespatchAdvice", []element{outgoing("SEARCH_KEY", []element{uuid}, field("CONTENT_TYPE", fileTypes[file])), whole}
	case ubltr.EArchive:
		op.name, op.fields = "ArchiveInvoiceRead", []element{field("INVOICEID", query.UUID), field("PORTAL_DIRECTION", "OUT"), field("PROFILE", fileTypes[file])}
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
		return edoc.Unwrap(reply.binary(elements[0]), file, query.UUID)
	case !readEntry(kind, elements[0]).answers(query):
		return nil, edoc.Unclear("is about another document")
	}
	return edoc.Unwrap(reply.binary(elements[0].at("CONTENT")), file, query.UUID)
}

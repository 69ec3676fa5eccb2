package izibiz

import (
	"cmp"
	"context"
	"encoding/base64"
	"regexp"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

var ownStylesheet = regexp.MustCompile(`DocumentType>\s*(XSLT|xslt)\s*</`)

// Send implements target.Target. It names no series and sets no flag that would have İzibiz assign a number.
func (t *Target) Send(ctx context.Context, document target.Document) target.Answer {
	kind, content := document.Route.Kind, base64.StdEncoding.EncodeToString(wire.Zip(document.Number+".xml", document.Content))
	var stylesheet element
	if !ownStylesheet.Match(document.Content) {
		stylesheet = field("XSLT_NAME", cmp.Or(t.options.XSLTName, "DEFAULT"))
	}
	sender := party("SENDER", document.Route.SenderTaxID, t.options.SenderAlias)
	taxID, alias := edoc.Mailbox(document.Route)
	receiver := party("RECEIVER", taxID, alias)

	op := operation{service: t.services[edoc.Service(kind)], trace: document.Trace}
	switch kind {
	case ubltr.EInvoice, ubltr.Export:
		op.name, op.fields = "SendInvoice", []element{sender, receiver, stylesheet, group("INVOICE", field("CONTENT", content))}
	case ubltr.Despatch:
		op.name, op.fields = "SendDespatchAdvice", []element{sender, receiver, stylesheet, group("DESPATCHADVICE", field("CONTENT", content))}
	case ubltr.EArchive:
		op.name, op.fields = "ArchiveInvoiceExtended", archiveContent("NORMAL", document.Route.Email, stylesheet, content)
	case ubltr.Internet:
		op.name, op.fields = "ArchiveInvoiceExtended", archiveContent("INTERNET", document.Route.Email, stylesheet, content)
	default:
		return edoc.UnknownKind(kind)
	}
	reply := t.call(ctx, op)
	if answer := reply.requireConfirmation(); answer.Outcome != target.Stored {
		return edoc.Only(answer, target.Refused, target.NotTaken, target.Duplicate)
	}
	number := cmp.Or(reply.body.text("INVOICE_ID"), reply.body.text("DESPATCH_ID"))
	return edoc.Sent(document, number, reply.body.text("REQUEST_RETURN", "INTL_TXN_ID"))
}

// party is left out without an alias, which has İzibiz choose one.
func party(name, taxID, alias string) element {
	if alias == "" {
		return element{}
	}
	return group(name).with("vkn", taxID).with("alias", alias)
}

func archiveContent(saleType, email string, stylesheet element, content string) []element {
	var mail element
	if email != "" {
		mail = field("EARSIV_EMAIL_FLAG", "Y")
	}
	return []element{group("ArchiveInvoiceExtendedContent", group("INVOICE_PROPERTIES",
		field("EARSIV_FLAG", "Y"),
		group("EARSIV_PROPERTIES", field("EARSIV_TYPE", saleType), mail, field("EARSIV_EMAIL", email), field("SUB_STATUS", "NEW"), stylesheet),
		field("INVOICE_CONTENT", content),
	))}
}

// Revoke implements target.Target. It never sets DELETE_FLAG, which would erase the invoice and leave a gap.
func (t *Target) Revoke(ctx context.Context, revocation target.Revocation) target.Answer {
	if edoc.Service(revocation.Kind) != ubltr.EArchive {
		return edoc.Irrevocable(revocation.Kind)
	}
	reply := t.call(ctx, operation{service: t.services[ubltr.EArchive], name: "CancelEArchiveInvoice", fields: []element{
		group("CancelEArsivInvoiceContent",
			field("FATURA_UUID", revocation.UUID), field("FATURA_ID", revocation.Number), field("IPTAL_NOTU", revocation.Reason)),
	}})
	answer := reply.requireConfirmation()
	if reply.code == codeRepeated {
		return target.Answer{Outcome: target.Stored}
	}
	if reply.code == codeBadRequest && answer.Outcome == target.NotTaken {
		answer.Outcome = target.Refused
	}
	if answer.Outcome == target.Stored || answer.Outcome == target.NotTaken {
		return answer
	}
	// An earlier attempt may have cancelled it, and no code is documented for that.
	switch found, asked := t.status(ctx, ubltr.EArchive, revocation.UUID); {
	case asked.Outcome == target.Stored && found.cancelled():
		return asked
	case asked.Outcome != target.Stored && asked.Outcome != target.Absent:
		return edoc.Only(asked)
	case asked.Outcome == target.Absent && answer.Outcome == target.Absent:
		answer.Outcome = target.Refused
	}
	return edoc.Only(answer, target.Refused)
}

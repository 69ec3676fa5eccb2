package nilvera

import (
	"bytes"
	"context"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/ubltr"
)

// Send implements target.Target.
func (t *Target) Send(ctx context.Context, document target.Document) target.Answer {
	service, known := services[edoc.Service(document.Route.Kind)]
	if !known {
		return edoc.UnknownKind(document.Route.Kind)
	}
	query := url.Values{}
	if _, alias := edoc.Mailbox(document.Route); alias != "" && service.userType != "" {
		query.Set("Alias", alias)
	}
	if t.template != "" {
		query.Set("TemplateUUID", t.template)
	}
	request := t.request(http.MethodPost, service.root+"/Send/Xml", query)
	body, contentType := upload(document)
	request.Body, request.Header, request.Trace = body, t.header.Clone(), document.Trace
	request.Header.Set("Content-Type", contentType)

	var receipt summary
	switch answer := t.decode(ctx, request, &receipt); {
	case answer.Outcome != target.Stored:
		return edoc.Only(answer, target.Refused, target.NotTaken, target.Duplicate)
	case !strings.EqualFold(receipt.UUID, document.UUID):
		return edoc.Unclear("does not acknowledge this UUID")
	}
	return edoc.Sent(document, receipt.number(), "")
}

// upload ignores errors, since it writes to memory.
func upload(document target.Document) (body []byte, contentType string) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", document.Number+".xml")},
		"Content-Type":        {"application/xml"},
	})
	_, _ = file.Write(document.Content)
	_ = form.Close()
	return buffer.Bytes(), form.FormDataContentType()
}

// Revoke implements target.Target. The invoice's status decides, because the reply to a cancellation is free text.
func (t *Target) Revoke(ctx context.Context, revocation target.Revocation) target.Answer {
	if edoc.Service(revocation.Kind) != ubltr.EArchive {
		return edoc.Irrevocable(revocation.Kind)
	}
	archive := services[ubltr.EArchive]
	reply := t.client.Do(ctx, t.request(http.MethodPut, archive.document(revocation.UUID, "Cancel"), nil))
	answer, code := failure(reply)
	switch {
	case code == codeCancelled:
		return target.Answer{Outcome: target.Stored}
	case reply.Status == http.StatusOK:
		answer = target.Answer{Outcome: target.Stored}
	case answer.Outcome == target.NotTaken:
		return answer
	}
	var state status
	switch asked := t.get(ctx, archive.document(revocation.UUID, "Status"), nil, &state); {
	case asked.Outcome == target.Absent && answer.Outcome == target.Absent:
		answer.Outcome = target.Refused
		return answer
	case asked.Outcome != target.Stored:
		return edoc.Only(asked)
	case state.CancelStatus == nil:
		return edoc.Unclear("does not say whether the invoice is cancelled")
	case *state.CancelStatus:
		return asked
	case answer.Outcome == target.Stored:
		return edoc.Unclear("acknowledges the cancellation, but the invoice's status does not show it")
	}
	return edoc.Only(answer, target.Refused)
}

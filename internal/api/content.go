package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/ubltr"
)

const (
	xmlType  = "application/xml"
	htmlType = "text/html; charset=utf-8"
)

// addContentRoutes adds those that show personal data.
func (h *Handler) addContentRoutes() {
	for _, part := range []struct {
		name, summary, schemaType, mediaType string
		read                                 func(ctx context.Context, seriesName, key string) ([]byte, error)
	}{
		{"payload", "Get the payload, as it was given; 410 once it is erased", "object", "application/json", h.Query.Payload},
		{"xml", "Get a numbered document's XML, as it is sent", "string", xmlType, h.Query.XML},
		{"html", "Get a Turkish document as a page to read and print", "string", htmlType, h.Query.HTML},
		{"signed-xml", "Get the XML as the integrator has signed it", "string", xmlType, h.Query.SignedXML},
		{"pdf", "Get the integrator's PDF", "string", "application/pdf", h.Query.PDF},
	} {
		answersWith(add(h, route{method: http.MethodGet, path: documentPath + "/" + part.name, id: "get-" + part.name, scope: access.Payloads, summary: part.summary},
			func(ctx context.Context, in *InDocument) (*bytesReply, error) {
				content, err := part.read(ctx, in.Series, in.key())
				return &bytesReply{part.mediaType, content}, err
			}), part.schemaType, part.mediaType)
	}
	add(h, route{method: http.MethodPost, path: seriesPath + "/search", id: "search", scope: access.Payloads, summary: "Find documents by a searchable field"}, h.search)
	answersWith(add(h, route{
		method: http.MethodPost, path: seriesPath + "/render", id: "render", scope: access.Payloads, orScope: access.Submit,
		summary: "Show the XML that a payload would be sent as, or its printable page",
	}, h.render), "string", xmlType, htmlType)
	add(h, route{
		method: http.MethodPost, path: seriesPath + "/recipients", id: "check-recipient", scope: access.Submit, orScope: access.Payloads,
		summary: "Ask whether a buyer is registered for e-Fatura or e-İrsaliye",
	}, h.checkRecipient)
	answersWith(add(h, route{method: http.MethodGet, path: "/v1/schemas/{kind}", id: "get-schema", scope: anyToken, summary: "Get the JSON Schema of a Turkish payload"},
		func(_ context.Context, in *schemaInput) (*bytesReply, error) {
			schema, _ := ubltr.Schema(in.Kind) // the enum has only those that exist
			return &bytesReply{"application/schema+json", schema}, nil
		}), "object", "application/schema+json")
}

type schemaInput struct {
	Kind string `path:"kind" enum:"efatura,earsiv,irsaliye"`
}

type searchInput struct {
	InSeries
	Paging
	JSONBody[client.Search]
}

func (h *Handler) search(ctx context.Context, in *searchInput) (*reply[client.DocumentPage], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	}
	after, err := in.afterID()
	text, scalar := series.TermText(body.Equals)
	if err != nil {
		return nil, err
	} else if !scalar {
		return nil, fault.New(fault.Invalid, "equals must be a string, a number, true or false")
	}
	views, err := h.Query.Search(ctx, in.Series, series.Term{Field: body.Field, Text: text}, after, in.Limit+1)
	return documentPage(page(views, in.Limit, func(last *protocol.View) string { return strconv.FormatInt(last.ID, 10) })), err
}

func (h *Handler) render(ctx context.Context, in *seriesInput[client.Rendering]) (*bytesReply, error) {
	body, err := in.decodeWithPayload(h.Intake.MaxPayloadBytes())
	if err != nil {
		return nil, err
	}
	submission := document.Submission{Payload: body.Payload, UUID: body.UUID, Request: series.NumberRequest{Date: body.IssueDate}}
	if body.HTML {
		page, err := h.Query.RenderHTML(ctx, in.Series, submission, body.Number)
		return &bytesReply{htmlType, page}, err
	}
	xml, err := h.Query.Render(ctx, in.Series, submission, body.Number)
	return &bytesReply{xmlType, xml}, err
}

func (h *Handler) checkRecipient(ctx context.Context, in *seriesInput[client.RecipientQuery]) (*reply[client.Recipient], error) {
	body, err := in.decode()
	if err != nil {
		return nil, err
	}
	found, err := h.Query.Recipient(ctx, in.Series, body.TaxID)
	return &reply[client.Recipient]{client.Recipient{
		TaxID: body.TaxID, Registered: len(found.Aliases) > 0, Kind: string(found.Kind), Aliases: found.Aliases,
	}}, err
}

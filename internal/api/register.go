package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/register"
)

func (h *Handler) addRegisterRoutes() {
	add(h, route{method: http.MethodGet, path: seriesPath + "/register", id: "list-entries", scope: access.Read, summary: "List the register, in chain order"}, h.listEntries)
	add(h, route{method: http.MethodGet, path: seriesPath + "/audit", id: "audit", scope: access.Read, summary: "Audit the register, and check that no number is missing"}, h.getAudit)
	add(h, route{method: http.MethodGet, path: seriesPath + "/numbers/{number}", id: "get-number", scope: access.Read, summary: "Show what happened to one number"}, h.getNumber)
}

func (h *Handler) listEntries(ctx context.Context, in *seriesPageInput) (*reply[client.EntryPage], error) {
	after, err := in.afterID()
	if err != nil {
		return nil, err
	}
	entries, err := h.Query.Entries(ctx, in.Series, after, in.Limit+1)
	entries, next := page(entries, in.Limit, func(last *register.Entry) string { return strconv.FormatInt(last.Seq, 10) })
	return &reply[client.EntryPage]{client.EntryPage{Entries: converted(entries, export.Entry), Next: next}}, err
}

type auditInput struct {
	InSeries
	Remote   bool   `query:"remote" doc:"Also compare with the target. This makes two lookups for each document."`
	Payloads bool   `query:"payloads" doc:"Also decrypt every payload, and compare it with its hash."`
	Head     string `query:"head" doc:"An earlier head hash that the chain must still contain."`
}

func (h *Handler) getAudit(ctx context.Context, in *auditInput) (*reply[client.Audit], error) {
	head, err := export.ParseHead(in.Head)
	if err != nil {
		return nil, err
	}
	report, err := h.Audit.Audit(ctx, in.Series, head)
	if err != nil {
		return nil, err
	}
	var payloads *client.PayloadAudit
	if in.Payloads {
		counts, err := h.Audit.Payloads(ctx, in.Series, report)
		if err != nil {
			return nil, err
		}
		payloads = new(client.PayloadAudit(counts))
	}
	var remote *client.RemoteAudit
	if in.Remote {
		lookups, err := h.Audit.Remote(ctx, in.Series, report)
		if err != nil {
			return nil, err
		}
		remote = new(client.RemoteAudit(lookups))
	}
	audit := export.Audit(in.Series, report)
	audit.Remote = remote
	audit.Payloads = payloads
	audit.Halted = optional(report.Halted)
	return &reply[client.Audit]{audit}, nil
}

type numberInput struct {
	InSeries
	Number string `path:"number" doc:"The full number, percent-encoded."`
}

func (h *Handler) getNumber(ctx context.Context, in *numberInput) (*reply[client.Number], error) {
	view, err := h.Query.Number(ctx, in.Series, in.Number)
	var actions client.Actions
	if view.Voidable {
		actions = client.NewActions("void")
	}
	return &reply[client.Number]{client.Number{
		Number: view.Number, Prefix: view.Prefix, Period: view.Period, Ordinal: view.Ordinal,
		Fate: view.Fate.String(), Actions: actions, Document: wireDocument(view.Document), Entries: converted(view.Acts, export.Entry),
	}}, err
}

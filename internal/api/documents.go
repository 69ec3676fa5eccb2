package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

func (h *Handler) addDocumentRoutes() {
	add(h, route{method: http.MethodGet, path: documentPath, id: "get-document", scope: access.Read, summary: "Get a document"}, h.getDocument)
	add(h, route{method: http.MethodPost, path: seriesPath + "/lookups", id: "get-documents", scope: access.Read, summary: "Get documents by key, and wait for all of them"}, h.getDocuments)
	add(h, route{method: http.MethodGet, path: seriesPath + "/documents", id: "list-documents", scope: access.Read, summary: "List documents"}, h.listDocuments)
	add(h, route{method: http.MethodGet, path: documentPath + "/history", id: "get-history", scope: access.Read, summary: "List every attempt and action"}, h.getHistory)
}

func wireDocument(v *protocol.View) *client.Document {
	if v == nil {
		return nil
	}
	snapshot := v.Snapshot()
	snapshot.Actions = v.Actions
	d := export.Document(v.Series, snapshot)
	if v.Blocked != nil {
		d.BlockedBy = v.Blocked.Message
		d.BlockedCode = string(v.Blocked.Code)
	}
	return &d
}

// wireOthersDocument is for a request that has not shown the document to be its own, by repeating its content. Without the
// scope read, it learns only where the document stands.
func wireOthersDocument(ctx context.Context, v *protocol.View) *client.Document {
	d := wireDocument(v)
	if d == nil || visitOf(ctx).Has(access.Read) || visitOf(ctx).Has(access.Operate) {
		return d
	}
	return &client.Document{
		Series: d.Series, Key: d.Key, Status: d.Status, Priority: d.Priority, Number: d.Number, Prefix: d.Prefix, Period: d.Period, Ordinal: d.Ordinal,
		IssueDate: d.IssueDate, Version: d.Version, CreatedAt: d.CreatedAt, UpdatedAt: d.UpdatedAt,
	}
}

func documentReply(view *protocol.View, err error) (*reply[*client.Document], error) {
	return &reply[*client.Document]{wireDocument(view)}, err
}

func documentPage(views []*protocol.View, next *string) *reply[client.DocumentPage] {
	documents := make([]client.Document, len(views))
	for i, view := range views {
		documents[i] = *wireDocument(view)
	}
	return &reply[client.DocumentPage]{client.DocumentPage{Documents: documents, Next: next}}
}

type getInput struct {
	InDocument
	Waiting
}

func (h *Handler) getDocument(ctx context.Context, in *getInput) (*reply[*client.Document], error) {
	timeout, err := in.timeout()
	if err != nil {
		return nil, err
	}
	view, err := h.Query.Get(ctx, in.Series, in.key())
	if err != nil {
		return nil, err
	}
	return documentReply(h.await(ctx, view, timeout), nil)
}

type getManyInput struct {
	InSeries
	Waiting
	JSONBody[client.Keys]
}

func (h *Handler) getDocuments(ctx context.Context, in *getManyInput) (*reply[client.DocumentPage], error) {
	timeout, badWait := in.timeout()
	body, badBody := in.decode()
	if err := cmp.Or(badWait, badBody); err != nil {
		return nil, err
	} else if len(body.Keys) > client.MaxPageSize {
		return nil, fault.New(fault.Invalid, "keys has %d entries; the limit is %d", len(body.Keys), client.MaxPageSize)
	}
	views, err := h.Query.GetMany(ctx, in.Series, body.Keys)
	if err != nil {
		return nil, err
	}
	ctx, end := h.beginWait(ctx)
	defer end()
	views, err = h.Query.AwaitAll(ctx, views, timeout)
	return documentPage(views, nil), err
}

type listInput struct {
	InSeries
	Paging
	Status      string `query:"status" enum:"queued,sending,uncertain,pending,held,issued,revoking,revoked,voided,cancelled,failed"`
	Number      string `query:"number"`
	Undelivered bool   `query:"undelivered" doc:"Only documents with a failed delivery that nobody has acknowledged yet."`
	Order       string `query:"order" enum:"arrival,newest,number" default:"arrival" doc:"newest is the reverse of arrival. number lists only numbered documents, by prefix, period and ordinal."`
	From        string `query:"from" doc:"The first issue date, as YYYY-MM-DD. With this or the filters below, a page that is not the last may be short, or empty."`
	To          string `query:"to" doc:"The last issue date."`
	Kind        string `query:"kind" doc:"Such as efatura or earsiv."`
	Type        string `query:"type" doc:"Such as SATIS or IADE."`
	Delivery    string `query:"delivery" enum:"at_integrator,at_gib,at_buyer,reported,accepted,rejected,cancelled,failed"`
}

type documentCursor struct {
	ID      int64  `json:"i"`
	Prefix  string `json:"x,omitempty"`
	Period  string `json:"p,omitempty"`
	Ordinal int64  `json:"n,omitempty"`
}

func (h *Handler) listDocuments(ctx context.Context, in *listInput) (*reply[client.DocumentPage], error) {
	listing := store.Listing{Status: document.Status(in.Status), Number: in.Number, Undelivered: in.Undelivered, ByNumber: in.Order == "number", Newest: in.Order == "newest", Limit: in.Limit}
	if in.After != "" {
		var cursor documentCursor
		encoded, err := base64.RawURLEncoding.DecodeString(in.After)
		if err != nil || compatjson.Unmarshal(encoded, &cursor) != nil || document.CheckKey("c"+cursor.Prefix+cursor.Period) != nil {
			return nil, badCursor()
		}
		listing.AfterID, listing.AfterSlot.Prefix, listing.AfterSlot.Period, listing.AfterSlot.Ordinal = cursor.ID, cursor.Prefix, cursor.Period, cursor.Ordinal
	}
	if in.Number != "" && document.CheckKey(in.Number) != nil {
		return nil, fault.New(fault.Invalid, "number is too long, or has control characters")
	}
	filter := query.Filter{Dates: query.Dates{From: in.From, To: in.To}, Kind: series.Kind(in.Kind), Type: in.Type, Delivery: target.Stage(in.Delivery)}
	views, last, err := h.Query.List(ctx, in.Series, listing, filter)
	if last == nil {
		return documentPage(views, nil), err
	}
	encoded, _ := compatjson.Marshal(documentCursor{last.ID, last.Prefix, last.Period, last.Ordinal}) // texts and numbers always encode
	return documentPage(views, new(base64.RawURLEncoding.EncodeToString(encoded))), err
}

func (h *Handler) getHistory(ctx context.Context, in *InDocument) (*reply[client.History], error) {
	notes, err := h.Query.History(ctx, in.Series, in.key())
	events := make([]client.HistoryEvent, len(notes))
	for i, n := range notes {
		events[i] = client.HistoryEvent{
			At: n.At, Event: n.Event, Status: client.Status(n.Status), Number: n.Number, Attempt: n.Attempt,
			Outcome: n.Outcome, Detail: n.Detail, Actor: n.Actor, Reason: n.Reason,
		}
	}
	return &reply[client.History]{client.History{History: events}}, err
}

package api

import (
	"cmp"
	"context"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/register"
)

type exportFormat struct {
	mediaType string
	write     func(io.Writer, export.Source) error
}

var exportFormats = map[string]exportFormat{
	"jsonl": {"application/jsonl", export.JSONLines},
	"csv":   {"text/csv; charset=utf-8", export.CSV},
	"xlsx":  {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", export.XLSX},
}

func (h *Handler) addRegisterRoutes() {
	add(h, route{method: http.MethodGet, path: seriesPath + "/register", id: "list-entries", summary: "List the register, in chain order"}, h.listEntries)
	add(h, route{method: http.MethodGet, path: seriesPath + "/audit", id: "audit", summary: "Account for every number"}, h.audit)
	add(h, route{method: http.MethodGet, path: seriesPath + "/numbers/{number}", id: "get-number", summary: "Say what became of one number"}, h.getNumber)
	operation := add(h, route{method: http.MethodGet, path: seriesPath + "/export", id: "export", summary: "Export the register"}, h.export)
	var mediaTypes []string
	for _, name := range slices.Sorted(maps.Keys(exportFormats)) {
		mediaTypes = append(mediaTypes, exportFormats[name].mediaType)
	}
	answersWith(operation, "string", mediaTypes...)
}

func wireEntries(entries []*register.Entry) []client.Entry {
	list := make([]client.Entry, len(entries))
	for i, entry := range entries {
		list[i] = export.Entry(entry)
	}
	return list
}

type entriesInput struct {
	InSeries
	Paging
}

func (h *Handler) listEntries(ctx context.Context, in *entriesInput) (*reply[client.EntryPage], error) {
	after, err := strconv.ParseInt(cmp.Or(in.After, "0"), 10, 64)
	if err != nil {
		return nil, badCursor()
	}
	entries, err := h.engine.Entries(ctx, in.Series, after, in.Limit+1)
	entries, next := page(entries, in.Limit, func(last *register.Entry) string { return strconv.FormatInt(last.Seq, 10) })
	return &reply[client.EntryPage]{client.EntryPage{Entries: wireEntries(entries), Next: next}}, err
}

type auditInput struct {
	InSeries
	Remote bool   `query:"remote" doc:"Compare with the target too, at one lookup for each document."`
	Head   string `query:"head" doc:"An earlier head hash that the chain must still contain."`
}

func (h *Handler) audit(ctx context.Context, in *auditInput) (*reply[client.Audit], error) {
	head, err := export.ParseHead(in.Head)
	if err != nil {
		return nil, err
	}
	report, err := h.engine.Audit(ctx, in.Series, head)
	if err != nil {
		return nil, err
	}
	var remote *client.RemoteAudit
	if in.Remote {
		lookups, err := h.engine.AuditRemote(ctx, in.Series, report)
		if err != nil {
			return nil, err
		}
		remote = new(client.RemoteAudit(lookups))
	}
	audit := export.Audit(in.Series, report)
	audit.Remote, audit.Halted = remote, optional(report.Halted)
	return &reply[client.Audit]{audit}, nil
}

type numberInput struct {
	InSeries
	Number string `path:"number" doc:"In full, and percent-encoded."`
}

func (h *Handler) getNumber(ctx context.Context, in *numberInput) (*reply[client.Number], error) {
	where, err := h.engine.Where(ctx, in.Series, in.Number)
	return &reply[client.Number]{client.Number{
		Number: where.Number, Prefix: where.Prefix, Period: where.Period, Ordinal: where.Ordinal,
		Fate: where.Fate, Document: wireDocument(where.Document), Entries: wireEntries(where.Acts),
	}}, err
}

type exportInput struct {
	InSeries
	Format string `query:"format" enum:"jsonl,csv,xlsx" default:"jsonl"`
}

func (h *Handler) export(ctx context.Context, in *exportInput) (*huma.StreamResponse, error) {
	snapshot, err := h.engine.Snapshot(ctx, in.Series)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(response huma.Context) {
		format := exportFormats[in.Format]
		response.SetHeader("Content-Type", format.mediaType)
		response.SetHeader("Content-Disposition", `attachment; filename="`+in.Series+"-register."+in.Format+`"`)
		if err := format.write(response.BodyWriter(), export.Source{Snapshot: snapshot, Entries: h.entriesUpTo(ctx, in.Series, snapshot.Head.Seq)}); err != nil {
			h.options.Log.Warn("an export was cut short", "series", in.Series, "error", err)
			panic(http.ErrAbortHandler) // so that the client does not take the part for the whole
		}
	}}, nil
}

// entriesUpTo reads page by page, so that a slow reader holds no transaction open.
func (h *Handler) entriesUpTo(ctx context.Context, seriesName string, last int64) iter.Seq2[*register.Entry, error] {
	return func(yield func(*register.Entry, error) bool) {
		for after := int64(0); after < last; {
			entries, err := h.engine.Entries(ctx, seriesName, after, client.MaxPageSize)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(entries) == 0 {
				return
			}
			for _, entry := range entries {
				if after = entry.Seq; after > last || !yield(entry, nil) {
					return
				}
			}
		}
	}
}

package api

import (
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/register"
)

var exportTypes = map[string]string{
	"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	"zip": "application/zip",
}

func (h *Handler) addExportRoutes() {
	for _, operation := range []*huma.Operation{
		add(h, route{method: http.MethodGet, path: seriesPath + "/export", id: "export", scope: access.Read, summary: "Export the register"}, h.exportRegister),
		add(h, route{
			method: http.MethodGet, path: seriesPath + "/export/documents", id: "export-documents", scope: access.Payloads, orScope: access.Read,
			summary: "Export the numbered documents with their totals, and for the scope payloads their buyers",
		}, h.exportDocuments),
	} {
		answersWith(operation, "string", exportTypes["csv"], exportTypes["jsonl"], exportTypes["xlsx"])
	}
	answersWith(add(h, route{
		method: http.MethodGet, path: seriesPath + "/export/bundle", id: "export-bundle", scope: access.Payloads,
		summary: "Export the register, a list of the documents and their content, as a zip",
	}, h.exportBundle), "string", exportTypes["zip"])
}

// InExport selects a series, a period and a format.
type InExport struct {
	InSeries
	BetweenDates
	Format  string `query:"format" enum:"jsonl,csv,xlsx" default:"jsonl"`
	Dialect string `query:"dialect" enum:"plain,excel,excel-semicolon" default:"plain" doc:"For csv. excel adds a byte order mark, and excel-semicolon also writes semicolons and decimal commas."`
}

func (h *Handler) exportRegister(ctx context.Context, in *InExport) (*huma.StreamResponse, error) {
	dates := query.Dates(in.BetweenDates)
	snapshot, err := h.Query.Snapshot(ctx, in.Series)
	if err := cmp.Or(err, dates.Check()); err != nil {
		return nil, err
	}
	source := export.Source{Snapshot: snapshot, Entries: h.entriesUpTo(ctx, in.Series, snapshot.Head.Seq)}
	if dates == (query.Dates{}) {
		return h.stream(*in, "register", export.RegisterTable(source), func(out io.Writer) error { return export.JSONLines(out, source) }), nil
	}
	// A part of the chain cannot be verified, so it gets no last line that would claim so.
	source.Entries = entriesWithin(source, dates)
	table := export.RegisterTable(source)
	return h.stream(*in, "register", table, table.JSONLines), nil
}

// entriesWithin goes by the issue date, and for an entry without one by the day on which it was written.
func entriesWithin(source export.Source, dates query.Dates) iter.Seq2[*register.Entry, error] {
	return func(yield func(*register.Entry, error) bool) {
		for entry, err := range source.Entries {
			if (err != nil || dates.Has(cmp.Or(entry.Date, source.Rules.Today(entry.At)))) && !yield(entry, err) {
				return
			}
		}
	}
}

// BetweenDates selects by issue date.
type BetweenDates struct {
	From string `query:"from" format:"date" doc:"The first issue date."`
	To   string `query:"to" format:"date" doc:"The last issue date."`
}

// inName is the period as a file's name has it.
func (b BetweenDates) inName() string {
	switch {
	case b.From != "" && b.To != "":
		return "-" + b.From + "-to-" + b.To
	case b.From != "":
		return "-from-" + b.From
	case b.To != "":
		return "-to-" + b.To
	}
	return ""
}

type bundleInput struct {
	InSeries
	BetweenDates
}

// exportBundle takes the register first, so that every document in it is among those that are read afterwards.
func (h *Handler) exportBundle(ctx context.Context, in *bundleInput) (*huma.StreamResponse, error) {
	snapshot, err := h.Query.Snapshot(ctx, in.Series)
	if err != nil {
		return nil, err
	}
	documents, err := h.Query.Bundled(ctx, in.Series, in.From, in.To)
	if err != nil {
		return nil, err
	}
	bundle := export.Bundle{
		Register: export.Source{Snapshot: snapshot, Entries: h.entriesUpTo(ctx, in.Series, snapshot.Head.Seq)}, From: in.From, To: in.To,
		Files: h.Query.Files(ctx, in.Series, documents), Documents: documents,
	}
	return h.download(in.Series, "bundle"+in.inName(), "zip", bundle.Write), nil
}

func (h *Handler) exportDocuments(ctx context.Context, in *InExport) (*huma.StreamResponse, error) {
	documents, err := h.Query.Dated(ctx, in.Series, in.From, in.To)
	if err != nil {
		return nil, err
	}
	if !visitOf(ctx).Has(access.Payloads) {
		documents = export.WithoutBuyers(documents)
	}
	table := export.DocumentTable(documents)
	return h.stream(*in, "documents", table, table.JSONLines), nil
}

func (h *Handler) stream(in InExport, what string, table export.Table, jsonLines func(io.Writer) error) *huma.StreamResponse {
	csv := func(out io.Writer) error { return table.CSVIn(export.Dialect(in.Dialect), out) }
	write := map[string]func(io.Writer) error{"jsonl": jsonLines, "csv": csv, "xlsx": table.XLSX}[in.Format]
	return h.download(in.Series, what+in.inName(), in.Format, write)
}

func (h *Handler) download(seriesName, what, format string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", exportTypes[format])
		response.SetHeader("Content-Disposition", `attachment; filename="`+seriesName+"-"+what+"."+format+`"`)
		if err := write(response.BodyWriter()); err != nil {
			h.Log.Warn("an export was cut short", "series", seriesName, "error", err)
			panic(http.ErrAbortHandler) // so that the client does not take the part for the whole
		}
	}}
}

// entriesUpTo reads page by page, so that a slow reader holds no transaction open.
func (h *Handler) entriesUpTo(ctx context.Context, seriesName string, last int64) iter.Seq2[*register.Entry, error] {
	return func(yield func(*register.Entry, error) bool) {
		for after := int64(0); after < last; {
			entries, err := h.Query.ExportedEntries(ctx, seriesName, after)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(entries) == 0 {
				return
			}
			for _, entry := range entries {
				after = entry.Seq
				if after > last || !yield(entry, nil) {
					return
				}
			}
		}
	}
}

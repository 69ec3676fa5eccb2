package cli

import (
	"context"
	"iter"
	"net/http"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/sheet"
)

// submitBatchBytes keeps batches well below the limit, and the command's memory small.
const submitBatchBytes = 4 << 20

// item is one submission of a file, or why it cannot be read.
type item struct {
	line int
	client.Submission
	err error
	// locate finds the cell that a server's refusal is about. It is nil for JSON.
	locate func(message string) (row int, column string)
}

// items returns the file's submissions and their count, which is -1 for JSON, since that is streamed.
func (r *issuing) items(ctx context.Context) (iter.Seq[item], int, error) {
	if r.file.table == nil {
		return mapped(readJSON(r.file.text), jsonItem), -1, nil
	}
	s, err := patiently(ctx, r.session, func() (*client.Series, error) { return r.session.Series(ctx, r.session.series) })
	if err != nil {
		return nil, 0, err
	}
	documents, count, err := r.file.table.Documents(s.Settings)
	return mapped(documents, sheetItem), count, r.file.conclude(err)
}

func mapped[From, To any](items iter.Seq[From], convert func(From) To) iter.Seq[To] {
	return func(yield func(To) bool) {
		items(func(item From) bool { return yield(convert(item)) })
	}
}

func jsonItem(value jsonValue) item {
	parsed := item{line: value.line, err: value.err}
	if parsed.err == nil {
		parsed.Submission, parsed.err = api.ReadSubmission(value.text)
	}
	return parsed
}

func sheetItem(d sheet.Document) item {
	parsed := item{line: d.Row, Submission: d.Submission, locate: d.Locate}
	if d.Refusal != nil {
		parsed.err = d.Refusal
	} else if len(d.Payload) > maxItemBytes {
		parsed.err = errItemTooLarge
	}
	return parsed
}

func (r *issuing) submitAll(ctx context.Context, items iter.Seq[item], total int) error {
	progress := r.newProgress(map[bool]string{false: "submitting", true: "checking"}[r.rehearsal != nil], total)
	defer progress.Finish() //nolint:errcheck // it only draws
	var batch []item
	var places []int
	size := 0
	flush := func() error {
		err := r.submit(ctx, batch, places)
		_ = progress.Set(len(r.lines))
		batch, places, size = nil, nil, 0
		return err
	}
	for item := range items {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// The key is copied, or it would hold on to its whole row.
		line := fileLine{Line: item.line, Key: strings.Clone(item.Key)}
		if item.err != nil {
			line.refuse(item.err)
			r.lines = append(r.lines, line)
			continue
		}
		itemSize := len(item.Payload) + len(item.Key) + len(item.CorrelationID) + len(item.Prefix) + len(item.UUID)
		if len(batch) == client.MaxBatchDocuments || size+itemSize > submitBatchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		batch, places, size = append(batch, item), append(places, len(r.lines)), size+itemSize
		r.lines = append(r.lines, line)
	}
	if err := r.file.err(); err != nil {
		return err
	}
	return flush()
}

// submit sends a batch, and writes each answer into the line at its place.
func (r *issuing) submit(ctx context.Context, batch []item, places []int) error {
	if len(batch) == 0 {
		return nil
	}
	submissions, send := make([]client.Submission, len(batch)), r.session.SubmitBatch
	for i, item := range batch {
		submissions[i] = item.Submission
	}
	if r.rehearsal != nil {
		send = r.session.DryRun
	}
	results, err := patiently(ctx, r.session, func() ([]client.Result, error) { return send(ctx, r.session.series, submissions) })
	for i, result := range results {
		line := &r.lines[places[i]]
		line.Error, line.repeat = result.Error, result.Status == http.StatusOK
		line.issuedBefore = line.repeat && result.Document.Status == client.Issued
		if line.repeat && result.Document.Archived {
			line.archived = result.Document
		}
		if r.rehearsal != nil && result.Status == http.StatusAccepted {
			r.rehearsal.admit(line, submissions[i], result.Document.UUID)
		}
		if result.Status == http.StatusAccepted {
			r.warn(*line, batch[i], result.Document.Warnings.Get())
		}
		if line.Error != nil && batch[i].locate != nil {
			line.Line, line.Column = batch[i].locate(line.Error.Detail)
		}
	}
	return err
}

// warn names the place of each warning, as a refusal would.
func (r *issuing) warn(line fileLine, submitted item, warnings []client.Warning) {
	for _, warning := range warnings {
		if submitted.locate != nil {
			line.Line, line.Column = submitted.locate(warning.Message)
		}
		r.file.complain(line, "warning: "+warning.Message)
	}
}

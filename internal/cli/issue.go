package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/nap"
)

const (
	// submitBatchBytes keeps batches well below the limit, and the command's memory small.
	submitBatchBytes = 4 << 20
	// outagePatience is how long a command keeps trying a server or database that is away.
	outagePatience = 30 * time.Second
	watchInterval  = 300 * time.Millisecond
)

func (a *app) issueCommand() *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use: "issue FILE", Short: "Submit a file of documents, and wait until they are issued", Args: cobra.ExactArgs(1),
		Long: `Submit a file of documents, and wait until each is issued or needs a person.

FILE is JSON Lines or a JSON array of submissions, or - for standard input:

  {"key": "shop:order-7", "payload": {"payable": "118.00"}}

A bad line is reported and stops no other. Running a file again issues nothing twice,
so that is how to resume. With --json, each line of the file gets a line of output,
in order: its document, or {"line", "key", "error"}.`,
		Example: "  gapless issue --sandbox --series invoices examples/invoices.jsonl\n  gapless issue --series invoices --json december.jsonl",
		RunE: a.inSeries(func(ctx context.Context, s *session, args []string) error {
			if isSpreadsheet(args[0]) {
				return wrongCallf("%s: issue reads JSON Lines or a JSON array, not spreadsheets", args[0])
			}
			text, done, err := a.openText(args[0])
			if err != nil {
				return err
			}
			defer done()
			run := &issuing{app: a, session: s, file: args[0], summary: summary{began: time.Now()}}
			if timeout > 0 {
				run.deadline = time.Now().Add(timeout)
			}
			return run.issue(ctx, text)
		}),
	}
	command.Flags().DurationVar(&timeout, "timeout", 0, "stop waiting after this long; the documents stay stored (default: no limit)")
	return command
}

// issuing is one run of a file. It keeps a key for each line, and no payloads.
type issuing struct {
	*app
	session  *session
	file     string
	deadline time.Time

	lines []fileLine
	// stopped is why there is no more point in waiting.
	stopped string
	summary
}

type fileLine struct {
	Line  int             `json:"line"`
	Key   string          `json:"key,omitempty"`
	Error *client.Problem `json:"error"`
	// issuedBefore: it was a repeat of a document that had been issued.
	issuedBefore bool
}

func (r *issuing) issue(ctx context.Context, text io.Reader) error {
	// Workers start once all is queued, so that no late date in the file gets ahead of an earlier one.
	if err := r.submitAll(ctx, text); err != nil {
		return r.interrupted(ctx, err)
	}
	if len(r.lines) == 0 {
		return wrongCallf("%s has no submissions", r.file)
	}
	r.session.runWorkers(ctx)
	progress := r.newProgress("issuing", len(r.lines))
	done := 0
	for lines := range slices.Chunk(r.lines, client.MaxPageSize) {
		documents, err := r.await(ctx, lines, func(rested int) { _ = progress.Set(done + rested) }, progress)
		if _ = progress.Clear(); err != nil {
			return r.interrupted(ctx, err)
		}
		for _, line := range lines {
			r.report(line, documents[line.Key])
		}
		done += len(lines)
	}
	_ = progress.Finish()
	return r.summarise(ctx)
}

func (r *issuing) interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return fmt.Errorf("%w (what was submitted stays stored; run the same command again to go on)", err)
}

func (r *issuing) submitAll(ctx context.Context, text io.Reader) error {
	progress := r.newProgress("submitting", -1)
	defer progress.Finish() //nolint:errcheck // it only draws
	var batch []client.Submission
	var places []int
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		results, err := patiently(ctx, func() ([]client.Result, error) { return r.session.SubmitBatch(ctx, r.session.series, batch) })
		for i, result := range results {
			line := &r.lines[places[i]]
			line.Error, line.issuedBefore = result.Error, result.Error == nil && result.Document.Status == client.Issued
		}
		_ = progress.Add(len(batch))
		batch, places, size = nil, nil, 0
		return err
	}
	for item := range readItems(text) {
		r.lines = append(r.lines, fileLine{Line: item.line, Key: item.Key})
		if item.err != nil {
			r.lines[len(r.lines)-1].Error = api.Problem(fault.CodeOf(item.err), item.err.Error())
			continue
		}
		itemSize := len(item.Payload) + len(item.Key) + len(item.CorrelationID) + len(item.Prefix) + len(item.UUID)
		if len(batch) == client.MaxBatchDocuments || size+itemSize > submitBatchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		batch, places, size = append(batch, item.Submission), append(places, len(r.lines)-1), size+itemSize
	}
	return flush()
}

// patiently repeats a request that is safe to repeat, while the server or its database is away.
func patiently[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for began := time.Now(); ; nap.For(ctx, time.Second) {
		result, err := request()
		problem, refused := errors.AsType[*client.Problem](err)
		away := refused && problem.Temporary() || errors.As(err, new(*url.Error))
		if !away || ctx.Err() != nil || time.Since(began) > outagePatience {
			return result, err
		}
	}
}

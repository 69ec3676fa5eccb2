package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/fault"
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
		Example: "  gapless issue --sandbox examples/invoices.jsonl\n  gapless issue --series invoices --json december.jsonl",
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

// await returns the lines' documents once none will move by itself.
func (r *issuing) await(ctx context.Context, lines []fileLine, advanced func(rested int), progress *progressbar.ProgressBar) (map[string]*client.Document, error) {
	var keys []string
	for _, line := range lines {
		if line.Error == nil {
			keys = append(keys, line.Key)
		}
	}
	documents := make(map[string]*client.Document, len(keys))
	for lastProgress, told := time.Now(), ""; len(keys) > 0; {
		began, wait := time.Now(), watchInterval
		if r.stopped != "" {
			wait = 0
		}
		found, err := patiently(ctx, func() ([]client.Document, error) { return r.session.GetMany(ctx, r.session.series, keys, wait) })
		if err != nil {
			return nil, err
		} else if len(found) < len(keys) {
			return nil, errors.New("documents that were acknowledged are gone: the database was restored meanwhile")
		}
		var waiting []string
		var blocker string
		for _, d := range found {
			if documents[d.Key] = &d; unsettled(&d) {
				waiting, blocker = append(waiting, d.Key), cmp.Or(blocker, d.BlockedBy)
			}
		}
		if r.stopped != "" {
			break
		}
		if advanced(len(lines) - len(waiting)); len(waiting) < len(keys) {
			lastProgress = time.Now()
		} else if err := r.checkProspects(ctx, found); err != nil {
			return nil, err
		} else {
			// A pending document does not make the server wait.
			pause(ctx, watchInterval-time.Since(began))
		}
		if !r.deadline.IsZero() && time.Now().After(r.deadline) && len(waiting) > 0 {
			r.stopped = "--timeout has passed"
		}
		if keys = waiting; time.Since(lastProgress) > 2*time.Second && blocker != "" && blocker != told {
			_ = progress.Clear()
			fmt.Fprintf(r.errOut, "waiting: %s\n", printable(blocker))
			lastProgress, told = time.Now(), blocker
		}
	}
	return documents, nil
}

func unsettled(d *client.Document) bool {
	return slices.Contains([]client.Status{client.Queued, client.Sending, client.Uncertain, client.Pending, client.Revoking}, d.Status)
}

// checkProspects sets stopped if the documents wait for a person.
func (r *issuing) checkProspects(ctx context.Context, waiting []client.Document) error {
	// Without blocked_by, a document is under way or waits only for its turn.
	if slices.ContainsFunc(waiting, func(d client.Document) bool { return d.BlockedBy == "" }) {
		return nil
	}
	s, err := patiently(ctx, func() (*client.Series, error) { return r.session.Series(ctx, r.session.series) })
	switch {
	case err != nil:
	case s.State != client.Active:
		r.stopped = fmt.Sprintf("series %s is %s: %s", s.Name, s.State, *s.Reason)
	case s.Ordered && s.OnReject == "hold" && s.Counts[client.Held] > 0 && s.Counts[client.Sending]+s.Counts[client.Uncertain]+s.Counts[client.Pending] == 0:
		r.stopped = fmt.Sprintf("series %s is ordered, and has a held document", s.Name)
	}
	return err
}

// patiently repeats a request that is safe to repeat, while the server or its database is away.
func patiently[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for began := time.Now(); ; pause(ctx, time.Second) {
		result, err := request()
		problem, refused := errors.AsType[*client.Problem](err)
		away := refused && problem.Temporary() || errors.As(err, new(*url.Error))
		if !away || ctx.Err() != nil || time.Since(began) > outagePatience {
			return result, err
		}
	}
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

const (
	watchInterval = 300 * time.Millisecond
)

func (a *app) issueCommand() *cobra.Command {
	var timeout time.Duration
	var dryRun bool
	var reading fileOptions
	command := &cobra.Command{
		Use: "issue FILE", Short: "Submit a file of documents, and wait until they are issued", Args: cobra.ExactArgs(1),
		Long: `Submit a file of documents, and wait until each is issued or needs a person.

FILE is CSV, XLSX, JSON Lines or a JSON array of submissions, or - for standard input:

  {"key": "shop:order-7", "payload": {"payable": "118.00"}}

In a spreadsheet, one column is the key and the other cells are the payload. For a ubl-tr
series the rows of one key are one document's lines; start from examples/invoices.csv.

FILE may also be one XML document. Its key is --key, or else its name without the extension.

A bad document is reported, and does not stop the others. To resume, run the same file
again: nothing is issued twice. With --json, each document of the file gets a line of output,
in order: the document, or {"line", "column", "key", "error"}.`,
		Example: "  gapless issue --sandbox --series invoices examples/invoices.csv\n  gapless issue --series invoices --dry-run december.xlsx\n" +
			"  gapless issue --series invoices --encoding windows-1254 --decimal comma december.csv",
		RunE: a.inSeries(func(ctx context.Context, s *session, args []string) error {
			// Unlike a server's, this heap grows with the file, so room for garbage would too.
			debug.SetGCPercent(50)
			run := &issuing{app: a, session: s, summary: summary{began: time.Now()}}
			if timeout > 0 {
				run.deadline = time.Now().Add(timeout)
			}
			if dryRun {
				run.rehearsal = newRehearsal()
			}
			var err error
			if run.file, err = a.openInput(args[0], reading); err != nil {
				return err
			}
			defer run.file.close()
			return run.issue(ctx)
		}),
	}
	flags := command.Flags()
	flags.DurationVar(&timeout, "timeout", 0, "stop waiting after this long; the documents stay stored (default: no limit)")
	flags.BoolVar(&dryRun, "dry-run", false, "check the whole file, and issue nothing")
	flags.StringVar(&reading.Decimal, "decimal", "", "the decimal `mark` in a spreadsheet's texts: point or comma (default: detected from the file)")
	flags.StringArrayVar(&reading.Ignore, "ignore", nil, "ignore this `column` of a spreadsheet; may be repeated")
	reading.addFlags(command)
	return command
}

// issuing is one run of a file. It keeps a key for each line, and no payloads.
type issuing struct {
	*app
	session  *session
	file     *inputFile
	deadline time.Time
	// rehearsal is nil unless this is a dry run.
	rehearsal *rehearsal

	lines []fileLine
	// stopped is why there is no more point in waiting.
	stopped string
	summary
}

func (r *issuing) issue(ctx context.Context) error {
	items, total, err := r.items(ctx)
	if err != nil {
		return err
	}
	// Workers start once all is queued, so that no late date in the file gets ahead of an earlier one.
	if err := r.submitAll(ctx, items, total); err != nil {
		return r.interrupted(ctx, err)
	}
	if len(r.lines) == 0 {
		return wrongCallf("%s has no submissions", r.file.path)
	} else if r.rehearsal != nil {
		return r.reportRehearsal()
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
	if r.rehearsal != nil {
		return err
	}
	return fmt.Errorf("%w (what was submitted stays stored; run the same command again to continue)", err)
}

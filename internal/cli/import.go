package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
)

func (a *app) importCommand() *cobra.Command {
	var reading fileOptions
	var columns []string
	command := &cobra.Command{
		Use: "import FILE", Short: "Record a former system's documents as issued", Args: cobra.ExactArgs(1),
		Long: `Record a former system's documents as issued, and move the counters past them. An imported
key is never issued again, whatever its payload. Nothing is sent to the target.

Import before the series issues anything, or pause it first. Otherwise the series may
issue a number that the former system has already used.

FILE is CSV, XLSX, JSON Lines or a JSON array, or - for standard input. The rows may be in any
order. Each row has key, number, issue_date and, if known, uuid. Use --column if your columns
have other names. Other columns are ignored.

Holes (missing numbers) and duplicates are reported with their rows, and the exit status is then 1.
Importing a file again changes nothing, and a later file can fill a hole.`,
		Example: "  gapless series pause invoices --reason 'importing the history'\n  gapless import --series invoices history.xlsx\n" +
			"  gapless series resume invoices\n  gapless import --key Order --column number='Invoice No' --column issue_date=Date old.csv",
		RunE: a.inSeries(func(ctx context.Context, s *session, args []string) error {
			if err := reading.nameColumns(columns); err != nil {
				return err
			}
			file, err := a.openInput(args[0], reading)
			if err != nil {
				return err
			}
			defer file.close()
			formers, err := readFormers(file, reading.Options)
			if err != nil {
				return err
			} else if len(formers) == 0 {
				return wrongCallf("%s has no documents", file.path)
			}
			return (&importing{app: a, session: s, file: file, formers: formers}).run(ctx)
		}),
	}
	reading.addFlags(command)
	command.Flags().StringArrayVar(&columns, "column", nil, "`FIELD=NAME` reads key, number, issue_date or uuid from the column NAME; may be repeated")
	return command
}

// importing is one run of a former system's export.
type importing struct {
	*app
	session *session
	file    *inputFile
	rules   *series.Rules
	// formers are in the file's order, and sorted in that of their numbers.
	formers, sorted []*former
	// These have the first line that took each key and each number.
	keyHolders, numberHolders map[string]int
	// latest is the slot of the last document that was not refused.
	latest     series.Slot
	holes      []inheritedHole
	notes      []string
	lostAnswer bool
}

func (m *importing) run(ctx context.Context) error {
	s, err := patiently(ctx, m.session, func() (*client.Series, error) { return m.session.Series(ctx, m.session.series) })
	if err != nil {
		return err
	} else if m.rules, err = numberRules(s); err != nil {
		return err
	}
	if s.State == client.Active && (m.session.node == nil || s.Counts[client.Queued] > 0) {
		fmt.Fprintf(m.errOut, "series %s is active; if anything submits to it, pause it until its whole history is imported\n", s.Name)
	}
	m.sorted, m.keyHolders, m.numberHolders = inOrderOfNumber(m.formers, m.rules), map[string]int{}, map[string]int{}
	progress := m.newProgress("importing", len(m.sorted))
	for batch := range slices.Chunk(m.sorted, client.MaxBatchDocuments) {
		if err = m.send(ctx, batch); err != nil {
			break
		}
		_ = progress.Add(len(batch))
	}
	if _ = progress.Finish(); err == nil {
		return m.report(ctx)
	} else if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	// The next run finds these holes recorded, and would not tell of them.
	m.complainOfHoles()
	return fmt.Errorf("%w (what was imported stays; run the same command again to continue)", err)
}

func (m *importing) send(ctx context.Context, batch []*former) error {
	documents := make([]client.FormerDocument, len(batch))
	for i, f := range batch {
		documents[i] = f.document
	}
	tries := 0
	answer, err := patiently(ctx, m.session, func() (*client.ImportResult, error) {
		tries++
		return m.session.Import(ctx, m.session.series, documents)
	})
	if err != nil {
		return err
	}
	for i, result := range answer.Results {
		m.record(batch[i], result)
	}
	// The server reports a hole once, and may have done so in the answer that was lost.
	if tries > 1 && slices.ContainsFunc(batch, func(f *former) bool { return f.repeat }) {
		m.lostAnswer = true
		m.notes = append(m.notes, fmt.Sprintf("an answer was lost, so holes up to %s may be unreported; 'gapless verify' counts them as external", batch[len(batch)-1].document.Number))
	}
	m.notes = append(m.notes, answer.Notes...)
	return m.findHoles(ctx, batch, answer.Holes)
}

func (m *importing) record(f *former, result client.Result) {
	f.Error, f.repeat = result.Error, result.Status == http.StatusOK
	// The server takes a key with its number for a repeat, whatever the rest says.
	if d, given := result.Document, f.document; f.repeat && (d.IssueDate != given.IssueDate || given.UUID != "" && !strings.EqualFold(d.UUID, given.UUID)) {
		f.refuse(fault.New(fault.KeyTaken, "a duplicate: key %q is already %s with issue_date %s and uuid %s", d.Key, d.Number, d.IssueDate, d.UUID))
	}
	byKey, byNumber := m.keyHolders[f.Key], m.numberHolders[f.document.Number]
	switch {
	case f.Error == nil && byKey == 0:
		m.keyHolders[f.Key], m.numberHolders[f.document.Number] = f.Line, f.Line
	case f.Error == nil:
	case result.Document != nil && result.Document.Status == client.Queued:
		f.Error.Detail += "; cancel it before the series resumes, or it is issued a second time"
	case f.Error.Code == client.CodeKeyTaken && byKey > 0:
		f.Error.Detail += "; see " + m.file.place(byKey)
	case f.Error.Code == client.CodeNumberUsed && byNumber > 0:
		f.Error.Detail += "; see " + m.file.place(byNumber)
	}
}

package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) exportCommand() *cobra.Command {
	var format, path, from, to string
	var documents bool
	command := &cobra.Command{
		Use: "export", Short: "Write the register for an auditor, or the documents for an accountant", Args: cobra.NoArgs,
		Long: `Write a series' register to standard output or a file. jsonl has one entry a line, then
a line with the count and the head hash; 'gapless verify --file' audits it anywhere.

With --documents, write the numbered documents with buyer and totals instead.`,
		Example: "  gapless export --series invoices --out invoices.jsonl\n  gapless export --series invoices --format xlsx --out invoices.xlsx\n" +
			"  gapless export --series invoices --documents --from 2026-12-01 --to 2026-12-31 --out december.xlsx",
		PreRun: func(*cobra.Command, []string) { a.needsDatabase = true },
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error {
			if format == "" && isSpreadsheet(path) {
				format = strings.ToLower(filepath.Ext(path))[1:]
			}
			write := func(out io.Writer) error { return invalidIsWrongCall(s.Export(ctx, s.series, format, out)) }
			if documents {
				write = func(out io.Writer) error {
					return invalidIsWrongCall(s.ExportDocuments(ctx, s.series, format, from, to, out))
				}
			} else if from+to != "" {
				return wrongCallf("--from and --to go with --documents; the register is exported whole")
			}
			if path == "" {
				return write(a.out)
			}
			return writeWhole(path, write)
		}),
	}
	command.Flags().StringVar(&format, "format", "", "jsonl, csv or xlsx (default: by the name of --out, or else jsonl)")
	command.Flags().StringVar(&path, "out", "", "write to this `file`")
	command.Flags().BoolVar(&documents, "documents", false, "write the documents, with buyer and totals")
	command.Flags().StringVar(&from, "from", "", "the first issue `date`, as YYYY-MM-DD")
	command.Flags().StringVar(&to, "to", "", "the last issue `date`")
	return command
}

// writeWhole leaves the file as it was unless all of it was written.
func writeWhole(path string, write func(io.Writer) error) error {
	isExport := isSpreadsheet(path) || strings.EqualFold(filepath.Ext(path), ".jsonl")
	if old, err := os.Stat(path); err == nil && (!old.Mode().IsRegular() || old.Size() > 0 && !isExport) {
		return wrongCallf("%s exists, and only a .jsonl, .csv or .xlsx file is replaced", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".unfinished-export-*")
	if err != nil {
		return wrongCallf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func isSpreadsheet(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".csv" || extension == ".xlsx"
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) exportCommand() *cobra.Command {
	var wanted client.ExportRequest
	var path, bundle string
	var documents bool
	command := &cobra.Command{
		Use: "export", Short: "Write the register for an auditor, or the documents for an accountant", Args: cobra.NoArgs,
		Long: `Write a series' register to standard output or a file. jsonl has one entry per line, then
a line with the count and the head hash. 'gapless verify --file' audits it without a database.
With --from or --to it is an extract, which has no such line and cannot be audited.

With --documents, write the numbered documents with buyer and totals instead. With --bundle,
write a zip with the register, a list and every document, not encrypted.`,
		Example: "  gapless export --series invoices --out invoices.jsonl\n  gapless export --series invoices --format xlsx --out invoices.xlsx\n" +
			"  gapless export --series invoices --documents --from 2026-12-01 --to 2026-12-31 --out december.xlsx\n  gapless export --series invoices --bundle invoices.zip",
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error {
			switch {
			case bundle != "":
				wanted.Of, path = "bundle", bundle
			case documents:
				wanted.Of = "documents"
			default:
				wanted.Of = "register"
			}
			if bundle == "" && wanted.Format == "" && isSpreadsheet(path) {
				wanted.Format = strings.ToLower(filepath.Ext(path))[1:]
			}
			if wanted.Dialect != "" && wanted.Format != "csv" {
				return wrongCallf("--dialect is only for the format csv")
			}
			write := func(out io.Writer) error { return s.export(ctx, wanted, out) }
			if path == "" {
				return write(a.out)
			}
			return writeWhole(path, write)
		}),
	}
	command.Flags().StringVar(&wanted.Format, "format", "", "jsonl, csv or xlsx (default: by the name of --out, or else jsonl)")
	command.Flags().StringVar(&wanted.Dialect, "dialect", "", "for csv: plain, excel or excel-semicolon (default: plain)")
	command.Flags().StringVar(&path, "out", "", "write to this `file`")
	command.Flags().BoolVar(&documents, "documents", false, "write the documents, with buyer and totals")
	command.Flags().StringVar(&wanted.From, "from", "", "the first issue `date`, as YYYY-MM-DD")
	command.Flags().StringVar(&wanted.To, "to", "", "the last issue `date`")
	command.Flags().StringVar(&bundle, "bundle", "", "write the register and the documents to this zip `file`")
	for _, other := range []string{"format", "dialect", "out", "documents"} {
		command.MarkFlagsMutuallyExclusive("bundle", other)
	}
	return command
}

func (s *session) export(ctx context.Context, wanted client.ExportRequest, out io.Writer) error {
	_, content, err := s.OpenExport(ctx, s.series, wanted)
	if err != nil {
		return invalidIsWrongCall(err)
	}
	defer content.Close()
	if _, err := io.Copy(out, content); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

// writeWhole leaves the file as it was unless all of it was written.
func writeWhole(path string, write func(io.Writer) error) error {
	isExport := isSpreadsheet(path) || slices.Contains([]string{".jsonl", ".zip"}, strings.ToLower(filepath.Ext(path)))
	if old, err := os.Stat(path); err == nil && (!old.Mode().IsRegular() || old.Size() > 0 && !isExport) {
		return wrongCallf("%s exists, and only a .jsonl, .csv, .xlsx or .zip file is replaced", path)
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

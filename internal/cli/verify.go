package cli

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
)

func (a *app) verifyCommand() *cobra.Command {
	var options client.AuditOptions
	var file string
	inDatabase := a.connected(func(ctx context.Context, s *session, _ []string) error { return a.verifySeries(ctx, s, options) })
	command := &cobra.Command{
		Use: "verify", Short: "Audit the register: check its hash chain, and that no number is missing", Args: cobra.NoArgs,
		Long: `Recompute the register's hash chain and check that no number is missing, in every series or in
one. With --remote, also compare each document with the target. With --file, audit a
jsonl export or a bundle instead, with no database. With --json, print one audit per line.`,
		Example: "  gapless verify --remote\n  gapless verify --file invoices.jsonl --head 9f2c...",
		RunE: func(command *cobra.Command, args []string) error {
			head, err := export.ParseHead(options.Head)
			switch {
			case err != nil:
				return err
			case file != "":
				return a.verifyFile(file, head)
			}
			return inDatabase(command, args)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.Remote, "remote", false, "also compare with the target, which makes two lookups for each document")
	flags.BoolVar(&options.Payloads, "payloads", false, "also decrypt every payload, and compare it with its hash")
	flags.StringVar(&options.Head, "head", "", "an earlier head `hash`, which the chain must still contain")
	flags.StringVar(&file, "file", "", "audit this jsonl `export`, or this bundle")
	command.MarkFlagsMutuallyExclusive("file", "remote")
	command.MarkFlagsMutuallyExclusive("file", "payloads")
	return command
}

func (a *app) verifyFile(path string, head []byte) error {
	if isSpreadsheet(path) {
		return wrongCallf("%s: only an export in the format jsonl, or a bundle, can be verified", path)
	}
	if strings.EqualFold(filepath.Ext(path), ".zip") {
		return a.verifyBundle(path, head)
	}
	text, done, err := a.openText(path)
	if err != nil {
		return err
	}
	defer done()
	audit, err := export.Verify(text, head)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return a.showAudit(&audit)
}

func (a *app) verifyBundle(path string, head []byte) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return wrongCallf("%s: %w", path, err)
	}
	defer archive.Close()
	audit, err := export.VerifyBundle(&archive.Reader, head)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return a.showAudit(&audit)
}

func (a *app) verifySeries(ctx context.Context, s *session, options client.AuditOptions) (err error) {
	named := a.series
	if options.Head != "" {
		if named, err = s.chooseSeries(ctx, named); err != nil {
			return err
		}
	}
	all, err := s.allSeries(ctx, named, "")
	if err != nil {
		return err
	} else if len(all) == 0 {
		return wrongCallf("there is no series to verify")
	}
	var findings error
	for _, series := range all {
		audit, err := s.Audit(ctx, series.Name, options)
		if err != nil {
			return err
		}
		findings = cmp.Or(a.showAudit(audit), findings)
	}
	return findings
}

func verdict(audit *client.Audit) string {
	if !audit.OK {
		return "FAILS its audit"
	}
	var open int64
	for _, counter := range audit.Counters {
		open += counter.Open
	}
	if open > 0 {
		return "no gap and no duplicate; " + plural(open, "number") + " still open"
	}
	return "no gap and no duplicate"
}

func (a *app) showAudit(audit *client.Audit) error {
	a.print(audit, func() {
		fmt.Fprintf(a.out, "%s: %s\n", printable(cmp.Or(audit.Series, "the file")), verdict(audit))
		if len(audit.Counters) > 0 {
			t := newTable(a.out, "  PREFIX", "PERIOD", "FIRST", "LAST", "ISSUED", "VOIDED", "EXTERNAL", "OPEN", "MISSING")
			for _, c := range audit.Counters {
				t.row("  "+cmp.Or(c.Prefix, "-"), cmp.Or(c.Period, "-"), c.First, c.Last, c.Issued, c.Voided, c.External, c.Open, c.MissingCount)
			}
			t.end()
		}
		a.printFindings(audit)
		if audit.Halted != nil {
			fmt.Fprintf(a.out, "  The series is halted, and may differ from its target until it is reconciled: %s\n", printable(*audit.Halted))
		}
		if audit.ChainOK {
			fmt.Fprintf(a.out, "  The chain of %s is intact. Head: %s\n", plural(audit.Entries, "entry"), cmp.Or(audit.Head, "none"))
		}
		if p := audit.Payloads; p != nil {
			fmt.Fprintf(a.out, "  Payloads that match their hashes: %d. Erased: %d.\n", p.Checked, p.Erased)
		}
		if r := audit.Remote; r != nil && r.Checked+r.Unverifiable > 0 {
			fmt.Fprintf(a.out, "  The target answered %s.\n", plural(r.Checked, "lookup"))
			if r.Unverifiable > 0 {
				fmt.Fprintf(a.out, "  Not compared: %d, because the target has no lookup by number, no longer has the record, or never had an imported document.\n", r.Unverifiable)
			}
			for _, name := range r.Gone {
				fmt.Fprintf(a.out, "  Target %s no longer exists, so its documents were not compared.\n", printable(name))
			}
		}
	})
	if !audit.OK {
		return errFindings
	}
	return nil
}

func (a *app) printFindings(audit *client.Audit) {
	const shown = 20
	for _, c := range audit.Counters {
		if listed := c.Missing[:min(len(c.Missing), shown)]; len(listed) > 0 {
			fmt.Fprintf(a.out, "  Missing: %s%s\n", printable(strings.Join(listed, ", ")), andMore(c.MissingCount-int64(len(listed))))
		}
	}
	problems := audit.Problems[:min(len(audit.Problems), shown)]
	for _, problem := range problems {
		fmt.Fprintf(a.out, "  Problem: %s\n", printable(problem))
	}
	if more := int64(audit.ProblemCount - len(problems)); more > 0 {
		fmt.Fprintf(a.out, " %s\n", andMore(more))
	}
}

func andMore(count int64) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", count)
}

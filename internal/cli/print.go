package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
)

// print writes value with --json, and otherwise calls forPeople.
func (a *app) print(value any, forPeople func()) {
	if a.json {
		a.printJSON(value)
	} else {
		forPeople()
	}
}

func (a *app) printJSON(value any) {
	_ = compatjson.WriteLineUnescaped(a.out, value) // a closed pipe ends the process by its signal
}

// printable keeps a key, a reason or a target's message from steering the terminal or breaking a table.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// write prints content as it is, unless getting it has failed.
func (a *app) write(content []byte, err error) error {
	if err == nil {
		_, err = a.out.Write(content)
	}
	return err
}

func moment(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05.000Z") }

type table struct{ *tabwriter.Writer }

func newTable(out io.Writer, header ...any) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		t.row(header...)
	}
	return t
}

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if at, ok := cell.(time.Time); ok {
			cell = moment(at)
		}
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}

// field is a row of a name and a value, unless the value is empty.
func (t table) field(name string, value any) {
	if value != "" {
		t.row(name, value)
	}
}

func (t table) end() { _ = t.Flush() }

func (a *app) printDocument(d *client.Document) {
	a.print(d, func() {
		t := newTable(a.out)
		defer t.end()
		t.field("key", d.Key)
		t.field("status", d.Status)
		t.field("number", d.Number)
		t.field("issue date", d.IssueDate)
		t.field("kind", d.Kind)
		t.field("type", d.Type)
		if sums := d.Totals; sums != nil {
			t.field("payable", fmt.Sprintf("%s %s (net %s, VAT %s, withheld %s)", sums.Payable, d.Currency, sums.Net, sums.VAT, sums.Withholding))
			for _, tax := range sums.Taxes.Get() {
				t.field("tax "+tax.Code, tax.Amount+" "+tax.Name)
			}
			t.field("VAT not collected", sums.UncollectedVAT)
		}
		for _, warning := range d.Warnings.Get() {
			t.field("warning", warning.Message)
		}
		t.field("delivery", deliveryOf(d))
		if d.Archived {
			t.field("archived", "yes")
		}
		if d.Erased {
			t.field("payload", "not stored")
		}
		t.field("error", errorOf(d))
		t.field("blocked by", d.BlockedBy)
		t.field("actions", strings.Join(d.Actions.List(), ", "))
		t.field("series", d.Series)
		t.field("uuid", d.UUID)
		t.field("reference", d.Reference)
		details := d.Details.Get()
		for _, name := range slices.Sorted(maps.Keys(details)) {
			t.field(printable(name), details[name])
		}
		t.field("attempts", d.Attempts)
		t.field("created", d.CreatedAt)
		t.field("updated", d.UpdatedAt)
	})
}

func errorOf(d *client.Document) string {
	if d.Error == nil {
		return ""
	}
	return d.Error.Code + ": " + d.Error.Message
}

func deliveryOf(d *client.Document) string {
	if d.Delivery == nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSpace(d.Delivery.Stage+" "+d.Delivery.Code)+": "+d.Delivery.Message, ": ")
}

func plural[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		noun = stem + "ie"
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// newProgress draws on standard error, if that is a terminal. A total of -1 is unknown.
func (a *app) newProgress(description string, total int) *progressbar.ProgressBar {
	file, ok := a.errOut.(*os.File)
	return progressbar.NewOptions(total,
		progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd())) && total != 0),
		progressbar.OptionSetWriter(a.errOut), progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0))
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) getCommand() *cobra.Command {
	var wait time.Duration
	var history, payload, xml, signed, html, pdf bool
	var number string
	command := &cobra.Command{
		Use: "get {KEY | --number NUMBER}", Short: "Show a document, or what happened to a number",
		Example: "  gapless get shop:order-7\n  gapless get shop:order-7 --history\n  gapless get --number ABC2026000001454",
		Args:    keyOrFlag("number"),
		RunE: a.inSeries(func(ctx context.Context, s *session, args []string) error {
			switch {
			case len(args) == 0:
				return a.showNumber(s.Number(ctx, s.series, number))
			case history:
				return a.showHistory(s.History(ctx, s.series, args[0]))
			case xml:
				return a.write(s.XML(ctx, s.series, args[0]))
			case signed:
				return a.write(s.SignedXML(ctx, s.series, args[0]))
			case html:
				return a.write(s.HTML(ctx, s.series, args[0]))
			case pdf:
				return a.write(s.PDF(ctx, s.series, args[0]))
			case payload:
				content, err := s.Payload(ctx, s.series, args[0])
				if err == nil {
					fmt.Fprintf(a.out, "%s\n", content)
				}
				return err
			}
			d, err := s.Get(ctx, s.series, args[0], wait)
			if err == nil {
				a.printDocument(d)
			} else if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Code == client.CodeNotFound {
				err = fmt.Errorf("%w; to look up a number, use --number", err)
			}
			return invalidIsWrongCall(err)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&number, "number", "", "a full `number`, instead of a key")
	flags.BoolVar(&history, "history", false, "show every attempt and action")
	flags.BoolVar(&payload, "payload", false, "print the payload, as it was given")
	flags.BoolVar(&xml, "xml", false, "print the XML, as it is sent")
	flags.BoolVar(&signed, "signed-xml", false, "print the XML as the integrator has signed it")
	flags.BoolVar(&html, "html", false, "print a page of HTML, to read or to print on A4")
	flags.BoolVar(&pdf, "pdf", false, "write the integrator's PDF to standard output")
	flags.DurationVar(&wait, "wait", 0, "wait this long while the document is queued, sending, uncertain or revoking")
	command.MarkFlagsMutuallyExclusive("number", "history", "payload", "xml", "signed-xml", "html", "pdf", "wait")
	return command
}

// keyOrFlag wants one argument, or the flag in its place.
func keyOrFlag(flag string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) > 1 || command.Flags().Changed(flag) == (len(args) == 1) {
			return fmt.Errorf("give one key, or --%s", flag)
		}
		return nil
	}
}

var fateMeanings = map[string]string{
	"open":      "it has no final status yet",
	"released":  "it waits for another document, or to be voided",
	"external":  "it was used outside gapless",
	"unused":    "the series has not used it yet",
	"inherited": "a former system gave it, before the series went on from its last number",
	"missing":   "there is no record of it; run gapless verify",
}

func (a *app) showNumber(number *client.Number, err error) error {
	if err != nil {
		return err
	}
	a.print(number, func() {
		fmt.Fprintln(a.out, printable(strings.TrimSuffix(number.Number+" is "+number.Fate+": "+fateMeanings[number.Fate], ": ")))
		if number.Document != nil {
			fmt.Fprintln(a.out)
			a.printDocument(number.Document)
		}
		if len(number.Entries) > 0 {
			fmt.Fprintln(a.out)
			t := newTable(a.out, "ENTRY", "AT", "KIND", "KEY OR UUID", "ACTOR", "REASON")
			for _, e := range number.Entries {
				t.row(e.Seq, e.At, e.Kind, cmp.Or(e.Key, e.UUID), e.Actor, e.Reason)
			}
			t.end()
		}
	})
	if number.Fate == "missing" {
		return errFindings
	}
	return nil
}

func (a *app) showHistory(history *client.History, err error) error {
	if err != nil {
		return err
	}
	a.print(history, func() {
		t := newTable(a.out, "AT", "EVENT", "STATUS", "NUMBER", "DETAIL")
		for _, e := range history.History {
			event := e.Event
			if e.Attempt > 0 {
				event = fmt.Sprintf("%s %d", e.Event, e.Attempt)
			}
			if e.Actor != "" {
				event += " by " + e.Actor
			}
			details := slices.DeleteFunc([]string{e.Outcome, e.Detail, e.Reason}, func(text string) bool { return text == "" })
			t.row(e.At, event, e.Status, e.Number, strings.Join(details, ": "))
		}
		t.end()
	})
	return nil
}

func (a *app) listCommand() *cobra.Command {
	var options client.ListOptions
	var order string
	var limit int
	command := &cobra.Command{
		Use: "list", Short: "List documents", Args: cobra.NoArgs,
		Long:    "List documents, in order of arrival or of number. With --json, print one per line.",
		Example: "  gapless list --status held\n  gapless list --order newest --limit 20\n  gapless list --from 2026-12-01 --to 2026-12-31 --type IADE",
		RunE: a.inSeries(func(ctx context.Context, s *session, _ []string) error {
			options.ByNumber, options.Newest = order == "number", order == "newest"
			if !options.ByNumber && !options.Newest && order != "arrival" || limit < 0 {
				return wrongCallf("--order must be arrival, newest or number, and --limit must not be negative")
			}
			return a.list(ctx, s, options, cmp.Or(limit, math.MaxInt))
		}),
	}
	flags := command.Flags()
	flags.StringVar((*string)(&options.Status), "status", "", "only documents with this `status`")
	flags.StringVar(&options.Number, "number", "", "only the document with this `number`")
	flags.BoolVar(&options.Undelivered, "undelivered", false, "only documents with a failed delivery that nobody has acknowledged yet")
	flags.StringVar(&options.From, "from", "", "only numbered documents dated this `day` or later, as YYYY-MM-DD")
	flags.StringVar(&options.To, "to", "", "only numbered documents dated this `day` or earlier")
	flags.StringVar(&options.Kind, "kind", "", "only documents of this `kind`, such as earsiv")
	flags.StringVar(&options.Type, "type", "", "only documents of this `type`, such as IADE")
	flags.StringVar(&options.Delivery, "delivery", "", "only documents at this delivery `stage`, such as at_buyer")
	flags.StringVar(&order, "order", "arrival", "arrival, newest or number; number lists only numbered documents")
	flags.IntVar(&limit, "limit", 0, "at most this many (default: all)")
	return command
}

var documentHeader = []any{"NUMBER", "DATE", "STATUS", "KEY", "NOTE"}

func documentCells(d client.Document) []any {
	return []any{cmp.Or(d.Number, "-"), cmp.Or(d.IssueDate, "-"), d.Status, d.Key, cmp.Or(errorOf(&d), d.BlockedBy, deliveryOf(&d))}
}

func (a *app) list(ctx context.Context, s *session, options client.ListOptions, limit int) error {
	return printAll(a, func(wanted client.Page) ([]client.Document, *string, error) {
		options.Page = client.Page{After: wanted.After, Limit: min(limit, wanted.Limit)}
		page, err := s.List(ctx, s.series, options)
		if err != nil {
			return nil, nil, err
		}
		if limit -= len(page.Documents); limit == 0 {
			page.Next = nil
		}
		return page.Documents, page.Next, nil
	}, documentHeader, documentCells)
}

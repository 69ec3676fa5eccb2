package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

const payloadUsage = "a `file` with the sample's payload, as JSON or XML (default: a small one)"

func (a *app) readSample(path string) (sample client.Sample, err error) {
	sample.Series = a.series
	if path != "" {
		sample.Payload, err = a.readPayload(path)
	}
	return sample, err
}

func (a *app) conformCommand() *cobra.Command {
	var name, payload string
	var yes bool
	var wait time.Duration
	command := &cobra.Command{
		Use: "conform --target NAME --yes", Short: "Test whether a target follows the rules that the guarantees depend on", Args: cobra.NoArgs,
		Long: `Send test documents to a target. The test sends the same number twice and the same UUID
twice, first one after the other, then from several connections at once. It looks up documents
that it sent and did not send, revokes a document, and suggests a value for settle.

The documents stay at the target, so use a test account. gapless stores them in no series. They
have the format of the target's series, with numbers from the end of its range.`,
		Example: "  gapless conform --target vendor-test --yes\n  gapless conform --target vendor-test --series sales --payload invoice.xml --yes",
		RunE: func(command *cobra.Command, args []string) error {
			fmt.Fprintf(a.errOut, "This creates test documents at target %s, which cannot be deleted. Use it only on a test account.\n", printable(name))
			if !yes {
				return wrongCallf("nothing was sent; add --yes to continue")
			}
			return a.connected(func(ctx context.Context, s *session, _ []string) error {
				sample, err := a.readSample(payload)
				if err != nil {
					return err
				}
				return a.showConformance(s.Conform(ctx, name, client.ConformRequest{Sample: sample, CreateDocuments: true, WaitSeconds: max(1, int(wait.Seconds()))}))
			})(command, args)
		},
	}
	flags := command.Flags()
	flags.StringVar(&name, "target", "", "the target's `name`")
	flags.StringVar(&payload, "payload", "", payloadUsage)
	flags.BoolVar(&yes, "yes", false, "confirm that test documents may be created at the target")
	flags.DurationVar(&wait, "wait", time.Minute, "how long a document may take to appear in a lookup")
	cobra.CheckErr(command.MarkFlagRequired("target"))
	return command
}

func (a *app) showConformance(report *client.Conformance, err error) error {
	if err != nil {
		return invalidIsWrongCall(err)
	}
	a.print(report, func() {
		t := newTable(a.out, "", "TRIED", "GOT", "GUARANTEE")
		for _, trial := range report.Trials {
			t.row(strings.Replace(trial.Verdict, "fails", "FAILS", 1), trial.Tried, trial.Got, trial.Guarantee)
		}
		t.end()
		conclusion := "It followed every rule that was tested."
		if !report.OK {
			conclusion = "Do not issue through it until every line is ok."
		}
		fmt.Fprintf(a.out, "\nThe target has stored %s. %s\n", plural(report.Documents, "test document"), conclusion)
	})
	if !report.OK {
		return errFindings
	}
	return nil
}

func (a *app) previewCommand() *cobra.Command {
	var payload, replyFile, call string
	var reply client.SampleReply
	command := &cobra.Command{
		Use: "preview NAME", Short: "Print a mapped target's request, and what a reply would mean", Args: cobra.ExactArgs(1),
		Long: `Print the request that a target of the kind mapped would make for a sample document, with
its secrets hidden. With --reply or --status, also say which rule matches that reply. No call is made.`,
		Example: "  gapless targets preview vendor --payload order.json\n  gapless targets preview vendor --call lookup --status 404 --reply not-found.json",
	}
	command.RunE = a.connected(func(ctx context.Context, s *session, args []string) error {
		sample, err := a.readSample(payload)
		wanted := client.PreviewRequest{Sample: sample, Call: call}
		if err == nil && replyFile != "" {
			var body []byte
			body, err = a.readAll(replyFile)
			reply.Body = string(body)
		}
		if err != nil {
			return err
		}
		if replyFile != "" || command.Flags().Changed("status") {
			wanted.Reply = &reply
		}
		return a.showPreview(s.Preview(ctx, args[0], wanted))
	})
	flags := command.Flags()
	flags.StringVar(&call, "call", "send", "send, lookup, lookup_by_number, revoke or login")
	flags.StringVar(&payload, "payload", "", payloadUsage)
	flags.StringVar(&replyFile, "reply", "", "a `file` with the body of a sample reply")
	flags.IntVar(&reply.Status, "status", 200, "the sample reply's HTTP status")
	flags.StringToStringVar(&reply.Headers, "header", nil, "a header of the sample reply, as `name=value`; may be repeated")
	return command
}

func (a *app) showPreview(preview *client.Preview, err error) error {
	if err != nil {
		return invalidIsWrongCall(err)
	}
	a.print(preview, func() {
		fmt.Fprintln(a.out, preview.Method, printable(preview.URL))
		for _, name := range slices.Sorted(maps.Keys(preview.Headers)) {
			fmt.Fprintf(a.out, "%s: %s\n", name, printable(preview.Headers[name]))
		}
		fmt.Fprintln(a.out)
		for line := range strings.Lines(preview.Body) {
			fmt.Fprintln(a.out, printable(strings.TrimRight(line, "\r\n")))
		}
		if preview.Outcome == "" {
			return
		}
		t := newTable(a.out)
		defer t.end()
		t.field("the reply matches", cmp.Or(preview.Rule, "no rule"))
		t.field("outcome", preview.Outcome)
		for _, name := range slices.Sorted(maps.Keys(preview.Taken)) {
			t.field(name, preview.Taken[name])
		}
	})
	return nil
}

package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/strictjson"
)

// documentAction is a command that acts on one document and prints it.
type documentAction struct {
	*cobra.Command
	client.Action
	wait time.Duration
}

func (a *app) newAction(command *cobra.Command, act func(ctx context.Context, s *session, args []string, action client.Action) (*client.Document, error)) *documentAction {
	action := &documentAction{Command: command}
	if command.Args == nil {
		command.Args = cobra.ExactArgs(1)
	}
	command.Flags().StringVar(&action.Reason, "reason", "", "the reason, which is recorded with your name and the time")
	version := command.Flags().Int("version", 0, "act only if the document is still at this version, as 'gapless get' shows it")
	command.RunE = a.inSeries(func(ctx context.Context, s *session, args []string) error {
		if action.wait < 0 || action.wait > client.MaxWait {
			return wrongCallf("--wait must be at most 60s")
		}
		if command.Flags().Changed("version") {
			action.Action.Version = version
		}
		d, err := act(ctx, s, args, action.Action)
		// No document and no error: the command was about something else, and has printed that.
		if err != nil || d == nil {
			return err
		}
		asked := d.Status
		if action.wait > 0 {
			s.runWorkers(ctx)
			if d, err = s.Get(ctx, s.series, d.Key, action.wait); err != nil {
				return err
			}
		}
		if a.printDocument(d); d.Status != asked && d.Error != nil || action.wait > 0 && unsettled(d) {
			return errFindings
		}
		if s.node != nil && action.wait == 0 && command.Flags().Lookup("wait") != nil {
			fmt.Fprintln(a.errOut, "This is sent to the target when 'gapless serve' runs.")
		}
		return nil
	})
	return action
}

// plainAction is a command that is named after its action, and takes a key.
func (a *app) plainAction(command *cobra.Command) *documentAction {
	return a.newAction(command, func(ctx context.Context, s *session, args []string, action client.Action) (*client.Document, error) {
		return s.Act(ctx, s.series, args[0], command.Name(), action)
	})
}

func (action *documentAction) canForce() *documentAction {
	action.Flags().BoolVar(&action.Force, "force", false, "confirm that the target does not have the undecidable document")
	return action
}

func (action *documentAction) needsReason() *documentAction {
	cobra.CheckErr(action.MarkFlagRequired("reason"))
	return action
}

func (action *documentAction) canWait() *documentAction {
	action.Flags().DurationVar(&action.wait, "wait", 0, "wait this long for the target's answer; without a server, this command calls the target itself")
	return action
}

func (a *app) cancelCommand() *cobra.Command {
	var ahead bool
	action := a.newAction(&cobra.Command{
		Use: "cancel KEY", Short: "Cancel a document that has no number yet",
		Example: "  gapless cancel shop:order-7\n  gapless cancel shop:order-8 --ahead",
	}, func(ctx context.Context, s *session, args []string, action client.Action) (*client.Document, error) {
		d, err := s.Cancel(ctx, s.series, args[0], client.Cancellation{Ahead: ahead, Reason: action.Reason, Version: action.Version})
		if err == nil && d.Status != client.Cancelled {
			fmt.Fprintln(a.errOut, "The series is halted. The cancel is stored. It is tried when the reconcile ends, before anything is sent.")
		}
		return d, err
	})
	action.Flags().BoolVar(&ahead, "ahead", false, "cancel the key even if it has not arrived yet")
	return action.Command
}

func (a *app) amendCommand() *cobra.Command {
	var date, prefix string
	command := &cobra.Command{
		Use: "amend KEY [FILE]", Short: "Give a document a new payload, date or prefix", Args: cobra.RangeArgs(1, 2),
		Long: `Give a document a new payload, date or prefix. FILE has the payload; use - for standard input.
A document that is held as rejected or exhausted keeps its number and date, and is sent
again. A document that is queued, cancelled or failed goes into the queue.`,
		Example: "  gapless get shop:order-7 --payload > fixed.json\n  gapless amend shop:order-7 fixed.json --wait 10s",
	}
	command.Flags().StringVar(&date, "issue-date", "", "the new `date`, as YYYY-MM-DD; if empty, the date on which the number is reserved")
	command.Flags().StringVar(&prefix, "prefix", "", "the new `prefix`; if empty, the series chooses")
	return a.newAction(command, func(ctx context.Context, s *session, args []string, action client.Action) (*client.Document, error) {
		amendment := client.Amendment{Reason: action.Reason, Version: action.Version}
		if command.Flags().Changed("prefix") {
			amendment.Prefix = &prefix
		}
		if command.Flags().Changed("issue-date") {
			amendment.IssueDate = &date
		} else if len(args) == 1 && amendment.Prefix == nil {
			return nil, wrongCallf("give a file with the new payload, --issue-date or --prefix")
		}
		if len(args) == 2 {
			var err error
			if amendment.Payload, err = a.readPayload(args[1]); err != nil {
				return nil, err
			}
			if isSubmission(amendment.Payload) {
				// A producer's own payloads may look like that.
				if present, _ := s.Payload(ctx, s.series, args[0]); !isSubmission(present) {
					return nil, fmt.Errorf(`%s has a whole submission; give only what is under "payload", as 'gapless get KEY --payload' prints it`, args[1])
				}
			}
		}
		return s.Amend(ctx, s.series, args[0], amendment)
	}).canWait().Command
}

// isSubmission reports whether JSON is a payload with a submission's other members around it.
func isSubmission(content []byte) bool {
	var submission client.Submission
	return strictjson.Decode(content, &submission) == nil && jsontext.Value(submission.Payload).Kind() == '{'
}

func (a *app) readPayload(path string) ([]byte, error) {
	text, done, err := a.openText(path)
	if err != nil {
		return nil, err
	}
	defer done()
	buffered := bufio.NewReader(text)
	if isXML(buffered) {
		return wrapXML(buffered)
	}
	var payload jsontext.Value
	content, err := io.ReadAll(io.LimitReader(buffered, client.MaxBatchBytes))
	if err == nil {
		err = strictjson.Decode(content, &payload)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %v", path, err) //nolint:errorlint // a refusal of the content, not of the call
	}
	return payload, nil
}

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "retry {KEY | --all}", Short: "Send a held document again, or all of them", Args: keyOrFlag("all"),
		Example: "  gapless retry shop:order-7 --wait 10s\n  gapless retry --all --reason 'credit was added'",
	}
	command.Flags().Bool("all", false, "retry all held documents of the series that allow a retry")
	a.newAction(command, func(ctx context.Context, s *session, args []string, action client.Action) (*client.Document, error) {
		if len(args) == 1 {
			return s.Act(ctx, s.series, args[0], "retry", action)
		}
		result, err := s.RetryAll(ctx, s.series, action.Reason)
		if err == nil {
			a.print(result, func() {
				fmt.Fprintf(a.out, "Retried %s; %d cannot be retried, and stay held.\n", plural(result.Retried, "document"), result.Skipped)
			})
		}
		return nil, err
	}).canWait()
	command.MarkFlagsMutuallyExclusive("all", "wait")
	command.MarkFlagsMutuallyExclusive("all", "version")
	return command
}

func (a *app) voidCommand() *cobra.Command {
	var number string
	command := &cobra.Command{
		Use: "void {KEY | --number NUMBER}", Short: "Void a held document and its number, or a released number", Args: keyOrFlag("number"),
		Example: "  gapless void shop:order-7 --reason 'the buyer does not exist'\n  gapless void --number ABC2026000001454 --reason 'no document of that date is left'",
	}
	command.Flags().StringVar(&number, "number", "", "a released `number`, instead of a key")
	a.newAction(command, func(ctx context.Context, s *session, args []string, action client.Action) (*client.Document, error) {
		if len(args) == 0 {
			return nil, a.showNumber(s.VoidNumber(ctx, s.series, number, action.Reason))
		}
		return s.Act(ctx, s.series, args[0], "void", action)
	}).needsReason().canForce()
	command.MarkFlagsMutuallyExclusive("number", "version")
	return command
}

func (a *app) releaseCommand() *cobra.Command {
	return a.plainAction(&cobra.Command{
		Use: "release KEY", Short: "Free a held document's number for another document",
		Example: "  gapless release shop:order-7 --reason 'the order is on hold'",
	}).canForce().needsReason().Command
}

func (a *app) confirmCommand() *cobra.Command {
	return a.plainAction(&cobra.Command{
		Use: "confirm KEY", Short: "Confirm that the target has accepted an undecidable or exhausted document",
		Example: "  gapless confirm shop:order-7 --reason 'seen in the portal'",
	}).needsReason().Command
}

func (a *app) revokeCommand() *cobra.Command {
	return a.plainAction(&cobra.Command{
		Use: "revoke KEY", Short: "Revoke an issued document, also at the target",
		Example: "  gapless revoke shop:order-7 --reason 'the order was returned' --wait 10s",
	}).needsReason().canWait().Command
}

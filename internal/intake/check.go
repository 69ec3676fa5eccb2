package intake

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"

	"github.com/gapless/gapless/internal/panics"
	"github.com/gapless/gapless/internal/target"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/series"
)

// Checker makes every check of a submission that needs no transaction.
type Checker struct {
	identifier document.Identifier
	targets    *outbound.Targets
	openField  func(sealed string) ([]byte, error)
	// RuleSets are applied outside the queues below, since they take far longer than the rest.
	RuleSets *RuleSets
	log      *slog.Logger
	// These hold a token for each submission that is being checked.
	small, large chan struct{}
}

// NewChecker takes a function that decrypts a personal field which a producer has sealed. Its errors must not quote the field.
func NewChecker(identifier document.Identifier, targets *outbound.Targets, openField func(sealed string) ([]byte, error), ruleSets *RuleSets, log *slog.Logger) *Checker {
	cores := runtime.GOMAXPROCS(0)
	return &Checker{identifier, targets, openField, ruleSets, log, make(chan struct{}, cores), make(chan struct{}, (cores+1)/2)}
}

// Checked is a submission after those checks.
type Checked struct {
	document.Content
	// Malformed ends a submission. Refusal is the verdict of the settings in Rules, which a repeat need not pass.
	Malformed, Refusal error
	Rules              *series.Rules
	// Parsed is set unless the format has refused the payload, or never saw it.
	Parsed format.Payload

	submitted document.Submission
	findings  document.Findings
}

var errGone = fault.New(fault.Unavailable, "the request ended before it was checked; repeat it, which is safe")

// largePayload is where checking one starts to take milliseconds.
const largePayload = 16 << 10

// Check makes all of the checks.
func (c *Checker) Check(ctx context.Context, rules *series.Rules, submission document.Submission) Checked {
	checked := c.checkContent(ctx, rules, submission)
	if rules.RuleSet != "" && checked.Malformed == nil && checked.Refusal == nil {
		if panics.Contain(c.log, "the rules' check of a submission", func() { c.ApplyRules(ctx, &checked) }) {
			checked.Malformed = errPanicked
		}
	}
	return checked
}

var errPanicked = fault.New(fault.Internal, "the server failed to check it; its log has the cause")

// ApplyRules sets the refusal, or adds the warnings. A document whose recipient is yet to be checked passes if it would as
// either kind, and is checked again when its kind is known.
func (c *Checker) ApplyRules(ctx context.Context, checked *Checked) {
	verdict := c.verdictOn(ctx, checked)
	checked.Refusal = verdict.Refusal
	checked.findings.Warnings = slices.DeleteFunc(checked.findings.Warnings, func(w document.Warning) bool { return w.Code == document.RuleWarning })
	checked.warn(verdict.Warnings...)
	if checked.Summary != nil {
		checked.Summary.Findings = checked.findings
	}
}

func (c *Checker) verdictOn(ctx context.Context, checked *Checked) (verdict Verdict) {
	if checked.Request.Kind != series.Undecided {
		return c.RuleSets.Apply(ctx, checked.Rules, checked.Request, checked.Frozen)
	}
	// The first suits a payload that names its kind.
	for _, registration := range []*target.Registration{nil, {Aliases: []string{"any"}}, {}} {
		kind, form, err := checked.Parsed.Prepare(checked.UUID, registration)
		if err != nil {
			continue
		}
		verdict = c.RuleSets.Apply(ctx, checked.Rules, series.NumberRequest{Date: checked.Request.Date, Kind: kind}, form.Frozen)
		if verdict.Refusal == nil || registration == nil {
			break
		}
	}
	return verdict
}

// checkContent works on few submissions at once, since each takes many times its size. Large ones have a queue of their own, so
// that an ordinary one never waits behind them.
func (c *Checker) checkContent(ctx context.Context, rules *series.Rules, submission document.Submission) Checked {
	queue := c.small
	if len(submission.Payload) > largePayload {
		queue = c.large
	}
	checked := Checked{submitted: submission, Rules: rules}
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
	case <-ctx.Done():
		checked.Malformed = errGone
		return checked
	}
	if panics.Contain(c.log, "the check of a submission", func() { c.check(&checked) }) {
		checked.Malformed = errPanicked
	}
	return checked
}

func (c *Checker) check(checked *Checked) {
	checked.Content, checked.Malformed = c.identify(checked.Rules, checked.submitted)
	if checked.Malformed == nil {
		checked.SearchTokens = c.identifier.SearchTokens(checked.Rules, checked.Payload)
		checked.Refusal = c.parse(checked)
	}
}

func (c *Checker) identify(rules *series.Rules, submission document.Submission) (document.Content, error) {
	var err error
	submission.Payload, err = c.openFields(rules, submission.Payload)
	if err != nil {
		return document.Content{}, err
	}
	return c.identifier.Identify(rules.Name, submission)
}

// parse prepares the content too, unless that takes a call.
func (c *Checker) parse(checked *Checked) (err error) {
	if err := checked.Rules.CheckPayload(checked.Payload); err != nil {
		return err
	}
	checked.Parsed, err = format.Of(checked.Rules).Parse(checked.Payload)
	if err != nil {
		return err
	}
	if err := checked.examineDate(checked.Rules.Today(c.RuleSets.now())); err != nil {
		return err
	}
	if checked.findings.DateKept {
		checked.Fingerprint = c.identifier.WithOwnDate(checked.ContentHash, checked.Request, checked.UUID)
	}
	_, hasRecipient := checked.Parsed.Recipient()
	// A node that does not know the target leaves the document to one that does.
	if t := c.targets.Get(checked.Rules.Target); hasRecipient && (t == nil || t.Integrator != nil) {
		checked.Request.Kind = series.Undecided
		checked.Summary = checked.Parsed.Summary()
		checked.Summary.Findings = checked.findings
		return nil
	}
	return checked.Prepare(nil)
}

// Prepare settles the kind and the content. registration is nil if the recipient was not looked up.
func (c *Checked) Prepare(registration *target.Registration) (err error) {
	c.Request.Kind, c.Form, err = c.Parsed.Prepare(c.UUID, registration)
	if c.Summary != nil {
		c.Summary.Findings = c.findings
	}
	return err
}

// examineDate lets the payload's own date stand where the series keeps it, and collects the warnings.
func (c *Checked) examineDate(today string) error {
	own, keep := c.Parsed.OwnDate()
	switch valid := series.ValidDate(own); {
	case own == "" || !keep && !valid:
	case !valid:
		return fault.New(fault.Invalid, "payload/xml has an issue date that cannot be read; write it as 2026-12-25, or leave it empty")
	case keep && c.Request.Date != "" && c.Request.Date != own:
		return fault.New(fault.Invalid, "issue_date is %s, but the XML is dated %s; make them agree, or leave one empty", c.Request.Date, own)
	case keep:
		c.findings.DateKept = c.Request.Date == ""
		c.Request.Date = own
	default:
		c.findings.OwnDate = own
	}
	date := cmp.Or(c.Request.Date, today)
	if replaced := c.findings.OwnDate; replaced != "" && replaced != date {
		c.warn(document.Warning{Code: document.DateReplaced, Message: "payload/xml is dated " + replaced + ", which the document's own issue date replaces"})
	}
	c.warn(c.Parsed.Warnings(date)...)
	return nil
}

func (c *Checked) warn(warnings ...document.Warning) {
	c.findings.Warnings = append(c.findings.Warnings, warnings[:min(len(warnings), document.MaxWarnings-len(c.findings.Warnings))]...)
}

func (c *Checker) openFields(rules *series.Rules, payload []byte) ([]byte, error) {
	if rules.Personal == nil || c.identifier.CheckShape(payload) != nil {
		return payload, nil //nolint:nilerr // Identify reports the shape
	}
	opened, err := rules.Personal.Open(payload, func(place, sealed string) ([]byte, error) {
		value, err := c.openField(sealed)
		if err != nil {
			return nil, fault.New(fault.Invalid, "payload%s is sealed, but %v", place, err)
		}
		return value, nil
	})
	if _, refused := errors.AsType[*fault.Error](err); err != nil && !refused {
		return payload, nil // broken JSON, which the next check describes
	}
	return opened, err
}

// CheckNumberable refuses content that has passed Check, but could never get a number.
func (c *Checked) CheckNumberable(allocator *series.Allocator, today string) error {
	request := c.Request
	refusal := c.Parsed.CheckDate(cmp.Or(request.Date, today))
	if refusal != nil {
		return refusal
	}
	for _, request.Kind = range c.Parsed.Kinds() {
		_, obstacle := allocator.Offer(request)
		if obstacle == nil || !obstacle.Final() {
			return nil
		}
		refusal = cmp.Or(refusal, fault.New(fault.Invalid, "%s", obstacle.Message))
	}
	return refusal
}

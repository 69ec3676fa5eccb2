package protocol

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
)

// Situation is what decides, beside a document itself, which actions it allows.
type Situation struct {
	Rules *series.Rules
	series.Condition
	Settle time.Duration
	Now    time.Time
	// WhyIrrevocable, unless it is nil, says what to do instead for a document that its target cannot revoke.
	WhyIrrevocable func(*document.Document) string
}

// Situation is the series' situation with this change applied.
func (c *Change) Situation() Situation {
	return Situation{c.Rules, c.Series, c.Policy.Settle, c.Now, c.WhyIrrevocable}
}

// actionRule says when an action is allowed: in one of some statuses, and then if check passes.
type actionRule struct {
	action   document.Action
	statuses []document.Status
	// wrongStatus is the refusal for any other status.
	wrongStatus func(*document.Document) error
	check       func(Situation, *document.Document) error
}

var (
	held        = []document.Status{document.Held}
	unnumbered  = []document.Status{document.Queued, document.Cancelled, document.Failed}
	cancellable = []document.Status{document.Queued, document.Failed}
	final       = []document.Status{document.Issued, document.Revoked, document.Voided, document.Cancelled, document.Failed}
)

// actionRules is the table of status × action, the likeliest remedy first. A pause, or a halt for exhaustion, changes
// nothing in it. A halt that needs a reconcile refuses every action, erase and acknowledge too: reconcile may yet find
// that a final document was sent, and needs its payload.
var actionRules = []actionRule{
	{document.ActionAmend, slices.Concat(held, unnumbered), cannotBe("amended"), Situation.checkAmend},
	{document.ActionRetry, held, cannotBe("retried"), Situation.checkRetry},
	{document.ActionConfirm, held, cannotBe("confirmed"), Situation.checkConfirm},
	{document.ActionRelease, held, cannotBe("released"), Situation.checkRelease},
	{document.ActionVoid, held, cannotBe("voided"), Situation.checkVoid},
	{document.ActionCancel, cancellable, alreadyNumbered, always},
	{document.ActionAcknowledge, []document.Status{document.Issued, document.Failed}, nothingToAcknowledge, Situation.checkAcknowledge},
	{document.ActionRevoke, []document.Status{document.Issued}, only("an issued document can be revoked"), Situation.checkRevoke},
	{document.ActionErase, final, only("a document with a final status can be erased"), Situation.checkErase},
}

// Actions lists those that the document allows now. Voiding or releasing an undecidable one takes force, and amending one
// in conflict takes the payload that the target has.
func (s Situation) Actions(d *document.Document) (actions []document.Action) {
	if d.Damage != "" {
		return nil
	}
	if s.CancelWaits(d) {
		return []document.Action{document.ActionCancel}
	}
	if s.State.NeedsReconcile() {
		return nil
	}
	for _, rule := range actionRules {
		if (!d.Archived || rule.action == document.ActionErase) && slices.Contains(rule.statuses, d.Status) && rule.check(s, d) == nil {
			actions = append(actions, rule.action)
		}
	}
	return actions
}

// CancelWaits reports whether a cancel must be kept until the series is reconciled, which may yet find the document sent.
func (s Situation) CancelWaits(d *document.Document) bool {
	return s.State.NeedsReconcile() && !d.Archived && slices.Contains(cancellable, d.Status)
}

// Check says why an action cannot be carried out now.
func (s Situation) Check(action document.Action, d *document.Document) error {
	if err := s.RequireReconciled(); err != nil {
		return err
	}
	if d.Archived && action != document.ActionErase {
		return fault.New(fault.WrongStatus, "key %q is archived, so it can be read or erased, but allows no %s", d.Key, action)
	}
	rule := actionRules[slices.IndexFunc(actionRules, func(r actionRule) bool { return r.action == action })]
	if !slices.Contains(rule.statuses, d.Status) {
		return s.withAlternatives(rule.wrongStatus(d), d)
	}
	return rule.check(s, d)
}

// withAlternatives adds to a refusal what can be done instead.
func (s Situation) withAlternatives(refusal error, d *document.Document) error {
	var names []string
	for _, action := range s.Actions(d) {
		names = append(names, string(action))
	}
	if len(names) == 0 {
		return refusal
	}
	return fault.New(fault.CodeOf(refusal), "%v; it allows: %s", refusal, strings.Join(names, ", "))
}

// RequireReconciled refuses an action while the database may be out of date.
func (s Situation) RequireReconciled() error {
	if !s.State.NeedsReconcile() {
		return nil
	}
	return fault.New(fault.Halted, "series %s is halted until reconcile has finished, because its records may differ from the target's", s.Rules.Name)
}

// RequireOpen refuses new work in a closed series.
func (s Situation) RequireOpen() error {
	if s.Closed == "" {
		return nil
	}
	return fault.New(fault.Closed, "series %s was %s", s.Rules.Name, s.Closed)
}

// CheckVoidNumber says why a number cannot be voided by itself. last is its counter's.
func (s Situation) CheckVoidNumber(number series.Number, last int64) error {
	switch {
	case s.State.NeedsReconcile():
		return s.RequireReconciled()
	case number.Holder == series.ByDocument:
		return fault.New(fault.WrongStatus, "number %s belongs to a document; if that is held, void it by its key", number.Number)
	case number.Holder != series.ByNobody:
		return fault.New(fault.WrongStatus, "number %s is %s; only a released number can be voided without a document", number.Number, number.Holder)
	case s.Rules.Ordered && number.Ordinal == last && s.inUse(number.CounterID):
		return fault.New(fault.WrongStatus, "the series is ordered, so the target waits for %s; the next document will take it", number.Number)
	}
	return nil
}

// inUse reports whether a document may still get a number from the counter.
func (s Situation) inUse(counter series.CounterID) bool {
	return s.Closed == "" && counter.Period >= s.Rules.OldestPeriod(s.Now) && slices.Contains(s.Rules.AllPrefixes(), counter.Prefix)
}

func always(Situation, *document.Document) error { return nil }

func (s Situation) checkAmend(d *document.Document) error {
	switch {
	case d.Status == document.Held && d.Cause == document.Conflict && d.TargetHash != "":
		return nil
	case d.Status == document.Held:
		return cmp.Or(heldAs(d, "amended", document.Rejected, document.Exhausted), notUsedUp(d), s.checkClear(d))
	case d.Cause == document.Conflict:
		return fault.New(fault.WrongStatus, "the target already has the UUID of key %q, so it cannot be sent again; submit it under a new key", d.Key)
	case d.Status != document.Queued:
		return s.RequireOpen()
	}
	return nil
}

func (s Situation) checkRevoke(d *document.Document) error {
	if s.WhyIrrevocable != nil {
		if advice := s.WhyIrrevocable(d); advice != "" {
			return fault.New(fault.WrongStatus, "key %q stays issued, since %s", d.Key, advice)
		}
	}
	return s.RequireOpen()
}

func (Situation) checkRetry(d *document.Document) error {
	return cmp.Or(heldAs(d, "retried", document.Rejected, document.Exhausted, document.Undecidable), notUsedUp(d))
}

func (Situation) checkConfirm(d *document.Document) error {
	return heldAs(d, "confirmed", document.Undecidable, document.Exhausted)
}

func (s Situation) checkRelease(d *document.Document) error {
	causes := []document.Cause{document.Rejected, document.Exhausted, document.Undecidable}
	if d.Misplaced {
		causes = append(causes, document.Conflict)
	}
	return cmp.Or(heldAs(d, "released", causes...), notUsedUp(d), s.checkClearOrAttestable(d), s.checkSettled(d))
}

func (s Situation) checkVoid(d *document.Document) error {
	if err := heldAs(d, "voided", document.Rejected, document.Exhausted, document.Undecidable); err != nil {
		return err
	}
	taken := d.NumberUsed || d.Cause == document.Undecidable && d.SaidDuplicate
	if s.Rules.Ordered && !taken {
		return fault.New(fault.WrongStatus, "an ordered series voids only numbers that the target stored, because the target would wait for %s forever; amend, retry or release instead", d.Number)
	}
	return s.checkClearOrAttestable(d)
}

// checkClearOrAttestable leaves an undecidable document to a person's word; see requireForce.
func (s Situation) checkClearOrAttestable(d *document.Document) error {
	if d.Cause == document.Undecidable {
		return nil
	}
	return s.checkClear(d)
}

// checkSettled keeps a person's word from freeing a number for another document while an attempt may still be on its way.
func (s Situation) checkSettled(d *document.Document) error {
	if settled := d.UnresolvedDeadline.Add(s.Settle); s.Now.Before(settled) {
		return fault.New(fault.NotClear, "an earlier attempt at number %s may reach the target until %s; check at the target after that time", d.Number, settled.Format(time.RFC3339))
	}
	return nil
}

func requireForce(d *document.Document, force bool) error {
	if d.Cause != document.Undecidable || force {
		return nil
	}
	return fault.New(fault.NotClear, "no lookup can show whether the target has number %s; check at the target, then confirm it, retry it, or void or release it with force", d.Number)
}

func (Situation) checkAcknowledge(d *document.Document) error {
	if !d.Unacknowledged && d.Notice() == "" {
		return nothingToAcknowledge(d)
	}
	return nil
}

// errNothingToErase makes a repeated erase harmless.
var errNothingToErase = errors.New("the document has no payload")

func (Situation) checkErase(d *document.Document) error {
	if d.Erased || d.Revision == 0 {
		return errNothingToErase
	}
	return nil
}

// checkClear demands that no attempt can still reach the target.
func (s Situation) checkClear(d *document.Document) error {
	if d.UnresolvedDeadline.IsZero() {
		return nil
	}
	return fault.New(fault.NotClear, "an earlier attempt at number %s may still reach the target; the number becomes clear when a lookup after %s finds nothing",
		d.Number, d.UnresolvedDeadline.Add(s.Settle).Format(time.RFC3339))
}

func heldAs(d *document.Document, verb string, causes ...document.Cause) error {
	if slices.Contains(causes, d.Cause) {
		return nil
	}
	return fault.New(fault.WrongStatus, "key %q is held as %s, so it cannot be %s", d.Key, d.Cause, verb)
}

func notUsedUp(d *document.Document) error {
	if !d.NumberUsed {
		return nil
	}
	return fault.New(fault.NumberUsed, "the target stored its rejection of number %s, so the number cannot be used again; void it, and submit the replacement under a new key", d.Number)
}

func cannotBe(verb string) func(*document.Document) error {
	return func(d *document.Document) error {
		return fault.New(fault.WrongStatus, "key %q is %s, so it cannot be %s", d.Key, d.Status, verb)
	}
}

func only(what string) func(*document.Document) error {
	return func(d *document.Document) error {
		return fault.New(fault.WrongStatus, "key %q is %s; only %s", d.Key, d.Status, what)
	}
}

func alreadyNumbered(d *document.Document) error {
	return fault.New(fault.AlreadyNumbered, "key %q already has number %s, and is %s", d.Key, d.Number, d.Status)
}

func nothingToAcknowledge(d *document.Document) error {
	if d.Unacknowledged && d.Status == document.Revoking {
		return fault.New(fault.WrongStatus, "key %q is being revoked; acknowledge its delivery if the target refuses that", d.Key)
	}
	return fault.New(fault.WrongStatus, "key %q has no failed delivery or other problem to acknowledge", d.Key)
}

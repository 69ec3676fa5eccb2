package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

// This file is docs/runbook.md for the screen: what a condition means, and which actions are safe in it.

// diverged reports whether only a reconcile ends the series' halt. Until then, nothing may be mended.
func diverged(s *client.Series) bool {
	return s.State == client.Halted && !strings.HasPrefix(text(s.Reason), "exhausted")
}

// causeOf returns a document's trouble in plain words, and the API's own message. Both are empty if it has none.
func (v *visit) causeOf(s *client.Series, d *client.Document, undelivered bool) (words, detail string) {
	trouble := cmp.Or(d.Error, &client.DocumentError{})
	key, detail := "cause."+trouble.Code, cmp.Or(d.BlockedBy, trouble.Message)
	switch {
	case undelivered:
		key, detail = "cause.undelivered", strings.TrimSpace(d.Delivery.Code+" "+d.Delivery.Message)
	case d.Status == client.Voided || d.Status == client.Cancelled:
		return "", ""
	case trouble.NumberUsed:
		key = "cause.number_used"
	case d.Status == client.Failed && trouble.Code != "conflict":
		key = "cause.failed"
	case d.Status == client.Pending:
		key = "cause.pending"
	case d.BlockedBy != "" && (d.Error == nil || s.State != client.Active):
		key = "cause.blocked"
	}
	if words = v.Language.say(key); d.Status == client.Held && diverged(s) {
		words += " " + v.Language.say("cause.frozen")
	}
	return words, detail
}

// remedies are the actions that move a document on, the likeliest first.
func remedies(s *client.Series, d *client.Document, undelivered bool) []string {
	trouble := cmp.Or(d.Error, &client.DocumentError{})
	switch {
	case undelivered:
		return []string{"acknowledge"}
	case diverged(s):
		return nil
	case d.Status == client.Held:
		return heldRemedies(s, trouble)
	case d.Status == client.Queued:
		return []string{"amend", "cancel"}
	case (d.Status == client.Failed || d.Status == client.Cancelled) && trouble.Code != "conflict":
		return []string{"amend"}
	}
	return nil
}

func heldRemedies(s *client.Series, trouble *client.DocumentError) []string {
	if trouble.NumberUsed {
		return []string{"void"}
	}
	var names []string
	switch trouble.Code {
	case "rejected":
		names = []string{"amend", "retry", "release", "void"}
	case "exhausted":
		names = []string{"amend", "retry", "confirm", "release", "void"}
	case "undecidable":
		names = []string{"retry", "confirm", "force-void"}
	case "conflict":
		if strings.Contains(trouble.Message, "other content") {
			names = []string{"amend"}
		} else if strings.Contains(trouble.Message, "cannot give it") {
			names = []string{"release"}
		}
	}
	// The target of an ordered series would wait for a voided number for ever.
	return slices.DeleteFunc(names, func(name string) bool { return s.Ordered && strings.HasSuffix(name, "void") })
}

// lastResorts are the actions on a document that is not in trouble.
func lastResorts(s *client.Series, d *client.Document) (names []string) {
	if d.Status == client.Issued && !diverged(s) {
		names = append(names, "revoke")
	}
	if final := []client.Status{client.Issued, client.Revoked, client.Voided, client.Cancelled, client.Failed}; slices.Contains(final, d.Status) && !d.Erased {
		names = append(names, "erase")
	}
	return names
}

func (v *visit) releasedOffers(s *client.Series, number string) []offer {
	awaited := s.Ordered && slices.ContainsFunc(s.Counters, func(c client.Counter) bool { return c.LastNumber == number })
	if diverged(s) || awaited {
		return nil
	}
	return v.offers(subject{series: s.Name, number: number}, "void-number")
}

func reconciling(s *client.Series) bool {
	return s.Reconciliation != nil && (s.Reconciliation.State == client.ReconcileWaiting || s.Reconciliation.State == client.ReconcileRunning)
}

// SeriesCause says why a series is not active.
func (v *visit) SeriesCause(s *client.Series) string {
	switch {
	case s.State == client.Paused:
		return v.Language.say("halt.paused")
	case reconciling(s):
		return v.Language.say("halt.reconciling")
	case diverged(s):
		return v.Language.say("halt.diverged")
	default:
		return v.Language.say("halt.exhausted")
	}
}

// SeriesOffers are the actions on a series as a whole.
func (v *visit) SeriesOffers(s *client.Series) []offer {
	about := subject{series: s.Name}
	switch {
	case reconciling(s):
		return nil
	case diverged(s):
		return v.offers(about, "reconcile")
	case s.State != client.Active:
		return v.offers(about, "resume")
	case s.Counts[client.Held] > 1:
		return v.offers(about, "retry-all", "pause")
	default:
		return v.offers(about, "pause")
	}
}

// offer is a button that leads to an action's form.
type offer struct {
	Words, Link string
	Grave       bool
}

// offers leaves out what the token may not do.
func (v *visit) offers(about subject, names ...string) (offers []offer) {
	for _, name := range names {
		if v.may(name) {
			offers = append(offers, offer{v.Language.say("action." + name), about.actionLink(name), actions[name].Irreversible})
		}
	}
	return offers
}

func (v *visit) may(action string) bool {
	return v.Can(client.ScopeOperate) || action == "cancel" && v.Can(client.ScopeSubmit)
}

package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

// This file is docs/runbook.md for the screen: what a condition means, and a button for each action that the API offers.

func needsReconcile(s *client.Series) bool {
	return s.HaltCode != nil && *s.HaltCode != client.HaltExhausted
}

// causeOf returns a document's problem in plain words, and the API's own message. Both are empty if it has none.
func (v *visit) causeOf(s *client.Series, d *client.Document) (words, detail string) {
	failure := cmp.Or(d.Error, &client.DocumentError{})
	key, detail := "cause."+failure.Code, cmp.Or(d.BlockedBy, failure.Message)
	switch {
	case d.Actions.Has("acknowledge") && d.Delivery != nil && d.Delivery.Stage == "failed":
		key, detail = "cause.undelivered", strings.TrimSpace(d.Delivery.Code+" "+d.Delivery.Message)
	case d.Actions.Has("acknowledge") && d.Error == nil && d.Delivery != nil:
		key, detail = "cause.buyer_rejected", d.Delivery.Message
	case failure.Code == "damaged":
	case d.Status == client.Voided || d.Status == client.Cancelled:
		return "", ""
	case failure.NumberUsed:
		key = "cause.number_used"
	case d.Status == client.Failed && failure.Code != "conflict":
		key = "cause.failed"
	case d.Status == client.Pending:
		key = "cause.pending"
	case d.BlockedBy != "" && (d.Error == nil || s.State != client.Active):
		if key = "blocked." + d.BlockedCode; !v.Language.has(key) {
			key = "cause.blocked"
		}
	}
	words = v.Language.say(key)
	if d.Status == client.Held && needsReconcile(s) {
		words += " " + v.Language.say("cause.frozen")
	}
	return words, detail
}

// actionsOn divides a document's actions into those that move it on, and the last resorts for one that is final.
func actionsOn(d *client.Document) (remedies, lastResorts []string) {
	for _, name := range d.Actions.List() {
		switch _, known := actions[name]; {
		case !known:
		case name == "revoke" || name == "erase":
			lastResorts = append(lastResorts, name)
		case (name == "void" || name == "release") && d.Error != nil && d.Error.Code == "undecidable":
			remedies = append(remedies, "force-"+name)
		default:
			remedies = append(remedies, name)
		}
	}
	return remedies, lastResorts
}

func (v *visit) numberOffers(seriesName string, number *client.Number) []offer {
	if !number.Actions.Has("void") {
		return nil
	}
	return v.offers(subject{series: seriesName, number: number.Number}, "void-number")
}

func reconciling(s *client.Series) bool {
	return s.Reconciliation != nil && (s.Reconciliation.State == client.ReconcileWaiting || s.Reconciliation.State == client.ReconcileRunning)
}

// SeriesCause says why a series is not active.
func (v *visit) SeriesCause(s *client.Series) string {
	switch {
	case s.State == client.Paused || s.State == client.Closed:
		return v.Language.say("halt." + s.State)
	case reconciling(s):
		return v.Language.say("halt.reconciling")
	default:
		return v.Language.say("halt." + text(s.HaltCode))
	}
}

// SeriesOffers are the likeliest action on a series as a whole, and a retry of all that it holds.
func (v *visit) SeriesOffers(s *client.Series) []offer {
	names := s.Actions.List()
	if !needsReconcile(s) {
		names = names[:min(1, len(names))]
	}
	if s.State == client.Active && s.Counts[client.Held] > 1 {
		names = slices.Insert(names, 0, "retry-all")
	}
	return v.offers(subject{series: s.Name}, names...)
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

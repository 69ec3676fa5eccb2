package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
)

// severalActions are those that make sense for many documents with one reason.
var severalActions = []string{"retry", "release", "void"}

// selection is the actions that some of a page's held documents allow.
type selection struct{ allowed []string }

// offer returns the value of a document's checkbox, or "" if it gets none.
func (s *selection) offer(v *visit, d *client.Document) (choice string) {
	remedies, _ := actionsOn(d)
	for _, name := range remedies {
		if d.Status == client.Held && slices.Contains(severalActions, name) && v.may(name) {
			s.allowed, choice = append(s.allowed, name), choiceOf(d)
		}
	}
	return choice
}

// Together lists them.
func (s *selection) Together() []string {
	return slices.DeleteFunc(slices.Clone(severalActions), func(name string) bool { return !slices.Contains(s.allowed, name) })
}

// choiceOf names a document as the person saw it.
func choiceOf(d *client.Document) string {
	return d.Series + " " + strconv.Itoa(d.Version) + " " + d.Key
}

type severalForm struct {
	Name string
	action
	Reason, Back string
	Documents    []*chosenDocument
	// Done counts those that the action has been carried out on, and which are no longer listed.
	Done int64
}

type chosenDocument struct {
	*client.Document
	// seen is the version that the person chose.
	seen    int
	Refusal *explanation
}

// Choice has the version that is shown now.
func (c *chosenDocument) Choice() string { return choiceOf(c.Document) }

// actOnSeveral asks first, and then treats each document by itself: one that is refused stops no other.
func actOnSeveral(v *visit) error {
	if err := v.readForm(editorForm); err != nil {
		return err
	}
	f := &severalForm{Name: v.field("action"), action: actions[v.field("action")], Reason: strings.TrimSpace(v.field("reason")), Back: withinConsole(v.field("back"))}
	switch choices := v.r.PostForm["document"]; {
	case !slices.Contains(severalActions, f.Name):
		return errNoPage
	case !v.may(f.Name):
		return refusal{http.StatusForbidden, client.CodeForbidden}
	case len(choices) > sectionLength:
		return refusal{http.StatusRequestEntityTooLarge, client.CodeTooLarge}
	case len(choices) == 0:
		v.refuse(refusal{http.StatusUnprocessableEntity, "none_chosen"})
	}
	if err := f.load(v); err != nil {
		return err
	}
	switch {
	case v.field("step") != "send" || v.Resumed || len(f.Documents) == 0:
	case f.Irreversible && f.Reason == "":
		v.refuse(errNoReason)
	default:
		if f.runAll(v); len(f.Documents) == 0 {
			return v.announce(f.Back, "done.several", int(f.Done))
		}
		v.refuse(refusal{http.StatusConflict, "some_refused"})
	}
	return v.render("several", f)
}

func (f *severalForm) load(v *visit) error {
	keys, seen := map[string][]string{}, map[[2]string]int{}
	for _, choice := range v.r.PostForm["document"] {
		series, rest, _ := strings.Cut(choice, " ")
		version, key, _ := strings.Cut(rest, " ")
		keys[series] = append(keys[series], key)
		seen[[2]string{series, key}], _ = strconv.Atoi(version) // no document has version 0, so the API refuses that as stale
	}
	for series, keys := range keys {
		documents, err := v.api.GetMany(v.ctx(), series, keys, 0)
		if err != nil {
			return err
		}
		for i, d := range documents {
			chosen := &chosenDocument{Document: &documents[i], seen: seen[[2]string{series, d.Key}]}
			if remedies, _ := actionsOn(&d); !slices.Contains(remedies, f.Name) {
				chosen.Refusal = &explanation{Words: v.Language.say("form.not_allowed")}
			}
			f.Documents = append(f.Documents, chosen)
		}
	}
	slices.SortFunc(f.Documents, func(a, b *chosenDocument) int {
		return cmp.Or(cmp.Compare(a.Series, b.Series), cmp.Compare(a.Prefix, b.Prefix), cmp.Compare(a.Period, b.Period), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	return nil
}

func (f *severalForm) runAll(v *visit) {
	f.Documents = slices.DeleteFunc(f.Documents, func(d *chosenDocument) bool {
		err := f.run(v, &actionForm{subject: subject{series: d.Series, key: d.Key}, Reason: f.Reason, Version: &d.seen})
		if err != nil {
			d.Refusal, _ = v.explain(err)
			return false
		}
		f.Done++
		return true
	})
}

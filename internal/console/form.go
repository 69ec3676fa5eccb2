package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
)

// subject is what an action is about: a document, a number, a series or a dead letter.
type subject struct{ series, key, number, letter string }

func subjectOf(v *visit) subject {
	return subject{v.query("series"), v.query("key"), v.query("number"), v.query("letter")}
}

// letterID is 0, which no letter has, unless the address names one.
func (s subject) letterID() int64 {
	id, _ := strconv.ParseInt(s.letter, 10, 64)
	return id
}

func (s subject) actionLink(name string) string {
	return link(root+"act/"+name, "series", s.series, "key", s.key, "number", s.number, "letter", s.letter)
}

// Home is the subject's own page. done names an action to confirm there.
func (s subject) Home(done string) string {
	switch {
	case s.series == "":
		return link(root+"attention", "done", done)
	case s.key != "":
		return seriesLink(s.series, "/document", "key", s.key, "done", done)
	case s.number != "":
		return seriesLink(s.series, "/number", "number", s.number, "done", done)
	default:
		return seriesLink(s.series, "", "done", done)
	}
}

// actionForm is an action's page, with what the person has typed.
type actionForm struct {
	Name string
	action
	subject
	Title         string
	Document      *client.Document
	Cause, Detail string

	Reason, Payload, Date, Window, LastNumbers string
	NoneBeyond, IgnoreFutureDates              bool
	// Version is the document's as the person saw it.
	Version *int
	// outcome selects the words "done.OUTCOME", if they are not those of the action.
	outcome string
}

func openForm(v *visit) (*actionForm, error) {
	f := &actionForm{Name: v.r.PathValue("action"), subject: subjectOf(v)}
	var known bool
	switch f.action, known = actions[f.Name]; {
	case !known || (f.series == "") == (f.letter == ""):
		return nil, errNoPage
	case !v.may(f.Name):
		return nil, refusal{http.StatusForbidden, client.CodeForbidden}
	case f.letter != "":
		f.Title = v.Language.say("form.letter", strconv.FormatInt(f.letterID(), 10))
		return f, nil
	}
	f.Title = cmp.Or(f.number, f.series)
	err := v.enter(f.series)
	if err != nil || f.key == "" {
		return f, err
	}
	if f.Document, err = v.document(f.key); err == nil {
		f.Title = cmp.Or(f.Document.Number, f.key)
		f.Version = &f.Document.Version
		f.Cause, f.Detail = v.causeOf(v.Series, f.Document)
	}
	return f, err
}

func showAction(v *visit) error {
	f, err := openForm(v)
	if err == nil && f.Name == "amend" && f.Document != nil {
		f.Date = f.Document.IssueDate
		f.Payload, err = v.payloadOf(f.Document)
	}
	if err != nil {
		return err
	}
	return v.render("action", f)
}

// act shows a refused form again, as it was typed.
func act(v *visit) error {
	f, err := openForm(v)
	if err != nil {
		return err
	}
	limit := int64(smallForm)
	if f.Name == "amend" {
		limit = editorForm
	}
	if err := v.readForm(limit); err != nil {
		return err
	}
	f.Reason, f.Payload, f.Date = strings.TrimSpace(v.field("reason")), v.field("payload"), v.field("date")
	f.Window, f.LastNumbers, f.NoneBeyond = v.field("window"), v.field("last"), v.field("none") != ""
	f.IgnoreFutureDates = v.field("future") != ""
	if seen, err := strconv.Atoi(v.field("version")); err == nil {
		f.Version = &seen
	}
	if f.Irreversible && f.Reason == "" {
		err = refusal{http.StatusUnprocessableEntity, "no_reason"}
	} else {
		err = f.run(v, f)
	}
	if err != nil {
		// The page shows the document as it is now, so sending it again is a decision about that.
		if hasCode(err, client.CodeStale) {
			f.Version = &f.Document.Version
		}
		v.refuse(err)
		return v.render("action", f)
	}
	return v.redirect(f.Home(cmp.Or(f.outcome, f.Name)))
}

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

// Home is the subject's own page.
func (s subject) Home() string {
	switch {
	case s.series == "":
		return root + "attention"
	case s.key != "":
		return documentLink(s.series, s.key)
	case s.number != "":
		return numberLink(s.series, s.number)
	default:
		return seriesLink(s.series, "")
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

	Reason, Date, Window, LastNumbers string
	NoneBeyond, IgnoreFutureDates     bool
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
	if err != nil {
		return err
	}
	return v.render("action", f)
}

func (f *actionForm) readCommon(v *visit) {
	f.Reason, f.Date = strings.TrimSpace(v.field("reason")), v.field("date")
	if seen, err := strconv.Atoi(v.field("version")); err == nil {
		f.Version = &seen
	}
}

// act shows a refused form again, as it was typed.
func act(v *visit) error {
	f, err := openForm(v)
	if err := cmp.Or(err, v.readForm(smallForm)); err != nil {
		return err
	}
	f.readCommon(v)
	f.Window, f.LastNumbers, f.NoneBeyond = v.field("window"), v.field("last"), v.field("none") != ""
	f.IgnoreFutureDates = v.field("future") != ""
	switch {
	case v.Resumed:
	case f.Irreversible && f.Reason == "":
		v.refuse(errNoReason)
	default:
		if err = f.run(v, f); err == nil {
			return v.announce(f.Home(), "done."+cmp.Or(f.outcome, f.Name))
		}
		f.refuse(v, err)
	}
	return v.render("action", f)
}

func (f *actionForm) refuse(v *visit, err error) {
	// The page shows the document as it is now, so sending it again is a decision about that.
	if hasCode(err, client.CodeStale) {
		f.Version = &f.Document.Version
	}
	v.refuse(err)
}

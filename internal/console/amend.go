package console

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/console/editor"
)

// The views of an amendment. A button's step is one of these, or "add POINTER", "remove POINTER" or "send".
const (
	formView   = "form"
	jsonView   = "json"
	reviewView = "review"
)

// amendForm keeps nothing on the server: each page carries the draft, and its fields are laid over that when it comes back.
type amendForm struct {
	*actionForm
	// Tab is the view to edit in, and Reviewing that the comparison is shown in its place.
	Tab       string
	Reviewing bool
	// Payload is the draft as JSON.
	Payload  string
	Fields   *editor.Field
	Blamed   []*editor.Field
	Changes  []editor.Change
	TooLarge bool

	// draft is nil while Payload is not JSON.
	draft  *editor.Value
	formOf func(*editor.Value) *editor.Field
	// focus is the pointer of what has just been added, or of where something was removed.
	focus string
}

func openAmendment(v *visit) (*amendForm, error) {
	v.r.SetPathValue("action", "amend")
	opened, err := openForm(v)
	if err != nil {
		return nil, err
	} else if opened.Document == nil {
		return nil, errNoPage
	}
	f := &amendForm{actionForm: opened, Tab: formView}
	f.Date = f.Document.IssueDate
	f.formOf, err = v.formMaker(f.Document)
	return f, err
}

func showAmendment(v *visit) error {
	f, err := openAmendment(v)
	if err != nil {
		return err
	}
	if f.draft, err = v.payloadOf(f.Document); err != nil {
		return err
	}
	if f.draft == nil {
		f.draft, _ = editor.Parse([]byte("{}")) // it is JSON
	}
	return f.render(v)
}

func amend(v *visit) error {
	f, err := openAmendment(v)
	if err := cmp.Or(err, v.readForm(editorForm)); err != nil {
		return err
	}
	if err := f.read(v); err != nil {
		f.Tab = jsonView
		v.refuse(err)
		return f.render(v)
	}
	step, pointer, _ := strings.Cut(cmp.Or(v.field("step"), "send"), " ")
	if step == "send" && v.Resumed {
		step = reviewView
	}
	switch step {
	case formView, jsonView:
		f.Tab = step
	case "add", "remove":
		f.reshape(step, pointer)
	case reviewView:
		err = f.compare(v)
	case "send":
		if err = f.send(v); err == nil {
			return v.announce(f.Home(), "done.amend")
		}
	}
	if err != nil {
		f.refuse(v, err)
	}
	return f.render(v)
}

func (f *amendForm) read(v *visit) (err error) {
	f.readCommon(v)
	if v.field("tab") == jsonView {
		f.Tab = jsonView
	}
	f.Payload = v.field("payload")
	if f.draft, err = editor.Parse([]byte(f.Payload)); err != nil {
		return syntaxProblem(f.Payload, err)
	} else if !f.draft.IsObject() {
		return refusal{http.StatusUnprocessableEntity, "not_object"}
	}
	f.formOf(f.draft).Fill(v.r.PostForm)
	return nil
}

func syntaxProblem(payload string, cause error) error {
	problem := &client.Problem{Status: http.StatusUnprocessableEntity, Code: "not_json", Detail: cause.Error()}
	err := compatjson.Unmarshal([]byte(payload), new(jsontext.Value))
	if syntax, located := errors.AsType[*compatjson.SyntaxError](err); located {
		line := 1 + strings.Count(payload[:min(int(syntax.Offset), len(payload))], "\n")
		problem.Detail = "line " + strconv.Itoa(line) + ": " + syntax.Error()
	}
	return problem
}

func (f *amendForm) reshape(step, pointer string) {
	switch field := f.formOf(f.draft).At(pointer); {
	case field == nil:
	case step == "add":
		f.focus = field.Add()
	default:
		f.focus = field.Remove()
	}
}

// compare is with the document as it is now, so that it shows what sending would undo of somebody else's change.
func (f *amendForm) compare(v *visit) error {
	stored, err := v.payloadOf(f.Document)
	if err != nil {
		return err
	}
	var before *editor.Field
	if stored != nil {
		before = f.formOf(stored)
	}
	f.Reviewing, f.Changes = true, editor.Compare(before, f.formOf(f.draft))
	if was := f.Document.IssueDate; f.Document.Number == "" && f.Date != was {
		f.Changes = append(f.Changes, editor.Change{Label: v.Language.say("field.issue_date"), Before: v.Language.date(was), After: v.Language.date(f.Date)})
	}
	return nil
}

func (f *amendForm) send(v *visit) error {
	amendment := client.Amendment{Payload: f.draft.JSON(), Reason: f.Reason, Version: f.Version}
	if v.r.PostForm.Has("date") {
		amendment.IssueDate = &f.Date
	}
	return errorOf(v.api.Amend(v.ctx(), f.series, f.key, amendment))
}

// refuse moves what the API says of single fields to those fields.
func (f *amendForm) refuse(v *visit, err error) {
	f.actionForm.refuse(v, err)
	if f.layOut(); f.Fields != nil && hasCode(err, client.CodeInvalid) {
		var rest []string
		f.Blamed, rest = f.Fields.Blame(v.Refusal.Detail)
		v.Refusal.Detail = strings.Join(rest, "; ")
	}
}

func (f *amendForm) layOut() {
	if !f.draft.IsObject() || f.Fields != nil {
		return
	}
	if f.Tab == formView && !f.Reviewing {
		f.Fields = f.formOf(f.draft)
		if f.TooLarge = f.Fields.Count() > maxFields; f.TooLarge {
			f.Tab, f.Fields = jsonView, nil
		}
	}
	if f.Payload = string(f.draft.JSON()); f.Tab == jsonView && !f.Reviewing {
		f.Payload = f.draft.Indented()
	}
}

func (f *amendForm) render(v *visit) error {
	if f.layOut(); f.Fields != nil && f.focus != "" {
		if field := f.Fields.At(f.focus); field != nil {
			field.Focused = true
		}
	}
	return v.render("amend", f)
}

package console

import (
	"cmp"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/console/editor"
)

// maxFields keeps a form below the 10,000 values that the server reads of one. A larger payload is shown as JSON.
const maxFields = 8000

// payloadOf is nil if there is none to see.
func (v *visit) payloadOf(d *client.Document) (*editor.Value, error) {
	if d.Erased || !v.Can(client.ScopePayloads) {
		return nil, nil
	}
	payload, err := v.api.Payload(v.ctx(), d.Series, d.Key)
	if hasCode(err, client.CodeErased) || hasCode(err, client.CodeNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return editor.Parse(payload)
}

// formMaker returns what makes the fields of a document's payloads.
func (v *visit) formMaker(d *client.Document) (func(*editor.Value) *editor.Field, error) {
	source := v.Series.Schema
	namer := func(string, string, bool) string { return "" }
	if v.Series.UBLTR != nil {
		var err error
		if source, err = v.api.PayloadSchema(v.ctx(), schemaName(v.Series, d)); err != nil {
			return nil, err
		}
		namer = v.Language.fieldName
	}
	schema, _ := editor.Parse(source) // without one, the payload's own members are the fields
	return func(payload *editor.Value) *editor.Field {
		if v.Series.UBLTR == nil {
			return editor.Form(schema, payload, namer)
		}
		// Ready XML stands in place of every other field.
		if payload.Has("xml") {
			return editor.Form(nil, payload, namer)
		}
		form := editor.Form(schema, payload, namer)
		form.Omit("xml")
		for field := range form.All() {
			if v.Language.Code != "en" { // the schema's language
				field.Description = ""
			}
		}
		return form
	}, nil
}

func schemaName(s *client.Series, d *client.Document) string {
	switch {
	case s.UBLTR.Document == "despatch":
		return "irsaliye"
	case d.Kind == "earsiv" || d.Kind == "earsiv_internet":
		return "earsiv"
	}
	return "efatura"
}

// fieldName is the editor.Namer of Turkish documents.
func (l *language) fieldName(parent, name string, item bool) string {
	if item {
		return l.words["item."+name]
	}
	return cmp.Or(l.words["label."+parent+"."+name], l.words["label."+name])
}

package console

import (
	"io"
	"mime"
	"net/http"
)

// attachment sends its headers with the first byte, so that a refusal before it is still a page.
type attachment struct {
	w       http.ResponseWriter
	name    string
	started bool
}

func (a *attachment) Write(part []byte) (int, error) {
	if !a.started {
		a.started = true
		// Of no type, so that a browser never runs what a producer or a target wrote.
		a.w.Header().Set("Content-Type", "application/octet-stream")
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	}
	return a.w.Write(part)
}

func (v *visit) stream(name string, write func(io.Writer) error) error {
	file := &attachment{w: v.w, name: name}
	err := write(file)
	if err == nil {
		_, err = file.Write(nil) // an empty file has a name too
	}
	if err != nil && file.started {
		panic(http.ErrAbortHandler) // so that the browser does not take the part for the whole
	}
	return err
}

func (v *visit) send(name string, content []byte, err error) error {
	if err != nil {
		return err
	}
	return v.stream(name, func(out io.Writer) error { return errorOf(out.Write(content)) })
}

func downloadContent(v *visit) error {
	ending, fetch := ".xml", v.api.XML
	switch v.query("format") {
	case "pdf":
		ending, fetch = ".pdf", v.api.PDF
	case "signed-xml":
		ending, fetch = "-signed.xml", v.api.SignedXML
	}
	d, err := v.document(v.query("key"))
	if err != nil {
		return err
	}
	content, err := fetch(v.ctx(), d.Series, d.Key)
	return v.send(d.Number+ending, content, err)
}

func downloadLetter(v *visit) error {
	letter := subjectOf(v)
	message, err := v.api.DeadLetterMessage(v.ctx(), letter.letterID())
	return v.send("dead-letter-"+letter.letter+".json", message, err)
}

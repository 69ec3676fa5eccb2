package ubltr

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/xmldoc"
)

// attachment is a file that travels inside the invoice.
type attachment struct {
	Filename string `json:"filename" rule:"required,length=200"`
	Content  string `json:"content" rule:"required,length=33554432"`
}

// mediaTypes are from GİB's list.
var mediaTypes = map[string]string{
	".pdf": "application/pdf", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".txt": "text/plain", ".csv": "text/csv",
	".xml": "application/xml", ".zip": "application/zip", ".xls": "application/vnd.ms-excel", ".xlsx": "application/octet-stream",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}

func (a *attachment) mediaType() string { return mediaTypes[strings.ToLower(path.Ext(a.Filename))] }

func (a *attachment) check() *refusal {
	a.Content = strings.Join(strings.Fields(a.Content), "")
	switch _, err := base64.StdEncoding.Strict().DecodeString(a.Content); {
	case strings.ContainsAny(a.Filename, "/\\\"<>\t\r\n"):
		return refuse("filename", "must be a file's name, without a folder, quotes or angle brackets")
	case a.mediaType() == "":
		return refuse("filename", "must end in one of %s", strings.Join(slices.Sorted(maps.Keys(mediaTypes)), ", "))
	case err != nil:
		return refuse("content", "must be the file in base64")
	}
	return nil
}

func (a *attachment) write(w *writer) {
	w.open("cac:AdditionalDocumentReference")
	w.text("cbc:ID", a.Filename)
	w.blank("cbc:IssueDate", xmldoc.Date)
	w.text("cbc:DocumentType", "EK")
	w.open("cac:Attachment")
	w.raw(`<cbc:EmbeddedDocumentBinaryObject mimeCode="`, a.mediaType(), `" encodingCode="Base64" filename="`)
	w.Bytes = appendEscaped(w.Bytes, a.Filename)
	w.raw(`">`, a.Content)
	w.end("cbc:EmbeddedDocumentBinaryObject")
	w.close(2)
}

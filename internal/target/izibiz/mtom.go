package izibiz

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"strings"
)

const maxParts = 16

// splitMTOM returns the envelope, and the other parts by their content ids. A plain reply is its own envelope.
func splitMTOM(contentType string, body []byte) (envelope []byte, attachments map[string][]byte, err error) {
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // if it is unreadable, the body may still be XML
	if mediaType != "multipart/related" {
		return body, nil, nil
	}
	parts, start := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]), strings.Trim(parameters["start"], "<>")
	attachments = map[string][]byte{}
	for count := range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the body was cut short
			return envelope, attachments, nil
		} else if err != nil {
			return nil, nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, nil, err
		}
		if id := strings.Trim(part.Header.Get("Content-Id"), "<>"); start == "" && count == 0 || start != "" && id == start {
			envelope = content
		} else {
			attachments[id] = content
		}
	}
	return nil, nil, errors.New("too many parts")
}

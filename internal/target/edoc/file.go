package edoc

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/target"
)

const (
	maxFileBytes = 32 << 20
	// A JSON string, of base64, of a zip, is the deepest that makes sense.
	maxWrappings = 3
)

var signature = regexp.MustCompile(`<(\w+:)?SignatureValue[\s>]`)

// Unwrap takes a document's file out of whatever the vendor wrapped it in.
func Unwrap(content []byte, file target.File, uuid string) ([]byte, target.Answer) {
	start, extension := "%PDF-", ".pdf"
	if file == target.SignedXML {
		start, extension = "<", ".xml"
	}
	for wrappings := 0; !bytes.HasPrefix(bytes.TrimLeft(content, "\uFEFF \r\n"), []byte(start)); wrappings++ {
		if wrappings == maxWrappings {
			return nil, Unclear("holds no " + string(file) + " of at most 32 MiB")
		}
		content = unwrap(content, extension)
	}
	switch {
	case file == target.PDF:
	case !bytes.Contains(bytes.ToLower(content), []byte(uuid)):
		return nil, Unclear("is not the XML of this document")
	case !signature.Match(content):
		return nil, Unclear("is not signed yet")
	}
	return content, target.Answer{Outcome: target.Stored}
}

func unwrap(content []byte, extension string) []byte {
	if bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		return unzip(content, extension)
	}
	var text string
	if compatjson.Unmarshal(content, &text) == nil {
		return []byte(text)
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.Map(dropSpace, string(content)))
	if err != nil {
		return nil
	}
	return decoded
}

func dropSpace(r rune) rune {
	if r == ' ' || r == '\t' {
		return -1
	}
	return r
}

// unzip inflates one entry only: the only one, or the first with the extension.
func unzip(content []byte, extension string) []byte {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil
	}
	for _, entry := range archive.File {
		if len(archive.File) == 1 || strings.EqualFold(path.Ext(entry.Name), extension) {
			return inflate(entry)
		}
	}
	return nil
}

func inflate(entry *zip.File) []byte {
	file, err := entry.Open()
	if err != nil {
		return nil
	}
	defer file.Close()
	inflated, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil || len(inflated) > maxFileBytes {
		return nil
	}
	return inflated
}

package edoc

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io"
	"path"
	"strings"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/target"
)

const (
	maxPDFBytes = 32 << 20
	// A JSON string, of base64, of a zip, is the deepest that makes sense.
	maxWrappings = 3
)

// PDF takes a PDF out of whatever the vendor wrapped it in.
func PDF(content []byte) ([]byte, target.Answer) {
	for range maxWrappings + 1 {
		if bytes.HasPrefix(content, []byte("%PDF-")) {
			return content, target.Answer{Outcome: target.Stored}
		}
		content = unwrap(content)
	}
	return nil, Unclear("holds no PDF of at most 32 MiB")
}

func unwrap(content []byte) []byte {
	if bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		return unzip(content)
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

// unzip inflates one entry only: the only one, or the first that is named as a PDF.
func unzip(content []byte) []byte {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil
	}
	for _, entry := range archive.File {
		if len(archive.File) == 1 || strings.EqualFold(path.Ext(entry.Name), ".pdf") {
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
	inflated, err := io.ReadAll(io.LimitReader(file, maxPDFBytes+1))
	if err != nil || len(inflated) > maxPDFBytes {
		return nil
	}
	return inflated
}

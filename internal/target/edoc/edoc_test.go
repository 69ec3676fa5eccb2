package edoc

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestEnvelopeCodes(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		own   target.Stage
		codes []int
		stage target.Stage
		final bool
	}{
		{target.AtIntegrator, []int{1000, 1100, 1200, 1210, 1220}, target.AtAuthority, false},
		{target.AtIntegrator, []int{1110, 1143, 1150, 1160, 1162, 1170, 1177, 1180, 1183, 1190, 1195, 1215, 1230}, target.Undelivered, true},
		{target.AtIntegrator, []int{1163, 1164}, target.Undelivered, false},
		{target.AtIntegrator, []int{1235}, target.CancelledOutside, true},
		{target.AtIntegrator, []int{1300}, target.AtBuyer, true},
		{target.AtBuyer, []int{1400}, target.AtBuyer, false},
		{target.Undelivered, []int{1200, 1220}, target.Undelivered, false},
		{target.Undelivered, []int{1210}, target.AtAuthority, false},
		{target.RejectedByBuyer, []int{1220, 1300}, target.RejectedByBuyer, true},
	} {
		for _, code := range row.codes {
			got := Status{Stage: row.own, Code: "own", Envelope: code}.Delivery()
			Equal(t, fmt.Sprint(row.own, " with ", code), []any{got.Stage, got.Final, got.Code}, []any{row.stage, row.final, code})
		}
	}
	Contains(t, Status{Envelope: 1163}.Delivery().Message, "do not issue it again")
}

var days = map[string]string{
	"2026-03-05": "2026-03-05", "2026-03-05+03:00": "2026-03-05", "2026-03-05T23:59:59": "2026-03-05",
	"2026-03-05T00:00:00+03:00": "2026-03-05", "2026-03-05T00:00:00Z": "2026-03-05", "05.03.2026 10:00:00": "2026-03-05", "05-03-2026": "2026-03-05",
	"2026-03-04T21:00:00Z": "", "03/05/2026": "", "0001-01-01T00:00:00": "", "2026-02-30": "", "": "",
}

func TestDay(t *testing.T) {
	t.Parallel()
	for text, want := range days {
		Equal(t, text, day(text), want)
	}
}

func FuzzDay(f *testing.F) {
	for text := range days {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if date := day(text); date != "" {
			Must(time.Parse(time.DateOnly, date))(t)
		}
	})
}

func zipOf(namesAndContents ...string) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for i := 0; i+1 < len(namesAndContents); i += 2 {
		file, _ := archive.Create(namesAndContents[i])
		_, _ = file.Write([]byte(namesAndContents[i+1]))
	}
	_ = archive.Close()
	return buffer.Bytes()
}

const pdf = "%PDF-1.4 ???>>>"

var wrapped = [][]byte{
	[]byte(pdf), zipOf("a", pdf), zipOf("a.xml", "<a/>", "a.PDF", pdf),
	[]byte("JVBE\r\n  Ri0xLjQgPz8/Pj4+"), []byte(`"JVBERi0xLjQgPz8\/Pj4\u002b"`),
	[]byte(`"` + base64.StdEncoding.EncodeToString(zipOf("a.pdf", pdf)) + `"`),
}

func TestPDF(t *testing.T) {
	t.Parallel()
	for _, content := range wrapped {
		got, answer := pdfIn(content)
		Equal(t, string(content), []any{string(got), answer.Outcome}, []any{pdf, target.Stored})
	}
	nested := pdf
	for range maxWrappings + 1 {
		nested = string(zipOf("a.pdf", nested))
	}
	for name, content := range map[string][]byte{
		"empty": nil, "HTML": []byte("<html>"), "XML": zipOf("a.xml", "<a/>"), "cut": zipOf("a", pdf)[:40],
		"nested": []byte(nested), "bomb": zipOf("a.pdf", pdf+string(make([]byte, maxFileBytes))),
	} {
		got, answer := pdfIn(content)
		Equal(t, name, []any{len(got), answer.Outcome}, []any{0, target.NoAnswer})
	}
}

func FuzzPDF(f *testing.F) {
	for _, content := range wrapped {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		got, answer := pdfIn(content)
		Equal(t, "it is a PDF", bytes.HasPrefix(got, []byte("%PDF-")), answer.Outcome == target.Stored)
	})
}

func pdfIn(content []byte) ([]byte, target.Answer) { return Unwrap(content, target.PDF, "") }

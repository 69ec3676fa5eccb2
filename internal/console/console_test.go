package console

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestAnExportStreamsAndIsNotTakenForWholeWhenCutShort(t *testing.T) {
	received := make(chan struct{})
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "part")
		<-received
		panic(http.ErrAbortHandler)
	})
	reader, writer := io.Pipe()
	go func() {
		writer.CloseWithError(New(api, slog.New(slog.DiscardHandler)).Client("").Export(t.Context(), "invoices", "csv", writer))
	}()
	Must(io.ReadFull(reader, make([]byte, len("part"))))(t)
	close(received)
	_, err := io.ReadAll(reader)
	Equal(t, "the export was aborted", errors.Is(err, io.ErrUnexpectedEOF), true)
}

func TestASyntaxProblemNamesItsLine(t *testing.T) {
	for payload, want := range map[string]string{
		"{\n\"a\": 1,\n}":           "line 3: invalid character '}' looking for beginning of object key string",
		"{\"a\": 1, \"a\": 2}\n\nx": "line 3: invalid character 'x' after top-level value",
		"{\n\"a\":":                 "line 2: unexpected end of JSON input",
	} {
		Contains(t, syntaxProblem(payload, io.EOF).Error(), want)
	}
}

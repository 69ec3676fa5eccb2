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

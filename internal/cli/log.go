package cli

import (
	"bufio"
	"io"
	"log/slog"
	"sync"
	"time"
)

// logging runs a service with its logs on standard error, as JSON lines.
func (a *app) logging(levelName string, run func(*slog.Logger) error) error {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return wrongCallf("--log-level is %q; use debug, info, warn or error", levelName)
	}
	lines := newLogWriter(a.errOut)
	defer lines.flush()
	return run(slog.New(slog.NewJSONHandler(lines, &slog.HandlerOptions{Level: level})))
}

// logDelay is the longest that a log line waits for company.
const logDelay = 5 * time.Millisecond

// logWriter writes a batch of documents' log lines with one system call. It is safe for concurrent use.
type logWriter struct {
	mu     sync.Mutex
	out    io.Writer
	buffer *bufio.Writer
}

func newLogWriter(out io.Writer) *logWriter {
	return &logWriter{out: out, buffer: bufio.NewWriterSize(out, 64<<10)}
}

func (w *logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buffer.Available() < len(line) {
		w.empty() // so that no line is split
	}
	if w.buffer.Buffered() == 0 {
		time.AfterFunc(logDelay, w.flush)
	}
	return w.buffer.Write(line)
}

func (w *logWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.empty()
}

// empty drops lines that cannot be written, since a bufio.Writer that has failed once would never write again.
func (w *logWriter) empty() {
	if w.buffer.Flush() != nil {
		w.buffer.Reset(w.out)
	}
}

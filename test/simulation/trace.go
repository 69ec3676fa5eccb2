package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"
)

// trace is all that has happened in a run.
type trace struct {
	lines   []line
	digest  hash.Hash
	verbose bool
}

// line has the keys, numbers, series and nodes that it is about as its subject. That is empty if it is about all.
type line struct {
	at            time.Duration
	subject, text string
}

func newTrace(verbose bool) trace { return trace{digest: sha256.New(), verbose: verbose} }

func (l line) String() string {
	return fmt.Sprintf("%10.4fs  %-24s %s", l.at.Seconds(), l.subject, l.text)
}

func (w *world) log(subject, format string, args ...any) {
	l := line{w.now, subject, fmt.Sprintf(format, args...)}
	w.lines = append(w.lines, l)
	fmt.Fprintln(w.digest, w.steps, int64(l.at), l.subject, l.text)
}

func (w *world) subjectOf(c *call) string {
	d := w.documentByUUID[c.UUID]
	if c.kind == send {
		d = w.documentIn(c.Payload)
	}
	if d == nil {
		return c.Number + c.UUID
	}
	return strings.TrimSpace(d.key + " " + c.Number)
}

// nodeLog adds to the trace but not to its hash, so that reading a run does not change its last line.
func (w *world) nodeLog(name string) *slog.Logger {
	out, level := io.Discard, slog.LevelError
	if w.verbose {
		out, level = logWriter{w, name}, slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.TimeKey:
			return slog.Attr{}
		case "stack": // a panic that the node has contained is still a bug
			w.crash = cmp.Or(w.crash, a.Value.String())
		}
		return a
	}}))
}

type logWriter struct {
	w    *world
	name string
}

func (l logWriter) Write(text []byte) (int, error) {
	l.w.lines = append(l.w.lines, line{l.w.now, l.name, strings.TrimSpace(string(text))})
	return len(text), nil
}

// failure is the first thing that went wrong in a run.
type failure struct {
	rule   rule
	detail string
	// story is the part of the trace that bears on it.
	story []line
}

var names = regexp.MustCompile(`\b(k\d+|s\d\d|[A-Z]\d{11,})\b`)

// fail ends the run after the current step. d is the document concerned, or nil.
func (w *world) fail(broken rule, d *document, format string, args ...any) {
	if w.result.failure != nil {
		return
	}
	detail := fmt.Sprintf(format, args...)
	if d != nil {
		detail = d.key + " of " + d.series.name + ": " + detail
	}
	w.result.failure = &failure{rule: broken, detail: detail, story: w.story(names.FindAllString(detail, -1))}
}

// story returns the lines about some names, about the keys and numbers that share a line with those, and about the world.
func (w *world) story(concerned []string) (story []line) {
	about := func(l line, wanted []string) bool {
		return slices.ContainsFunc(strings.Fields(l.subject), func(name string) bool { return slices.Contains(wanted, name) })
	}
	related := slices.Clone(concerned)
	for _, l := range w.lines {
		if about(l, concerned) {
			related = append(related, strings.Fields(l.subject)...)
		}
	}
	for _, name := range concerned {
		if len(name) > ordinalDigits {
			related = append(related, w.seriesOf(name).name)
		}
	}
	slices.Sort(related)
	related = slices.Compact(related)
	for _, l := range w.lines {
		nodeStops := strings.HasPrefix(l.text, "FAULT node")
		if l.subject == "" || nodeStops || about(l, related) {
			story = append(story, l)
		}
	}
	return story
}

// maxStory keeps the start and the end of a story that goes round in circles.
const maxStory = 300

func (f *failure) print(out io.Writer) {
	for i, l := range f.story {
		switch omitted := len(f.story) - maxStory; {
		case i < maxStory*2/3 || i >= maxStory*2/3+omitted:
			fmt.Fprintln(out, l)
		case i == maxStory*2/3:
			fmt.Fprintf(out, "... %d lines, which -trace shows\n", omitted)
		}
	}
}

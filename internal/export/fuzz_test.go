package export_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func FuzzNoOtherRegisterVerifiesUnderTheSameHead(f *testing.F) {
	rules, err := series.Compile("s", series.Settings{}, nil)
	if err != nil {
		f.Fatal(err)
	}
	var head register.Head
	entry := &register.Entry{Kind: register.Issued, Slot: rules.Slot("", 1, "2026-12-25"), Key: "the-key", At: time.Unix(1, 0).UTC()}
	head.Append("s", entry)
	var sound bytes.Buffer
	if err := export.JSONLines(&sound, export.Source{
		Snapshot: register.Snapshot{Rules: rules, Head: head, Counters: []series.Counter{{First: 1, Last: 1, LastDate: "2026-12-25"}}},
		Entries:  func(yield func(*register.Entry, error) bool) { yield(entry, nil) },
	}); err != nil {
		f.Fatal(err)
	}
	f.Add(sound.String())
	f.Fuzz(func(t *testing.T, file string) {
		audit, err := export.Verify(strings.NewReader(file), head.Hash)
		if file == sound.String() {
			Equal(t, "the sound file", []any{err, audit.OK}, []any{nil, true})
		} else if err == nil && audit.OK && !strings.Contains(file, `\u`) {
			Contains(t, file, "the-key", "2026-12-25")
		}
	})
}

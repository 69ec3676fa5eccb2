package segment_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"path/filepath"
	"testing"

	"github.com/gapless/gapless/internal/segment"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/vault"
)

func record(id int64, payload []byte) *segment.Record {
	return &segment.Record{ID: id, Key: "k", Revision: 2, Revisions: []segment.Revision{{Revision: 1}, {Revision: 2, Payload: payload, Form: []byte("\n\x00")}}}
}

func TestEveryByteOfASegmentIsChecked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keyring.json")
	Check(t, vault.Create(path))
	keyring, w := Must(vault.Load(path))(t), segment.NewWriter("2026-01-01")
	Check(t, w.Add(record(1, []byte("{\n}"))))
	content := Must(w.Finish("name", keyring.Keys()[0], []segment.Entry{{Seq: 1}}, 1, nil))(t)
	read := func(name string, content []byte) (*segment.Record, error) {
		opened, err := segment.Open(name, content, keyring)
		if err != nil {
			return nil, err
		}
		return opened.Record(opened.Records[0])
	}
	whole := Must(read("name", content))(t)
	Equal(t, "contents", []any{whole.Revisions[0].Payload == nil, string(whole.Current().Payload), string(whole.Current().Form)}, []any{true, "{\n}", "\n\x00"})
	_, err := read("another name", content)
	Equal(t, "it opens under another name", err == nil, false)
	for i := range content {
		changed := bytes.Clone(content)
		changed[i] ^= 1
		_, flipped := read("name", changed)
		_, cut := read("name", content[:i])
		Equal(t, "it opens with a byte changed, or cut short", []bool{flipped == nil, cut == nil}, []bool{false, false})
	}
}

func BenchmarkAdd(b *testing.B) {
	random := make([]byte, 200)
	_, _ = rand.Read(random)
	r, w := record(1, append(base64.StdEncoding.AppendEncode(nil, random), bytes.Repeat([]byte("x"), 700)...)), segment.NewWriter("")
	for b.Loop() {
		if w.Len() == 5000 {
			w = segment.NewWriter("")
		}
		if err := w.Add(r); err != nil {
			b.Fatal(err)
		}
	}
}

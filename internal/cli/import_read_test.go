package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/sheet"
)

func FuzzJSONFormers(f *testing.F) {
	f.Add(`{"key":"a","number":12345678901234567890,"uuid":null,"issue_date":"2026-01-01","x":[1]}` + "\n" + `{"key":{}}`)
	f.Add(`[{"key":7,"number":"F\u0031"}, 3]`)
	f.Fuzz(func(t *testing.T, content string) {
		for value := range readJSON(strings.NewReader(content)) {
			got := jsonFormer(value, sheet.Options{Key: "key"})
			if got.Line < 1 || got.Line > 1+strings.Count(content, "\n") {
				t.Fatalf("there is no line %d", got.Line)
			} else if got.Error != nil {
				continue
			}
			var members map[string]any
			decoder := json.NewDecoder(strings.NewReader(string(value.text)))
			decoder.UseNumber()
			if err := decoder.Decode(&members); err != nil {
				t.Fatalf("%s is taken: %v", value.text, err)
			}
			want, _ := members["number"].(string)
			if number, isNumber := members["number"].(json.Number); isNumber {
				want = number.String()
			}
			if got.document.Number != want {
				t.Fatalf("got number %q, want %q", got.document.Number, want)
			}
		}
	})
}

package config_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/config"
	. "github.com/gapless/gapless/internal/testenv"
)

func load(t *testing.T, content string) (*config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gapless.yaml")
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return config.Load(path)
}

func TestValuesDefaultsAndVariables(t *testing.T) {
	t.Setenv("SECRET", "a: #b${OTHER}")
	t.Setenv("SENDERS", "500")
	c := Must(load(t, "\ufeff"+`
targets:
  a: &shared
    url: http://127.0.0.1:1
    headers:
      Authorization: Bearer ${SECRET}
    concurrency: ${SENDERS}
    retry: {max: 5s}
  b: {<<: *shared, rate: 0.5}
  c: {<<: [*shared, {rate: 2}]}
series:
  plain:
  s: {target: a, format: "{yyyy}{n}", reset: yearly, timezone: UTC, year_starts: 01-01, continue_from: [{period: 2026, last: 004512, last_date: 2026-06-30}]}
`))(t)
	Equal(t, "a list of merges", []any{c.Targets["c"].Concurrency, c.Targets["c"].Rate}, []any{500, 2})
	b := c.Targets["b"]
	Equal(t, "target", []any{b.Headers["Authorization"], b.Concurrency, b.Rate, b.Retry.Min, b.Retry.Max, b.Settle},
		[]any{"Bearer a: #b${OTHER}", 500, 0.5, 200 * time.Millisecond, 5 * time.Second, 10 * time.Minute})
	Equal(t, "series", []any{c.Rules[0].Target, c.Rules[1].ContinueFrom}, []any{"local", "[{ 2026 4512 2026-06-30}]"})
	Equal(t, "paths", []any{filepath.IsAbs(c.DataDir), c.Keyring}, []any{true, filepath.Join(c.DataDir, "keyring.json")})
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	const target = "targets: {a: {url: 'http://127.0.0.1:1'"
	for content, names := range map[string]string{
		"listen: 8420": "HOST:PORT",
		"series: {a: {continue_from: [{last: 15.421}]}}": "last must be a whole number",
		"series:\n  a:\n    format: {prefix}{n}":         "line 3: put quotes",
		"data_dir: ~/x":                                  "${HOME}",
		"lisen: x":                                       "line 1: unknown key lisen",
		"database: ${GAPLESS_UNSET}":                     "database: the environment variable GAPLESS_UNSET is not set",
		"database: mysql://u:p@h/d":                      "postgres://",
		target + ", retry: {tries: 1}}}":                 "unknown key targets.a.retry.tries",
		target + ", timeout: 10}}":                       "targets.a.timeout must be a duration",
		target + ", concurrency: 0}}":                    "targets.a: concurrency is 0",
		target + ", retry: {min: 2m}}}":                  "retry.max",
		target + ", kind: soap}}":                        "kind",
		"targets: {local: {url: 'http://127.0.0.1:1'}}":  "always exists",
		"targets: {a: }":                                 "url is required",
		"series: {a: {target: b}}":                       `target "b" is not among targets`,
		"series:\n\ta: {}":                               "spaces, not tabs",
		"series:\n  a:\n    format: {n}":                 "line 3: series.a.format must be text; put quotes",
		"series: {a: {prefixes: ABC}}":                   "must be a list",
		"series: {a: {schema: absent.json}}":             "absent.json",
		"series: {a: {issuer: x}, b: {issuer: x}}":       "can print the same number",
	} {
		_, err := load(t, content)
		Contains(t, fmt.Sprint(err), names)
	}
}

func TestExampleLoadsAndFitsTheExampleInvoices(t *testing.T) {
	t.Parallel()
	rules := Must(config.Load("../../examples/gapless.yaml"))(t).Rules[0]
	for line := range bytes.Lines(Must(os.ReadFile("../../examples/invoices.jsonl"))(t)) {
		var submission struct{ Payload json.RawMessage }
		Check(t, json.Unmarshal(line, &submission))
		Check(t, rules.CheckPayload(submission.Payload))
	}
	Contains(t, fmt.Sprint(rules.CheckPayload([]byte(`{}`))), "lacks payable")
}

package config_test

import (
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/config"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestMistakesInSinksKeysAndIntegratorsAreNamedWithoutTheirSecrets(t *testing.T) {
	const hook = `name: a, webhook: "https://h/SECRET", secret: whsec_U0VDUkVU`
	for content, cause := range map[string]string{
		`events: [{name: a, webhook: "https://h/SECRET", secret: SECRET}]`:                "events[0]: secret must be whsec_",
		`events: [{name: a, exchange: x}]`:                                                "needs rabbitmq.url",
		`events: [{` + hook + `, types: [issued]}]`:                                       "gapless.document.issued",
		`events: [{` + hook + `}, {` + hook + `}]`:                                        "listed twice",
		`field_keys: [{id: k1, key: SECRET}]`:                                             "field_keys[0]: key must be 32 bytes",
		`tls: {cert_file: a}`:                                                             "both",
		`targets: {t: {kind: nilvera, url: "https://h"}}`:                                 "api_key is required",
		`targets: {t: {url: "https://h", password: SECRET}}`:                              "these keys are for another kind",
		`series: {s: {encoding: ubl-tr, ubl_tr: {supplier: {taxid: "1"}}}}`:               "unknown key series.s.ubl_tr.supplier.taxid",
		`series: {s: {searchable: [tax_id]}}`:                                             "JSON pointer",
		`targets: {t: {kind: izibiz, url: "https://h", username: u, password: [SECRET]}}`: "targets.t.password must be text",
	} {
		_, err := config.Parse([]byte(content), t.TempDir())
		if err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Fatalf("%s gives %v", content, err)
		}
		Contains(t, err.Error(), cause)
	}
}

func FuzzAnyFileIsReadOrRefused(f *testing.F) {
	f.Add("targets: {t: &t {url: \"http://h\", retry: {min: 1s}}, u: {<<: *t}}\nseries: {s: {target: t, format: \"{n:4}\", continue_from: [{last: 0012}]}}")
	f.Add("events: [{name: a, exchange: x, types: [\"*\"]}]\nrabbitmq: {url: \"amqp://h\"}\nseries: {s: {encoding: ubl-tr, ubl_tr: {}}}")
	f.Add("targets: {t: &t {<<: *t}}")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "schema") {
			return // it would read any file
		}
		if c, err := config.Parse([]byte(content), "."); err == nil {
			Equal(t, "series", len(c.Rules), len(c.Series))
		}
	})
}

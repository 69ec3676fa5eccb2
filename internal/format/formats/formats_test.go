package formats_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/format/formats"
	. "github.com/gapless/gapless/internal/testenv"
)

// stored is what release 1 keeps of a ubl-tr series.
const stored = `{"target":"t","issuer":"","format":"{prefix}{yyyy}{n:9}","prefixes":["ABC"],"reset":"yearly","timezone":"Europe/Istanbul","year_starts":"01-01","continue_from":[],"max":0,"backdate_days":0,"ordered":false,"on_reject":"hold","schema":{"title":"\u003cş\u003e"},"searchable":[],"retain_payloads":0,"encoding":"ubl-tr","ubl_tr":{"document":"invoice","supplier":{"tax_id":"4540536920","name":"Ak \u0026 Oğlu","tax_office":"Kadıköy","address":{"street":"A","district":"Kadıköy","city":"İstanbul","country":"TR"}},"earsiv_prefixes":["ARS"],"internet_prefixes":null}}`

func TestStoredSettingsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	rules := Must(formats.CompileJSON("s", []byte(stored)))(t)
	Equal(t, "settings", string(rules.JSON), stored)
	Equal(t, "kinds", fmt.Sprint(rules.Kinds(), rules.KindsOf("ARS2026000000001"), rules.Stem("ARS")), "[efatura earsiv] [earsiv]ARS")
}

func TestSettingsOfAnotherFormatAreNamed(t *testing.T) {
	t.Parallel()
	for settings, wanted := range map[string]string{
		`{"encoding":"pdf"}`:    `encoding is "pdf"; use json or ubl-tr`,
		`{"ubl_tr":{}}`:         "ubl_tr is set, so encoding must be ubl-tr",
		`{"encoding":"ubl-tr"}`: "ubl_tr.supplier is required",
	} {
		_, err := formats.CompileJSON("s", []byte(settings))
		Contains(t, fmt.Sprint(err), wanted)
	}
}

func TestCoreKnowsNoCountry(t *testing.T) {
	t.Parallel()
	args := []string{"list", "-deps"}
	for name := range strings.FieldsSeq("intake prepare dispatch tracking repair importer inbox catalog reconcile audit query retention") {
		args = append(args, "../../"+name)
	}
	imported := string(Must(exec.CommandContext(t.Context(), "go", args...).Output())(t))
	Contains(t, imported, "internal/store", "internal/protocol", "internal/series")
	for _, particular := range []string{"ubltr", "nilvera", "izibiz", "gapless/client"} {
		Equal(t, "the core imports "+particular, strings.Contains(imported, particular), false)
	}
}

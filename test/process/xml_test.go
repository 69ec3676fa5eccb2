package process_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// This follows docs/xml.md.
func TestAnEN16931InvoiceGoesThroughRulesANumberAndAMappedTarget(t *testing.T) {
	t.Parallel()
	folder := os.Getenv("GAPLESS_EN16931_DIR")
	if folder == "" {
		t.Skip("GAPLESS_EN16931_DIR is not set, so the published rules are not at hand")
	}
	sh, address := newShell(t), fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
	startSandbox(sh, address)
	example := func(name string) string { return string(Must(os.ReadFile("../../examples/xml/" + name))(t)) }
	sh.write("gapless.yaml", strings.ReplaceAll(example("gapless.yaml"), "127.0.0.1:8421", address))
	sh.write("invoice.xml", example("invoice.xml"))
	sh.write("wrong.xml", strings.Replace(example("invoice.xml"), ">119.00</cbc:Payable", ">5.00</cbc:Payable", 1))
	sh.env = []string{"EN16931_RULES=" + filepath.Join(folder, "EN16931-UBL-validation-preprocessed.sch")}

	sh.says(1, "issue wrong.xml", "BR-CO-16", "LegalMonetaryTotal")
	sh.write("other.xml", "<Invoice><ID/><IssueDate/><Nonsense/></Invoice>")
	sh.says(1, "issue other.xml", "no rule applies")
	sh.says(0, "issue --key order-7 invoice.xml", "-00001")
	stamped, _ := sh.run(0, "get", "order-7", "--xml")
	Contains(t, stamped, "-00001</cbc:ID>")
	sh.write("stamped.xml", stamped)
	sh.says(0, "rules check en16931 stamped.xml", "stamped.xml: ok")
	sh.says(1, "rules check en16931 invoice.xml", "FAILS BR-02")
	sh.says(0, "verify --remote", "no gap and no duplicate")

	sh.says(0, "targets preview vendor --payload invoice.xml --status 409", "POST http://"+address+"/documents", "send.replies[1]", "duplicate")
	sh.says(2, "conform --target vendor", "creates test documents", "add --yes")
	sh.says(0, "conform --target vendor --payload invoice.xml --yes", "send the same number under another UUID", "It followed every rule")
}

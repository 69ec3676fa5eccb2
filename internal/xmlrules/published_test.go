package xmlrules_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
	"github.com/gapless/gapless/internal/xmlrules"
)

// published is the folder of an authority's files, which are not ours to include.
func published(tb testing.TB, variable string) string {
	folder := os.Getenv(variable)
	if folder == "" {
		fmt.Fprintf(os.Stderr, "SKIPPED %s: %s is not set\n", tb.Name(), variable)
		tb.Skip(variable + " is not set")
	}
	return folder
}

func gibRules(tb testing.TB) *xmlrules.Set {
	folder := filepath.Join(published(tb, "GAPLESS_EFATURA_DIR"), "ubl-tr")
	set, err := xmlrules.Compile([]string{
		folder + "/xsdrt/maindoc/UBL-Invoice-2.1.xsd", folder + "/xsdrt/maindoc/UBL-DespatchAdvice-2.1.xsd", folder + "/schematron/UBL-TR_Main_Schematron.xml",
	})
	if err != nil {
		tb.Fatal(err)
	}
	return set
}

func converted(tb testing.TB, kind string, payload []byte) []byte {
	settings := &ubltr.Settings{Document: kind, Supplier: ubltr.Party{
		TaxID: "1234567890", Name: "Örnek A.Ş.", TaxOffice: "Kadıköy", Address: ubltr.Address{District: "Kadıköy", City: "İstanbul", Country: "TR"},
	}}
	parsed, err := ubltr.Parse(settings, payload)
	if err != nil {
		tb.Fatal(err)
	}
	frozen, err := parsed.Freeze("0b9f3c1e-7a52-4d08-9c41-5e6f7a8b9c0d", nil)
	if err != nil {
		tb.Fatal(err)
	}
	return frozen.Fill("ABC2026000000001", "2026-06-15", "14:30:05")
}

// withMutations writes the documents, and copies in which one element is dropped, repeated or given another value.
func withMutations(t *testing.T, originals [][]byte) (files []string) {
	count, _ := strconv.Atoi(os.Getenv("GAPLESS_TEST_MUTATIONS"))
	random, folder := rand.New(rand.NewPCG(2026, 12)), t.TempDir()
	values := []string{"", "0", "1", "-5", "20.005", "X", "TRY", "EUR", "S", "Z", "IADE", "ISTISNA", "KAMU", "351", "2099-01-01", "true"}
	for i := range len(originals) + max(count, 150) {
		content := originals[i%len(originals)]
		if i >= len(originals) {
			tree := etree.NewDocument()
			Check(t, tree.ReadFromBytes(content))
			all := tree.Root().FindElements(".//*")
			switch e := all[random.IntN(len(all))]; {
			case len(e.Attr) > 0 && e.Attr[0].Space == "" && random.IntN(3) == 0:
				e.Attr[0].Value = values[random.IntN(len(values))]
			case len(e.ChildElements()) == 0 && random.IntN(3) > 0:
				e.SetText(values[random.IntN(len(values))])
			case random.IntN(4) == 0:
				e.Parent().InsertChildAt(e.Index(), e.Copy())
			default:
				e.Parent().RemoveChild(e)
			}
			content = Must(tree.WriteToBytes())(t)
		}
		files = append(files, filepath.Join(folder, fmt.Sprintf("%04d.xml", i)))
		Check(t, os.WriteFile(files[i], content, 0o600))
	}
	return files
}

func readAll(t *testing.T, pattern string) (contents [][]byte) {
	for _, name := range Must(filepath.Glob(pattern))(t) {
		contents = append(contents, Must(os.ReadFile(name))(t))
	}
	return contents
}

func findingsIn(t *testing.T, set *xmlrules.Set, file string) []xmlrules.Finding {
	xml := Must(os.ReadFile(file))(t)
	return Must(set.Check(t.Context(), xml, xmlrules.Options{Now: time.Now(), Parameters: ubltr.RuleParameters(xml)}))(t)
}

func TestVerdictsOnGIBsRulesAreThoseOfXmllintAndSaxon(t *testing.T) {
	t.Parallel()
	set, folder := gibRules(t), os.Getenv("GAPLESS_EFATURA_DIR")
	originals := readAll(t, folder+"/ubl-tr/samples/*.xml")
	for _, payload := range readAll(t, "../../examples/ubl-tr/*.json") {
		kind := map[bool]string{false: "invoice", true: "despatch"}[bytes.Contains(payload, []byte(`"plate"`))]
		if kind == "despatch" || bytes.Contains(payload, []byte(`"profile"`)) {
			originals = append(originals, converted(t, kind, payload))
		}
	}
	files := withMutations(t, originals)
	report, _ := exec.CommandContext(t.Context(), folder+"/validate", files...).CombinedOutput()
	refused := 0
	for _, file := range files {
		findings := findingsIn(t, set, file)
		if theirs := bytes.Contains(report, []byte(file)); theirs != (len(findings) > 0) {
			t.Errorf("%s: they refuse it: %t; we find %v", filepath.Base(file), theirs, findings)
		}
		refused += min(1, len(findings))
	}
	Contains(t, string(report), fmt.Sprintf("%d valid, %d invalid", len(files)-refused, refused))
	Equal(t, "both verdicts are common", refused > len(files)/10 && refused < len(files)*9/10, true)
	t.Logf("%d documents, %d refused", len(files), refused)
}

var failedAssert = regexp.MustCompile(`<svrl:failed-assert(?:"[^"]*"|[^">])*?\sid="([^"]+)"`)

func TestFindingsOnEN16931AreThoseOfSaxon(t *testing.T) {
	t.Parallel()
	folder, work := published(t, "GAPLESS_EN16931_DIR"), t.TempDir()
	source := folder + "/EN16931-UBL-validation-preprocessed.sch"
	set, files := Must(xmlrules.Compile([]string{source}))(t), withMutations(t, readAll(t, folder+"/examples/*.xml"))
	saxon := func(args ...string) {
		// It fails if any document raises an error, and then goes on with the others.
		_ = exec.CommandContext(t.Context(), "java", append([]string{"-cp", "/usr/share/java/Saxon-HE.jar", "net.sf.saxon.Transform"}, args...)...).Run()
	}
	// The stylesheets at hand are for XSLT 1. They write the same one for XSLT 2, but for its version.
	Check(t, os.WriteFile(work+"/rules.sch", bytes.Replace(Must(os.ReadFile(source))(t), []byte(` queryBinding="xslt2"`), nil, 1), 0o600))
	saxon("-s:"+work+"/rules.sch", "-xsl:/usr/lib/python3/dist-packages/lxml/isoschematron/resources/xsl/iso-schematron-xslt1/iso_svrl_for_xslt1.xsl", "-o:"+work+"/rules.xsl")
	stylesheet := regexp.MustCompile(`(?s)(<xsl:stylesheet.*?version=")1.0`).ReplaceAll(Must(os.ReadFile(work+"/rules.xsl"))(t), []byte("${1}2.0"))
	Check(t, os.WriteFile(work+"/rules.xsl", stylesheet, 0o600))
	reports := t.TempDir()
	saxon("-s:"+filepath.Dir(files[0]), "-xsl:"+work+"/rules.xsl", "-o:"+reports)
	refused, errors := 0, 0
	for _, file := range files {
		findings := findingsIn(t, set, file)
		var ours, theirs []string
		for _, finding := range findings {
			ours = append(ours, finding.Rule)
		}
		refused += min(1, len(ours))
		report, _ := os.ReadFile(filepath.Join(reports, filepath.Base(file)))
		if !bytes.Contains(report, []byte("</svrl:schematron-output>")) {
			errors++
			Equal(t, "we refuse "+file+", on which Saxon fails", slices.ContainsFunc(findings, xmlrules.IsFailure), true)
			continue
		}
		for _, match := range failedAssert.FindAllSubmatch(report, -1) {
			theirs = append(theirs, string(match[1]))
		}
		if slices.Sort(ours); !slices.Equal(ours, slices.Sorted(slices.Values(theirs))) {
			t.Errorf("%s: Saxon finds %v, and we %v", filepath.Base(file), theirs, findings)
		}
	}
	Equal(t, "both verdicts are common", refused-errors > len(files)/10 && refused < len(files)*9/10, true)
	t.Logf("%d documents, %d with findings, of which Saxon fails on %d", len(files), refused, errors)
}

func BenchmarkGIBsRules(b *testing.B) {
	set := gibRules(b)
	for _, lines := range []int{10, 100, 1000} {
		const line = `{"name": "Ürün", "quantity": 2, "unit_price": "10.95", "discount": 1, "vat_percent": 20},`
		xml := converted(b, "invoice", []byte(`{"profile": "TEMELFATURA", "lines": [`+strings.TrimSuffix(strings.Repeat(line, lines), ",")+
			`], "customer": {"tax_id": "4540536920", "name": "Alıcı Ltd.", "address": {"district": "Çankaya", "city": "Ankara"}}}`))
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			for b.Loop() {
				if findings, err := set.Check(b.Context(), xml, xmlrules.Options{Now: time.Now()}); err != nil || len(findings) > 0 {
					b.Fatal(findings, err)
				}
			}
		})
	}
}

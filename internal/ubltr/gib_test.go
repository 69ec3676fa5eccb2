package ubltr_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

// gibFile names one of GİB's files, which have no licence and so live outside the project.
func gibFile(t *testing.T, name string) string {
	folder := os.Getenv("GAPLESS_EFATURA_DIR")
	if folder == "" {
		fmt.Fprintf(os.Stderr, "SKIPPED %s: GAPLESS_EFATURA_DIR is not set\n", t.Name())
		t.Skip("GAPLESS_EFATURA_DIR is not set")
	}
	return filepath.Join(folder, name)
}

// everyPairing tries each code with each type. What Parse lets through, GİB must too.
func everyPairing() (samples []sample) {
	for kind := range strings.FieldsSeq("SATIS IADE TEVKIFAT TEVKIFATIADE ISTISNA OZELMATRAH IHRACKAYITLI") {
		base := with(sale, `type="`+kind+`"`)
		if strings.HasSuffix(kind, "IADE") {
			base = with(base, returning)
		}
		if kind == "TEVKIFAT" {
			base = with(base, `lines/1={"name": "a", "quantity": 1, "unit_price": 9, "vat_percent": 10, "withholding": {"code": 625, "percent": 30}}`)
		}
		for code := range strings.FieldsSeq("null 151 351 301 501 555 701 702 801") {
			for _, edit := range []string{noVAT, `profile="TICARIFATURA"`, `lines/0/unit_price=0`, withheld} {
				payload := with(base, `lines/0/exemption_code=`+code, edit)
				if _, err := ubltr.Parse(invoices, []byte(payload)); err == nil {
					samples = append(samples, sample{invoices, payload})
				}
			}
		}
	}
	return samples
}

func TestGIBAcceptsWhatParseDoes(t *testing.T) {
	validator, folder := gibFile(t, "validate"), t.TempDir()
	var files []string
	write := func(name, xml string) {
		files = append(files, filepath.Join(folder, name+".xml"))
		Check(t, os.WriteFile(files[len(files)-1], []byte(xml), 0o600))
	}
	for i, sample := range slices.Concat(varied(t), generated(300), everyPairing()) {
		write(fmt.Sprint(i), fill(freeze(t, sample.settings, sample.payload)))
	}
	for _, name := range []string{"TicariFaturaOrnegi", "YTB_Satis_EArsiv"} {
		write(name, fill(freeze(t, invoices, ready(withOurParties(t, name)))))
	}
	sound := len(files)

	// The same run must find a fault of each sort, or its silence about the others means nothing.
	xml := fill(freeze(t, invoices, example(t, "efatura.json")))
	write("breaks-schema", strings.Replace(xml, "<cbc:CopyIndicator>false</cbc:CopyIndicator>", "", 1))
	write("breaks-schematron", strings.ReplaceAll(xml, ">90<", ">90.00<"))

	report, _ := exec.CommandContext(t.Context(), validator, files...).CombinedOutput()
	Contains(t, string(report), "breaks-schema.xml fails to validate", "breaks-schematron.xml fails the schematron", fmt.Sprintf("\n%d valid, 2 invalid", sound))
	t.Logf("%d documents are valid", sound)
}

// withOurParties is a sample of GİB's, with tax ids that have valid check digits.
func withOurParties(t *testing.T, name string) string {
	xml := string(Must(os.ReadFile(gibFile(t, "ubl-tr/samples/"+name+".xml")))(t))
	root := tree(t, xml)
	customer := root.FindElement("AccountingCustomerParty//PartyIdentification/ID").Text()
	return strings.NewReplacer(
		at(root, "AccountingSupplierParty//ID[@schemeID='VKN']"), invoices.Supplier.TaxID,
		customer, map[int]string{10: "4540536920", 11: "17291716060"}[len(customer)],
	).Replace(xml)
}

func TestCodeListsAreGIBs(t *testing.T) {
	root := tree(t, string(Must(os.ReadFile(gibFile(t, "ubl-tr/schematron/UBL-TR_Codelist.xml")))(t)))
	list := func(name string) []string {
		codes := strings.Split(strings.Trim(root.FindElement("//let[@name='"+name+"']").SelectAttrValue("value", ""), "',"), ",")
		if slices.Contains(codes, "232") {
			codes = append(codes, "233") // which came after this edition
		}
		return slices.Compact(slices.Sorted(slices.Values(codes)))
	}
	for name, ours := range ubltr.CodeLists() {
		theirs := list(name)
		if name == "WithholdingTaxTypeWithPercent" {
			// It has percents for 650, a code that the list of codes no longer allows.
			theirs = slices.DeleteFunc(theirs, func(code string) bool { return strings.HasPrefix(code, "650") })
		}
		Equal(t, name, slices.Sorted(slices.Values(ours)), theirs)
	}
	exemptions := list("TaxExemptionReasonCodeType")
	for i := range 1000 {
		code := fmt.Sprintf("%03d", i)
		Equal(t, "exemption "+code, ubltr.KnowsExemption(code), slices.Contains(exemptions, code))
	}
}

func TestJSONReproducesTheTotalsOfGIBsSamples(t *testing.T) {
	for name, payload := range map[string]string{
		"more/OTV.xml":         with(example(t, "otv.json"), `lines/0/vat_percent=18`, `payable=null`),
		"samples/IHRACAT.xml":  with(example(t, "ihracat.json"), `currency=null`, `exchange_rate=null`, `lines/0/quantity=1`, `lines/0/unit_price=1000`, `payable=null`),
		"samples/TEVKIFAT.xml": with(sale, `type="TEVKIFAT"`, `lines/0={"name": "a", "quantity": 1, "unit_price": 20000, "vat_percent": 18, "withholding": {"code": 606, "percent": 90}}`),
	} {
		theirs := string(Must(os.ReadFile(gibFile(t, "ubl-tr/"+name)))(t))
		// The sample's own net of 6391.67 and taxes of 3324.79 add up to this.
		theirs = strings.ReplaceAll(theirs, ">9718.48<", ">9716.46<")
		for _, path := range []string{
			"TaxTotal/TaxAmount", "TaxTotal/TaxSubtotal[1]/TaxAmount", "TaxTotal/TaxSubtotal[2]/TaxAmount", "TaxTotal/TaxSubtotal[2]/TaxableAmount", "WithholdingTaxTotal/TaxAmount",
			"LegalMonetaryTotal/LineExtensionAmount", "//TaxExclusiveAmount", "//TaxInclusiveAmount", "//PayableAmount",
		} {
			Equal(t, path+" of "+name, cents(sumAt(tree(t, fill(freeze(t, invoices, payload))), path)), cents(sumAt(tree(t, theirs), path)))
		}
	}
}

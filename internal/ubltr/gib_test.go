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

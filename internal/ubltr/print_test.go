package ubltr_test

import (
	"encoding/base64"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/document"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func printed(t *testing.T, s *ubltr.Settings, payload string, status document.Status) string {
	t.Helper()
	return string(Must(ubltr.Print([]byte(fill(freeze(t, s, payload))), status))(t))
}

func TestThePageShowsTheDocument(t *testing.T) {
	Contains(t, printed(t, invoices, example(t, "konaklama.json"), document.Issued),
		"e-ARŞİV FATURA", number, ettn, "15.06.2026", "Deniz Yılmaz", "3 gün", "Toplam iskonto", "795,00 TL", "Konaklama Vergisi %2", "8.046,00 TL")
	Contains(t, printed(t, invoices, example(t, "kira.json"), document.Revoked), "İPTAL EDİLDİ", "Gelir Vergisi Stopajı %20", "−8.000,00 TL", "sözleşme.txt")
	Contains(t, printed(t, invoices, example(t, "ihracat.json"), document.Queued), "TASLAK", "Käufer GmbH", "DE123456789", "CIF", "Denizyolu", "GTİP: 080420900011", "10.800,00 EUR")
	Contains(t, printed(t, despatches, example(t, "irsaliye.json"), document.Issued), "e-İRSALİYE", "34ABC123", "1.250 kg")
	for _, sample := range varied(t) {
		Equal(t, "an issued one is marked", strings.Contains(printed(t, sample.settings, sample.payload, document.Issued), `class="banner"`), false)
	}
}

func TestTextStaysTextOnThePage(t *testing.T) {
	const markup = `"><script>alert(1)</script>`
	text := string(encode(markup))
	page := printed(t, invoices, with(sale, `customer/name=`+text, `lines/0/name=`+text, `notes=[`+text+`]`, `payment/terms=`+text), document.Issued)
	Equal(t, "escaped copies", strings.Count(html.UnescapeString(page), markup), 4)
	for _, page := range []string{page, printed(t, invoices, ready(handMade), document.Issued)} {
		Equal(t, "a script or a stylesheet", strings.Contains(page, "<script") || strings.Contains(page, "a.xslt"), false)
	}
}

func TestTheQRCodeHasTheGuidesFields(t *testing.T) {
	RequireProgram(t, "zbarimg")
	const common = `"tarih":"2026-06-15","no":"` + number + `","ettn":"` + ettn + `",`
	for page, want := range map[string]string{
		printed(t, invoices, example(t, "konaklama.json"), document.Issued): `{"vkntckn":"1234567890","avkntckn":"11111111111","senaryo":"EARSIVFATURA","tip":"SATIS",` + common +
			`"parabirimi":"TRY","malhizmettoplam":"7950.00","kdvmatrah(10)":"6750.00","hesaplanankdv(10)":"675.00","kdvmatrah(20)":"405.00","hesaplanankdv(20)":"81.00",` +
			`"vergidahil":"8046.00","odenecek":"8046.00"}`,
		printed(t, despatches, with(shipment, `carrier={"tax_id": "9876543217", "name": "Kargo"}`), document.Issued): `{"vkntckn":"1234567890","avkntckn":"4540536920",` +
			`"senaryo":"TEMELIRSALIYE","tip":"SEVK",` + common + `"sevktarihi":"2026-06-15","sevkzamani":"14:30:05","tasiyicivkn":"9876543217","plaka":"34ABC123"}`,
	} {
		encoded := html.UnescapeString(regexp.MustCompile(`base64,([^"]+)`).FindStringSubmatch(page)[1])
		image := filepath.Join(t.TempDir(), "qr.png")
		Check(t, os.WriteFile(image, Must(base64.StdEncoding.DecodeString(encoded))(t), 0o600))
		Equal(t, "what it holds", strings.TrimSpace(string(Must(exec.CommandContext(t.Context(), "zbarimg", "-q", "--raw", "--nodbus", image).Output())(t))), want)
	}
}

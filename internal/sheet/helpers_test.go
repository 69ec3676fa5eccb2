package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
)

var (
	plainSeries    = client.Settings{}
	invoiceSeries  = client.Settings{UBLTR: &client.UBLTR{Document: "invoice"}}
	despatchSeries = client.Settings{UBLTR: &client.UBLTR{Document: "despatch"}}
)

func open(content string, options Options) (*Table, error) {
	options.Key = cmp.Or(options.Key, "key")
	if strings.HasPrefix(content, "PK") {
		return ReadXLSX(strings.NewReader(content), int64(len(content)), options)
	}
	return ReadCSV(strings.NewReader(content), options)
}

// outcome has a line for each document, with ' for ". The notes are apart.
func outcome(content string, settings client.Settings, options Options) (documents, notes string) {
	table, err := open(content, options)
	if err != nil {
		return "file: " + err.Error(), ""
	}
	defer table.Close()
	all, _, err := table.Documents(settings)
	if err != nil {
		return "file: " + err.Error(), ""
	}
	var lines []string
	for d := range all {
		if d.Refusal != nil {
			lines = append(lines, d.Key+" refused: "+d.Refusal.Error())
		} else {
			fields := strings.Fields(fmt.Sprintln(d.IssueDate, d.Prefix, d.Priority, d.UUID, d.CorrelationID))
			lines = append(lines, strings.Join(append(append([]string{d.Key}, fields...), strings.ReplaceAll(string(d.Payload), `"`, "'")), " "))
		}
	}
	return strings.Join(lines, "\n"), strings.Join(table.Notes, "\n")
}

// expect compares line by line. A wanted line that ends in … only has to start the line that was got.
func expect(t *testing.T, what, got string, want ...string) {
	t.Helper()
	lines := strings.Split(got, "\n")
	same := len(lines) == len(want)
	for i := 0; same && i < len(want); i++ {
		start, open := strings.CutSuffix(want[i], "…")
		same = lines[i] == want[i] || open && strings.HasPrefix(lines[i], start)
	}
	if !same {
		t.Errorf("%s: got\n%s\nwant\n%s", what, got, strings.Join(want, "\n"))
	}
}

// The styles of bookOf, by their index.
const styles = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/><numFmt numFmtId="165" formatCode="[$-41F]dd\.mm\.yyyy;@"/>
<numFmt numFmtId="166" formatCode="#,##0.00\ &quot;days&quot;;[Red]\-0"/><numFmt numFmtId="167" formatCode="#,##0.00\ [$€-407]"/>
<numFmt numFmtId="168" formatCode="[$$-1009]#,##0.00"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/><xf numFmtId="20"/><xf numFmtId="167"/><xf numFmtId="168"/></cellXfs></styleSheet>`

// bookOf packs a workbook by hand, to hold what a library would not write.
func bookOf(properties, sheet string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"_rels/.rels":     `<Relationships><Relationship Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml": `<workbook xmlns:r="r">` + properties + `<sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="x/worksheet" Target="/xl/s.xml"/>` +
			`<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="t.xml"/></Relationships>`,
		"xl/styles.xml": styles,
		"xl/t.xml":      `<sst><si><r><t>two </t></r><r><t>fonts_x000D_` + "\n" + `_x005F_x0041_</t></r><rPh><t>sound</t></rPh></si></sst>`,
		"xl/s.xml":      "<worksheet>" + sheet + "</worksheet>",
	} {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: map[bool]uint16{true: zip.Deflate}[len(content) > 1<<16]})
		_, _ = part.Write([]byte(content))
	}
	_ = archive.Close()
	return packed.String()
}

// rowOf takes texts, and cells that are written out as XML.
func rowOf(cells ...string) string {
	var row strings.Builder
	for _, c := range cells {
		if !strings.HasPrefix(c, "<c") {
			c = `<c t="inlineStr"><is><t>` + c + `</t></is></c>`
		}
		row.WriteString(c)
	}
	return "<row>" + row.String() + "</row>"
}

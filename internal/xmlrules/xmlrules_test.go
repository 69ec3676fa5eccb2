package xmlrules_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/xmlrules"
)

func schematron(attributes, body string) string {
	return `<schema xmlns="http://purl.oclc.org/dsdl/schematron" ` + attributes + `><ns prefix="o" uri="urn:order"/>` + body + `</schema>`
}

func oneRule(context, body string) string {
	return schematron(`queryBinding="xslt2"`, `<pattern id="P"><rule context="`+context+`">`+body+`</rule></pattern>`)
}

func xsd(body string) string {
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:order" elementFormDefault="qualified">` + body + `</xs:schema>`
}

// compile takes names and contents in turn, and lists the first file.
func compile(t *testing.T, files ...string) (*xmlrules.Set, error) {
	folder := filepath.Join(t.TempDir(), "rules")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, files[i])
		Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		Check(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return xmlrules.Compile([]string{filepath.Join(folder, files[0])})
}

const order = `<Order xmlns="urn:order" date="2026-06-15"><Total>3.30</Total><Line code="a">1.10</Line><Line code="b">2.20</Line></Order>`

func verdict(t *testing.T, set *xmlrules.Set, xml string) string {
	options := xmlrules.Options{Now: time.Date(2026, 6, 15, 1, 0, 0, 0, time.FixedZone("", 3*3600)), Parameters: map[string]string{"given": "b"}}
	var lines []string
	for _, f := range Must(set.Check(t.Context(), []byte(xml), options))(t) {
		lines = append(lines, fmt.Sprintf("%s%s %s %s", map[bool]string{true: "warning "}[f.Warning], f.Rule, f.Place, f.Words))
	}
	return strings.Join(lines, "\n")
}

func TestSchematron(t *testing.T) {
	const never = `<assert id="A" test="false()">no</assert>`
	for _, c := range [][]string{
		{"", oneRule("o:Order", `<assert test="xs:decimal(o:Total) = sum(o:Line/xs:decimal(.))"/><assert test="xs:date(@date) le current-date()"/>`)},
		{"A /Order/Line[2] Line b is 2.20", oneRule("o:Line", `<let name="v" value="."/><assert id="A" test="$v &lt; 2"><name/> <value-of select="@code"/> is <emph><value-of select="$v"/></emph></assert>`)},
		{"warning P /Order/Line[1]/@code first", oneRule("o:Line[1]/@code | o:Other", `<report role="warning" test="true()">first</report>`)},
		{"A /Order/Line[2] no", oneRule("//o:Line", `<assert id="A" test="not(//o:Line[@code = 'a'][. &lt; current()])">no</assert>`)},
		{"A / no", oneRule("/", never)},
		{"A /Order/Total no", oneRule("(o:Total | o:None)[. = '3.30']", never)},
		{"A /Order/Line[2] no", schematron("", `<pattern><rule context="o:Line[@code='a']"/><rule context="o:Line">`+never+`</rule></pattern>`)},
		{"B /Order 1.10", schematron("", `<pattern><rule abstract="true" id="B"><assert test="not(contains(o:Line, '1'))"><value-of select="o:Line[1]"/></assert></rule></pattern>`+
			`<rule context="o:Order"><extends rule="B"/></rule>`)},
		{"A /Order/Total no", schematron("", `<pattern abstract="true" id="m"><rule context="$where">`+never+`</rule></pattern><pattern is-a="m"><param name="where" value="o:Total"/></pattern>`)},
		{"A /Order/Line[2] no", schematron("", `<let name="given" value="'a'"/><pattern><rule context="o:Line[@code=$given]">`+never+`</rule></pattern>`)},
		{"A /Order no", schematron(`defaultPhase="f"`, `<phase id="f"><active pattern="y"/></phase><pattern id="x"><rule context="o:Total">`+never+`</rule></pattern><include href="parts/y.sch"/>`),
			"parts/y.sch", `<pattern xmlns="http://purl.oclc.org/dsdl/schematron" id="y"><rule context="o:Order">` + never + `</rule></pattern>`},
	} {
		set := Must(compile(t, append([]string{"main.sch"}, c[1:]...)...))(t)
		Equal(t, c[1], verdict(t, set, order), c[0])
	}
	set := Must(compile(t, "main.sch", oneRule("o:Order", `<assert id="A" test="xs:date(o:Total)">a date</assert>`)))(t)
	Contains(t, verdict(t, set, order), "A /Order a date (the rule cannot be evaluated")
}

func TestWhatCannotBeRunIsRefusedAtTheStart(t *testing.T) {
	test := func(source string) string { return oneRule("o:Never", `<assert id="A" test="`+source+`"/>`) }
	const outside = `<pattern xmlns="http://purl.oclc.org/dsdl/schematron"/>`
	for _, c := range [][]string{
		{"assert A: the function o:luhn with 1 arguments", "a.sch", test("o:luhn(.)")},
		{"the function key with 2", "a.sch", test("key('a', 'b')")},
		{"the function document with 1", "a.sch", test("document('b.xml')")},
		{"the function doc with 1", "a.sch", test("doc('b.xml')")},
		{"the function contains with 1", "a.sch", test("contains(.)")},
		{"the variable $x is not declared", "a.sch", test("$x")},
		{"undeclared", "a.sch", test("z:Line")},
		{`"1 +"`, "a.sch", test("1 +")},
		{"it has XSLT (xsl:function u:f)", "a.sch", schematron("", `<xsl:function xmlns:xsl="http://www.w3.org/1999/XSL/Transform" name="u:f"/>`)},
		{"a asert in a rule", "a.sch", oneRule("o:Order", `<asert test="false()"/>`)},
		{"the attribute documents", "a.sch", schematron("", `<pattern documents="a"/>`)},
		{"extends B", "a.sch", oneRule("o:Order", `<extends rule="B"/>`)},
		{"queryBinding, stx", "a.sch", schematron(`queryBinding="stx"`, "")},
		{"no rule with a context", "a.sch", schematron("", "")},
		{"not an element of ISO Schematron", "a.sch", `<schema xmlns="http://www.ascc.net/xml/schematron"/>`},
		{"includes itself", "a.sch", schematron("", `<include href="a.sch"/>`)},
		{"outside its folder", "a.sch", schematron("", `<include href="../b.sch"/>`), "../b.sch", outside},
		{"outside its folder", "a.sch", schematron("", `<include href="http://127.0.0.1:1/b.sch"/>`)},
		{"imports ../b.xsd, which is not in its folder", "a.xsd", xsd(`<xs:include schemaLocation="../b.xsd"/>`), "../b.xsd", xsd("")},
		{"nothing is fetched", "a.xsd", xsd(`<xs:import namespace="urn:b" schemaLocation="http://127.0.0.1:1/b.xsd"/>`)},
	} {
		_, err := compile(t, c[1:]...)
		Contains(t, fmt.Sprint(err), c[1], c[0])
	}
}

func TestASchemaNamesThePlace(t *testing.T) {
	set := Must(compile(t, "maindoc/a.xsd", xsd(`<xs:include schemaLocation="../common/b.xsd"/>`),
		"common/b.xsd", xsd(`<xs:element name="Order"><xs:complexType><xs:sequence><xs:element name="Total" type="xs:decimal"/></xs:sequence></xs:complexType></xs:element>`)))(t)
	Equal(t, "a sound one", verdict(t, set, `<Order xmlns="urn:order"><Total>1</Total></Order>`), "")
	Contains(t, verdict(t, set, "<Order xmlns='urn:order'>\n<Total>x</Total></Order>"), "a.xsd /Order/Total (line 2)")
	Contains(t, verdict(t, set, `<Other/>`), "a.xsd")
}

func TestACheckEndsWithItsContext(t *testing.T) {
	set := Must(compile(t, "a.sch", oneRule("o:Order", `<assert test="every $a in 1 to 99999, $b in 1 to 99999 satisfies $a + $b > 0"/>`)))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := set.Check(ctx, []byte(order), xmlrules.Options{Now: time.Now()})
	Equal(t, "it timed out", errors.Is(err, context.DeadlineExceeded), true)
}

package behaviour_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const (
	billRules = `<schema xmlns="http://purl.oclc.org/dsdl/schematron" queryBinding="xslt2"><ns prefix="b" uri="urn:bill"/><pattern><rule context="b:Bill">
		<assert id="B-1" test="b:Total &gt; 0">The total must be positive.</assert>
		<assert id="B-2" test="matches(b:No, '^B-\d+$')">The number is missing.</assert>
		<assert id="B-3" flag="warning" test="b:Buyer">A buyer is advised.</assert>
	</rule></pattern></schema>`
	bill = "<?xml version='1.0'?>\r\n<!-- é --><b:Bill xmlns:b='urn:bill' id=''><b:No/><b:Date>  </b:Date>\t<b:Total>5.10</b:Total><b:Buyer><![CDATA[A&B]]></b:Buyer></b:Bill>"
)

func billSettings() client.Settings {
	return client.Settings{
		Format: "B-{n}", Encoding: "xml", Rules: "bills", BackdateDays: 5, Searchable: []string{"/Bill/Buyer"},
		XML: &client.XMLPaths{Number: "/Bill/No", IssueDate: "/Bill/Date", UUID: "/Bill/@id"},
	}
}

func (w *world) withBillRules() {
	Check(w.t, os.WriteFile(filepath.Join(w.folder, "bills.sch"), []byte(billRules), 0o600))
	w.settings += "\nrules: {bills: [bills.sch]}\n"
}

func billWith(key string, replacements ...string) client.Submission {
	return wrapped(key, strings.NewReplacer(replacements...).Replace(bill))
}

func TestAnyXMLIsStampedAndKeepsEveryOtherByte(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.withBillRules()
		w.start(billSettings())
		Equal(t, "number", w.issue(billWith("dated", "  ", "2026-06-12")), "B-1")
		Equal(t, "its own date", w.get("dated").IssueDate, "2026-06-12")
		w.issue(billWith("a", "A&B", "Çay & Co"))
		want := strings.NewReplacer("<b:No/>", "<b:No>B-2</b:No>", "  ", "2026-06-15", "id=''", "id='"+w.get("a").UUID+"'", "A&B", "Çay & Co").Replace(bill)
		Equal(t, "the XML", string(Must(w.XML(w.ctx, inv, "a"))(t)), want)
		Contains(t, w.target.Calls(Send)[1].Body, base64.StdEncoding.EncodeToString([]byte(want)))
		found := Must(w.Search(w.ctx, inv, "/Bill/Buyer", "Çay & Co", client.Page{}))(t).Documents
		Equal(t, "found", []any{len(found), found[0].Key}, []any{1, "a"})

		for want, submission := range map[string]client.Submission{
			"0 matches for /Bill/No": billWith("x", "<b:No/>", ""),
			"2 matches for /Bill/No": billWith("x", "<b:No/>", "<b:No/><b:No/>"),
			"DTD":                    billWith("x", "<!-- é -->", "<!DOCTYPE Bill>"),
			"signed":                 billWith("x", "\t", "<Signature xmlns='http://www.w3.org/2000/09/xmldsig#'><SignatureValue>a</SignatureValue></Signature>"),
			"cannot be read":         billWith("x", "  ", "12.06.2026"),
			`{"xml"`:                 order("x"),
		} {
			refused(t, w.refusal(submission), client.CodeInvalid, want)
		}
		Equal(t, "audit", w.audit(), "1..2 issued=2")
		w.tamper(`UPDATE revisions SET wish_date = '2026-06-11' WHERE wish_date <> ''`)
		Contains(t, fmt.Sprint(Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t).Problems), "B-1", "fingerprint")
	})
}

func TestRulesAreAppliedBeforeANumberIsTaken(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.withBillRules()
		w.start(billSettings())
		refused(t, w.refusal(billWith("negative", "5.10", "-1")), client.CodeInvalid, "B-1", "The total must be positive", "at /Bill")

		refused(t, w.refusal(billWith("other", "urn:bill", "urn:other")), client.CodeInvalid, "no rule applies")

		w.onSends(answer(rejection()))
		w.submit(billWith("a", "b:Buyer", "b:Note"))
		held := w.await("a", client.Held)
		Equal(t, "the first number is still free", held.Number, "B-1")
		Contains(t, held.Warnings.Get()[0].Message, "B-3", "A buyer is advised")
		refused(t, errOf(w.Amend(w.ctx, inv, "a", client.Amendment{Payload: billWith("a", "5.10", "0").Payload})), client.CodeInvalid, "B-1")
		Must(w.Amend(w.ctx, inv, "a", client.Amendment{Payload: billWith("a").Payload}))(t)
		Equal(t, "warnings", len(w.await("a", client.Issued).Warnings.Get()), 0)

		unknown := billSettings()
		unknown.Rules = "other"
		refused(t, errOf(w.PutSeries(w.ctx, "second", unknown)), client.CodeInvalid, "other")
	})
}

func mappedSettings(t *testing.T, url string) (settings client.TargetSettings) {
	Check(t, json.Unmarshal([]byte(`{"kind": "mapped", "timeout": "3m", "secrets": {"key": "vendor-secret"}, "headers": {"Authorization": "Key {{ secrets.key }}"},
		"send": {"path": "/documents", "json": "{'number': document.number, 'uuid': document.uuid, 'payload': {'xml': document.xml}}", "replies": [
			{"when": "reply.status == 201", "outcome": "accepted", "details": {"code": "'QR ' + reply.json.reference"}},
			{"when": "reply.status == 409", "outcome": "duplicate"}]},
		"lookup": {"path": "/documents?uuid={{ document.uuid }}", "replies": [
			{"when": "size(reply.json.documents) == 0", "outcome": "absent"},
			{"when": "true", "outcome": "accepted", "number": "reply.json.documents[0].number", "details": {"code": "'QR ' + reply.json.documents[0].reference"}}]}}`), &settings))
	settings.URL = url
	return settings
}

func TestAMappedTargetAndAnXMLSeriesAreMadeThroughTheAPI(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.withBillRules()
		hook := w.withWebhooks("")[0]
		w.startPlatform()
		stored := Must(w.PutTarget(w.ctx, "vendor", mappedSettings(t, w.target.URL), false))(t)
		Equal(t, "secrets", stored.Secrets, []string{"headers", "secrets"})
		// What was shown can be sent back, and the secrets stay.
		Must(w.PutTarget(w.ctx, "vendor", stored.TargetSettings, false))(t)
		settings := billSettings()
		settings.Target = "vendor"
		w.put(inv, settings)

		w.onSends(answer(nil), func(call Call) *Reply { w.target.Behave(call); return cutConnection() })
		w.issue(billWith("a"))
		w.issue(billWith("reply-lost"))
		Equal(t, "details", []string{w.get("a").Details.Get()["code"], w.get("reply-lost").Details.Get()["code"]}, []string{"QR ref-1", "QR ref-2"})
		Equal(t, "sends and the secret", []any{len(w.target.Calls(Send)), lastAuthorization(w.target)}, []any{2, "Key vendor-secret"})
		w.awaitDelivered("hook0")
		Equal(t, "details in the event", hook.Heard()[0].Document.Details.Get()["code"], "QR ref-1")

		preview := Must(w.Preview(w.ctx, "vendor", client.PreviewRequest{
			Sample: client.Sample{Payload: billWith("").Payload}, Reply: &client.SampleReply{Status: http.StatusConflict},
		}))(t)
		Equal(t, "preview", []string{preview.Rule, preview.Outcome}, []string{"send.replies[1]", "duplicate"})
		_, shown := w.raw("GET", "/v1/targets/vendor", "")
		Equal(t, "the secret is stored, logged or shown", strings.Contains(w.dump()+w.log.String()+shown+preview.Headers["Authorization"], "vendor-secret"), false)

		broken := mappedSettings(t, w.target.URL)
		broken.Send["json"] = "document.nmber"
		refused(t, errOf(w.PutTarget(w.ctx, "vendor", broken, false)), client.CodeInvalid, "send.json")
		broken = mappedSettings(t, w.target.URL)
		broken.Lookup["url"] = strings.Replace(w.target.URL, "127.0.0.1", "[::1]", 1)
		Must(w.PutTarget(w.ctx, "other", broken, false))(t)
		Contains(t, Must(w.Conform(w.ctx, "other", client.ConformRequest{CreateDocuments: true}))(t).Trials[0].Got, "outbound_allow")
	})
}

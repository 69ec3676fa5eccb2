package conformance_test

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/nilvera"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func atNilvera(t *testing.T) *world {
	t.Parallel()
	return newWorld(t, integrator.Nilvera, sandbox.Faults{})
}

func nilveraErrors(codes ...int) string {
	var entries []string
	for _, code := range codes {
		entries = append(entries, fmt.Sprintf(`{"Code":%d,"Description":"Açıklama","Detail":"%s\u0000"}`, code, company))
	}
	return `{"Message":"HATA","Errors":[` + strings.Join(entries, ",") + "]}"
}

func TestNilveraCodes(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Nilvera, sandbox.Faults{}, func(t *testing.T, w *world) {
		d := sample(ubltr.EInvoice, 1)
		for _, row := range []struct {
			status       int
			codes        []int
			send, lookup target.Outcome
		}{
			{409, []int{1001, 1004, 1005, 1009, 1010, 1012}, target.Duplicate, target.NoAnswer},
			{404, []int{3003, 3004, 3006}, target.NoAnswer, target.Absent},
			{422, []int{2007, 2008, 2009, 2012, 2015, 2025, 2052, 2053, 2054, 2055, 2100}, target.Refused, target.NoAnswer},
			{422, []int{2017, 2018, 2020, 2024, 2033, 2056, 2058, 2059, 2060, 2061, 2063, 2065, 2067, 2068, 2069, 2072, 2074}, target.Refused, target.NoAnswer},
			{404, []int{3000}, target.Refused, target.NoAnswer},
			{422, []int{2002, 2051, 2066, 2076, 2077}, target.NotTaken, target.NoAnswer},
			{400, []int{400}, target.NotTaken, target.NoAnswer},
			{422, []int{2000, 2075, 2078, 2032, 2064, 2073}, target.NotTaken, target.NoAnswer},
			{404, []int{3001, 3002, 3009, 3010, 3011, 3012}, target.NotTaken, target.NoAnswer},
			{403, []int{0, 2015, 3006}, target.NotTaken, target.NoAnswer},
			{413, []int{0}, target.Refused, target.NoAnswer},
			{422, []int{1000, 2004, 2005, 2011, 0, 2999, 3006}, target.NoAnswer, target.NoAnswer},
			{500, []int{2015, 2000, 3006}, target.NoAnswer, target.NoAnswer},
		} {
			for _, code := range row.codes {
				w.replace("", row.status, nilveraErrors(code))
				sent := w.Send(t.Context(), d)
				expect(t, fmt.Sprint("a send's ", code), sent, row.send)
				if !w.mapped {
					Equal(t, "the reason", sent.Reason, "HATA; Açıklama; "+company)
				}
				expect(t, fmt.Sprint("a lookup's ", code), w.Lookup(t.Context(), byUUID(d)), row.lookup)
				expect(t, fmt.Sprint("a list's ", code), w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
			}
		}
		for other, want := range map[int]target.Outcome{2025: target.Refused, 2000: target.NotTaken, 1001: target.Duplicate, 7: target.NoAnswer} {
			if w.mapped && want == target.NotTaken {
				want = target.NoAnswer // the example has no rule for this mixture
			}
			for _, body := range []string{nilveraErrors(2015, other), nilveraErrors(other, 2015)} {
				w.replace("", 422, body)
				expect(t, body, w.Send(t.Context(), d), want)
			}
		}
	})
}

func TestNilveraReceipts(t *testing.T) {
	w, d := atNilvera(t), sample(ubltr.EInvoice, 1)
	w.replace("", 200, `{"UUID":"`+strings.ToUpper(d.UUID)+`","InvoiceNumber":""}`)
	Equal(t, "without a number", w.Send(t.Context(), d).Record.Number, d.Number)
	w.replace("", 200, `{"UUID":"`+uuidOf(2)+`","InvoiceNumber":"`+d.Number+`"}`)
	expect(t, "for another UUID", w.Send(t.Context(), d), target.NoAnswer)
	Equal(t, "calls with the template", len(w.calls("TemplateUUID="+uuidOf(0))), 2)

	w.replace("/Details", 404, nilveraErrors(3006))
	expect(t, "a status without details", w.Lookup(t.Context(), byUUID(d)), target.NoAnswer)

	archived := w.issue(sample(ubltr.EArchive, 2))
	w.rewrite(`"CancelStatus":true`, `"CancelStatus":false`)
	expect(t, "a cancellation without effect", w.Revoke(t.Context(), revocationOf(archived)), target.NoAnswer)
}

func TestNilveraSeries(t *testing.T) {
	w := atNilvera(t)
	w.issue(sample(ubltr.EArchive, 1))
	for i := range 70 {
		w.simulator.SetRegistered(ubltr.Internet, fmt.Sprintf("N%02d", i), true)
	}
	count := func(kind ubltr.Kind) int {
		prefixes, answer := w.Prefixes(t.Context(), kind)
		expect(t, "the list", answer, target.Stored)
		return len(prefixes)
	}
	Equal(t, "prefixes", []int{count(ubltr.Internet), count(ubltr.EInvoice)}, []int{71, 0})
	w.simulator.SetRegistered(ubltr.EArchive, "ABC", false)
	expect(t, "an unregistered series", w.Send(t.Context(), sample(ubltr.EArchive, 2)), target.NotTaken)
	Equal(t, "prefixes", count(ubltr.EArchive), 70)
	w.rewrite(`"IsActive":true`, `"IsActive":false`)
	Equal(t, "inactive prefixes", count(ubltr.EArchive), 0)
}

// searchFor has the simulator search for another text than the client's.
func (w *world) searchFor(text string) {
	w.script(func(x exchange) {
		request := x.request.Clone(x.request.Context())
		if query := request.URL.Query(); query.Has("Search") {
			query.Set("Search", text)
			request.URL.RawQuery = query.Encode()
			reply := httptest.NewRecorder()
			w.simulator.ServeHTTP(reply, request)
			x.reply.Body = bytes.NewBuffer(reply.Body.Bytes())
		}
	})
}

func TestNilveraSearchIsNotTakenOnTrust(t *testing.T) {
	w := atNilvera(t)
	var last target.Document
	for n := range 65 {
		last = w.issue(sample(ubltr.EInvoice, n+1))
	}
	w.searchFor("no number has this")
	expect(t, "a search that passes over numbers", w.Lookup(t.Context(), byNumber(last)), target.Unsupported)
	w.searchFor("")
	expect(t, "an ignored search, on the third page", w.Lookup(t.Context(), byNumber(last)), target.Stored)
	expect(t, "an ignored search, on no page", w.Lookup(t.Context(), byNumber(sample(ubltr.EInvoice, 66))), target.Absent)

	const entry = `"Content":[{"InvoiceNumber":"XYZ2026000000001"}]`
	for name, body := range map[string]string{
		"the same page again": `{"Page":1,"TotalPages":2,` + entry + "}",
		"a short list":        `{"Page":1,"TotalPages":1,"TotalCount":2,` + entry + "}",
		"an empty first page": `{"Page":1,"TotalPages":2,"Content":[]}`,
		"no list":             `{"TotalCount":1}`,
	} {
		w.replace("", 200, body)
		expect(t, name, w.Lookup(t.Context(), byNumber(last)), target.NoAnswer)
	}
	w.script(func(x exchange) {
		x.reply.Body = bytes.NewBufferString(`{"Page":` + x.request.URL.Query().Get("Page") + "," + entry + "}")
	})
	expect(t, "an endless list", w.Lookup(t.Context(), byNumber(last)), target.NoAnswer)
}

func TestNilveraStatuses(t *testing.T) {
	w := atNilvera(t)
	invoice := func(profile, code string, envelope int, answer string) string {
		return fmt.Sprintf(`{"InvoiceProfile":%q,"InvoiceStatus":{"Code":%q},"EnvelopeInfo":{"GIBCode":%d},"Answer":{"AnswerCode":%q}}`, profile, code, envelope, answer)
	}
	for _, row := range []struct {
		kind       ubltr.Kind
		body, want string
	}{
		{ubltr.EInvoice, invoice("TICARIFATURA", "succeed", 1300, "documentAnsweredAutomatically"), "accepted."},
		{ubltr.EInvoice, invoice("TICARIFATURA", "succeed", 1300, "unknown"), "at_buyer"},
		{ubltr.EInvoice, invoice("KAMU", "succeed", 1300, "waitingForApproval"), "at_buyer"},
		{ubltr.EInvoice, invoice("TEMELFATURA", "succeed", 1220, "unknown"), "at_gib"},
		{ubltr.EInvoice, invoice("TEMELFATURA", "error", 0, "unknown"), "failed."},
		{ubltr.EInvoice, invoice("TEMELFATURA", "waiting", 0, "unknown"), "at_integrator"},
		{ubltr.EInvoice, invoice("TEMELFATURA", "new", 0, "unknown"), "no_answer"},
		{ubltr.Despatch, `{"DespatchStatus":{"Code":"succeed"},"EnvelopeInfo":null}`, "at_buyer."},
		{ubltr.EArchive, `{"StatusCode":"succeed","ReportStatus":"NotReported"}`, "at_integrator"},
		{ubltr.EArchive, `{"StatusCode":"waiting","ReportStatus":"Reported"}`, "reported"},
		{ubltr.EArchive, `{"StatusCode":"error","ReportStatus":"Reported"}`, "failed."},
	} {
		w.replace("", 200, row.body)
		Equal(t, row.body, w.stage(sample(row.kind, 1)), row.want)
	}
}

func TestNilveraOptions(t *testing.T) {
	t.Parallel()
	for options, want := range map[nilvera.Options]string{
		{APIKey: "s3cret", TemplateUUID: uuidOf(1)}: "<nil>",
		{}:                                    "api_key is required",
		{APIKey: "s3cret\n"}:                  "api_key must be",
		{APIKey: "k", TemplateUUID: "s3cret"}: "template_uuid must be",
	} {
		expectVerdict(t, options.Check(), want)
	}
}

func expectVerdict(t *testing.T, err error, want string) {
	t.Helper()
	Contains(t, fmt.Sprint(err), want)
	Equal(t, "the secret is quoted", strings.Contains(fmt.Sprint(err), "s3cret"), false)
}

func TestNilveraCancellationCodes(t *testing.T) {
	w := atNilvera(t)
	d := w.issue(sample(ubltr.EArchive, 1))
	for code, want := range map[int]target.Outcome{2026: target.Stored, 2027: target.Refused, 2028: target.NotTaken, 2029: target.NotTaken} {
		w.script(func(x exchange) {
			x.reply.Body = bytes.NewBufferString(`{"CancelStatus": false}`)
			if x.mentions("/Cancel") {
				x.reply.Code, x.reply.Body = 422, bytes.NewBufferString(nilveraErrors(code))
			}
		})
		expect(t, fmt.Sprint(code), w.Revoke(t.Context(), revocationOf(d)), want)
	}
}

func TestXMLThatIsNotSignedYetIsNotPassedOffAsSigned(t *testing.T) {
	w := atNilvera(t)
	d := w.issue(sample(ubltr.EInvoice, 1))
	w.replace("/xml", 200, string(d.Content))
	Contains(t, answerOf(w.Fetch(t.Context(), byUUID(d), target.SignedXML)).Detail, "not signed yet")
}

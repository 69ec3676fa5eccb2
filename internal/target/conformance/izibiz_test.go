package conformance_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/izibiz"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func atIzibiz(t *testing.T) *world {
	t.Parallel()
	return newWorld(t, integrator.Izibiz, sandbox.Faults{})
}

func envelope(body string) string {
	return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>` + body + "</s:Body></s:Envelope>"
}

// tags nests content in the elements of a path.
func tags(path string, content ...any) string {
	name, rest, nested := strings.Cut(path, "/")
	if nested {
		content = []any{tags(rest, content...)}
	}
	return "<" + name + ">" + fmt.Sprint(content...) + "</" + name + ">"
}

func izibizError(code int) string {
	return tags("ERROR_CODE", code) + tags("ERROR_SHORT_DES", "Açıklama")
}

// respond answers one operation in the simulator's place.
func (w *world) respond(operation string, content ...any) {
	w.replace(":"+operation+"Request", http.StatusOK, envelope(tags(operation+"Response", content...)))
}

func TestIzibizCodes(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Izibiz, sandbox.Faults{}, func(t *testing.T, w *world) {
		d := sample(ubltr.EInvoice, 1)
		for _, row := range []struct {
			codes        []int
			send, lookup target.Outcome
		}{
			{[]int{10009, 10011, 10017}, target.Duplicate, target.NoAnswer},
			{[]int{10008}, target.NoAnswer, target.Absent},
			{[]int{10003, 10010}, target.Refused, target.NoAnswer},
			{[]int{2005, 10002, 10004, 10005, 10006, 10007, 10012, 10013, 10014, 10015, 10016, 10018}, target.NotTaken, target.NoAnswer},
			{[]int{-1, 10001, 0, 10099}, target.NoAnswer, target.NoAnswer},
		} {
			for _, code := range row.codes {
				w.respond("SendInvoice", tags("ERROR_TYPE", izibizError(code)))
				expect(t, fmt.Sprint("a send's ", code), w.Send(t.Context(), d), row.send)
				for _, path := range []string{"s:Fault/detail/RequestFault", "s:Fault/detail/RequestFault/RequestFaultResponse"} {
					w.replace("", 500, envelope(tags(path, izibizError(code))))
					sent := w.Send(t.Context(), d)
					expect(t, fmt.Sprint("a send's fault ", code), sent, row.send)
					if !w.mapped || row.send == target.Refused {
						Equal(t, "the reason", sent.Reason, "Açıklama")
					}
					expect(t, fmt.Sprint("a lookup's fault ", code), w.Lookup(t.Context(), byUUID(d)), row.lookup)
				}
			}
		}
		for _, content := range []string{"", tags("REQUEST_RETURN/RETURN_CODE", 1), tags("REQUEST_RETURN/RETURN_CODE", 0) + tags("ERROR_TYPE", izibizError(10003))} {
			w.respond("SendInvoice", content)
			expect(t, "a send's "+content, w.Send(t.Context(), d), target.NoAnswer)
		}
	})
}

func TestIzibizCancellationCodes(t *testing.T) {
	w := atIzibiz(t)
	d := w.issue(sample(ubltr.EArchive, 1))
	alive := tags("GetEArchiveInvoiceStatusResponse/INVOICE/HEADER", tags("UUID", d.UUID), tags("STATUS", 130))
	for code, want := range map[int]target.Outcome{10011: target.Stored, 10013: target.Refused, 10006: target.NotTaken, 10008: target.NoAnswer, 7: target.NoAnswer} {
		w.script(func(x exchange) {
			reply := alive
			if x.mentions("CancelEArchive") {
				reply = tags("CancelEArchiveInvoiceResponse/ERROR_TYPE", izibizError(code))
			}
			x.reply.Body = bytes.NewBufferString(envelope(reply))
		})
		expect(t, fmt.Sprint(code), w.Revoke(t.Context(), revocationOf(d)), want)
	}
}

func TestIzibizStatuses(t *testing.T) {
	w, invoice, archived := atIzibiz(t), sample(ubltr.EInvoice, 1), sample(ubltr.EArchive, 1)
	identity := tags("UUID", invoice.UUID) + tags("INVOICE_ID", invoice.Number)
	for want, codes := range map[string][]int{
		"at_integrator": {100, 101, 102, 103, 104, 105, 107, 134, 135, 140, 141}, "at_gib": {109, 110, 137}, "at_buyer": {111},
		"accepted.": {112}, "rejected.": {117, 120}, "failed.": {106, 136, 139}, "no_answer": {999},
	} {
		for _, code := range codes {
			w.respond("GetInvoiceStatus", tags("INVOICE_STATUS/HEADER", identity, tags("STATUS_CODE", code)))
			Equal(t, fmt.Sprint(code), []any{w.stage(invoice), w.Lookup(t.Context(), byUUID(invoice)).Record.Verdict}, []any{want, target.Accepted})
		}
	}
	w.respond("GetInvoiceStatus", tags("INVOICE_STATUS", identity, tags("STATUS_CODE", 137), tags("GIB_STATUS_CODE", 1300)))
	Equal(t, "delivered, of no known profile", w.stage(invoice), "at_buyer")
	w.respond("GetInvoiceStatus", tags("INVOICE_STATUS", identity, tags("STATUS_CODE", 137), tags("EXTERNAL_CANCEL_FLAG", "Y")))
	Equal(t, "cancelled at GİB", w.stage(invoice), "cancelled.")

	for code, want := range map[int]string{
		100: "at_integrator accepted", 105: "at_integrator pending", 110: "at_integrator accepted", 120: "at_integrator accepted",
		130: "reported. accepted", 150: "cancelled. accepted", 200: "absent ", 999: "no_answer accepted",
	} {
		w.respond("GetEArchiveInvoiceStatus", tags("INVOICE/HEADER", identity, tags("STATUS", code)))
		Equal(t, fmt.Sprint(code), w.stage(archived)+" "+string(w.Lookup(t.Context(), byUUID(archived)).Record.Verdict), want)
	}
}

func TestIzibizLists(t *testing.T) {
	w := atIzibiz(t)
	d := w.issue(sample(ubltr.EInvoice, 1))
	entry := func(uuid string, code int, direction string) string {
		return tags("INVOICE/HEADER", tags("ID", d.Number), tags("UUID", uuid), tags("STATUS_CODE", code), tags("DIRECTION", direction))
	}
	w.respond("GetInvoice", entry(uuidOf(7), 133, "IN"), entry(uuidOf(8), 136, "OUT"), entry(uuidOf(9), 137, "OUT"))
	Equal(t, "the living, outgoing copy", w.Lookup(t.Context(), byNumber(d)).Record.UUID, uuidOf(9))
	w.respond("GetInvoice", tags("INVOICES", entry(d.UUID, 137, "OUT")))
	expect(t, "a list of another shape", w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
	w.respond("GetInvoice", strings.Repeat(entry(d.UUID, 137, "OUT"), 10_000))
	expect(t, "a list beyond reason", w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
	w.respond("GetInvoice", tags("ERROR_TYPE", "in words only"))
	expect(t, "an error without a code", w.Lookup(t.Context(), byNumber(d)), target.NoAnswer)
	w.respond("GetInvoiceStatus")
	expect(t, "an empty status", w.Lookup(t.Context(), byUUID(d)), target.NoAnswer)
	w.respond("GetInvoiceStatus", tags("INVOICE_STATUS", tags("UUID", d.UUID), tags("DIRECTION", "IN")))
	Equal(t, "an invoice to ourselves", w.Lookup(t.Context(), byUUID(d)).Record.Number, d.Number)
	w.respond("GetEArchiveInvoiceStatus", tags("INVOICE/HEADER", tags("UUID", uuidOf(9)), tags("STATUS", 200)))
	expect(t, "another invoice's absence", w.Lookup(t.Context(), byUUID(sample(ubltr.EArchive, 2))), target.NoAnswer)
}

func TestIzibizLeavesOutDeletedAliases(t *testing.T) {
	w := atIzibiz(t)
	user := func(alias, more string) string {
		return tags("USER", tags("IDENTIFIER", company), tags("ALIAS", alias), tags("UNIT", "PK"), more)
	}
	w.respond("CheckUser", user("a", tags("DELETED", "Y")), user("b", tags("DELETED", "N")), user("c", tags("ALIAS_DELETION_TIME", "2020-01-01")), user("b", ""))
	registration, _ := w.Recipient(t.Context(), company, ubltr.EInvoice)
	Equal(t, "aliases", registration.Aliases, []string{"b"})
	expect(t, "prefixes", answerOf(w.Prefixes(t.Context(), ubltr.EInvoice)), target.Unsupported)
}

func TestIzibizPDFWithoutMTOM(t *testing.T) {
	w := atIzibiz(t)
	w.respond("ArchiveInvoiceRead", tags("INVOICE", base64.StdEncoding.EncodeToString([]byte("%PDF-1.7"))))
	pdf, _ := w.PDF(t.Context(), byUUID(sample(ubltr.EArchive, 1)))
	Equal(t, "the PDF", string(pdf), "%PDF-1.7")
}

func TestIzibizAddsAStylesheetOnlyWhereThereIsNone(t *testing.T) {
	w := atIzibiz(t)
	w.issue(draft{kind: ubltr.EArchive, n: 1, extras: tags("cac:AdditionalDocumentReference/cbc:DocumentType", "XSLT")}.document())
	Equal(t, "requests that name one", len(w.calls("XSLT_NAME")), 0)
	w.issue(draft{kind: ubltr.EArchive, n: 2, extras: note("XSLT")}.document())
	Equal(t, "requests that name one", len(w.calls(tags("XSLT_NAME", "DEFAULT"))), 1)
}

func TestIzibizOptions(t *testing.T) {
	w := atIzibiz(t)
	for options, want := range map[izibiz.Options]string{
		{Username: "u", Password: "s3cret <&>", AuthURL: w.server.URL}: "<nil>",
		{Password: "s3cret"}:                                     "required",
		{Username: "u", Password: "s3cret\n"}:                    "line break",
		{Username: "u", Password: "p", SenderAlias: "s3cret"}:    "sender_alias",
		{Username: "u", Password: "p", DespatchURL: "/s3cret/x"}: "irsaliye_url",
	} {
		expectVerdict(t, options.Check(), want)
	}
	w.simulator.RequireSecret("ş <&>")
	moved := izibiz.New(w.server.URL+"/nowhere", izibiz.Options{
		Username: "u", Password: "ş <&>", AuthURL: w.server.URL + "/AuthenticationWS", EInvoiceURL: w.server.URL + "/EInvoiceWS",
	}, wire.NewClient(1))
	expect(t, "at its own URL", moved.Send(t.Context(), sample(ubltr.EInvoice, 1)), target.Stored)
	expect(t, "at the wrong base", moved.Lookup(t.Context(), byUUID(sample(ubltr.Despatch, 1))), target.NoAnswer)
}

func TestIzibizMailsAnEArchiveInvoiceThatHasAnAddress(t *testing.T) {
	w, d := atIzibiz(t), sample(ubltr.EArchive, 2)
	w.issue(sample(ubltr.EArchive, 1))
	d.Route.Email = "ayse@example.com"
	w.issue(d)
	Equal(t, "requests for mail", []int{len(w.calls("EARSIV_EMAIL")), len(w.calls(tags("EARSIV_EMAIL_FLAG", "Y") + tags("EARSIV_EMAIL", d.Route.Email)))}, []int{1, 1})
}

func TestIzibizTracksManyInOneCall(t *testing.T) {
	w := atIzibiz(t)
	for i, kind := range onePerService {
		first, second := w.issue(sample(kind, 2*i+1)), w.issue(sample(kind, 2*i+2))
		before := len(w.calls(""))
		told, answer := w.client.(target.BatchTracker).TrackAll(t.Context(), kind, []string{first.UUID, uuidOf(99), second.UUID}) //nolint:forcetypeassert // it is İzibiz
		expect(t, string(kind), answer, target.Stored)
		Equal(t, "calls, deliveries and a stage", []any{len(w.calls("")) - before, len(told), told[second.UUID].Stage}, []any{1, 2, target.AtIntegrator})
	}
}

package izibiz

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

const (
	opening  = `<s:Envelope xmlns:s="` + soapNamespace + `"><s:Body>`
	closing  = "</s:Body></s:Envelope>"
	root     = "--b\r\nContent-Id: <root>\r\n\r\n" + opening + `<XResponse><INVOICE ID="1"><Include href="cid:a%40b"/></INVOICE></XResponse>` + closing + "\r\n"
	attached = "--b\r\nContent-Id: <a@b>\r\n\r\n\x00\xff\r\n"
	end      = "--b--\r\n"
	related  = "multipart/related; boundary=b"
)

func readReply(status int, contentType, body string) response {
	return read(wire.Reply{
		Answer: target.Answer{Outcome: target.NoAnswer}, Status: status, Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body),
	}, "X")
}

func TestMTOM(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ contentType, body, want string }{
		"root first":     {related, root + attached + end, "stored \x00\xff"},
		"root last":      {related + `; start="<root>"`, attached + root + end, "stored \x00\xff"},
		"no attachment":  {related, root + end, "stored "},
		"no root":        {related + `; start="<other>"`, root + attached + end, "no_answer "},
		"cut short":      {related, root + attached, "no_answer "},
		"too many parts": {related, root + strings.Repeat(attached, maxParts) + end, "no_answer "},
	} {
		reply := readReply(200, c.contentType, c.body)
		testenv.Equal(t, name, string(reply.Outcome)+" "+string(reply.binary(reply.body.at("INVOICE"))), c.want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(200, related, root+attached+end)
	f.Add(200, "text/xml", opening+"<XResponse><INVOICE><HEADER><STATUS>130</STATUS></HEADER></INVOICE></XResponse>"+closing)
	f.Add(500, "text/xml", opening+"<s:Fault><detail><RequestFault><ERROR_CODE>10008</ERROR_CODE></RequestFault></detail></s:Fault>"+closing)
	f.Fuzz(func(t *testing.T, status int, contentType, body string) {
		reply := readReply(status, contentType, body)
		entries, answer := reply.entries("INVOICE")
		testenv.Equal(t, "stored without its response", answer.Outcome == target.Stored && (status != 200 || !reply.body.exists()), false)
		testenv.Equal(t, "absent without its code", answer.Outcome == target.Absent && reply.code != 10008, false)
		for _, e := range entries {
			reply.binary(e)
			delivery := readEntry(ubltr.EInvoice, e).delivery()
			testenv.Equal(t, "final without a stage", delivery.Final && delivery.Stage == "", false)
		}
	})
}

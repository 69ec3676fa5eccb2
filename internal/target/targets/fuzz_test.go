package targets_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/targets"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
)

// canned answers every request alike, but lets a login succeed.
type canned struct {
	status            int
	contentType, body string
}

const (
	envelope = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>%s</s:Body></s:Envelope>`
	uuid     = "3f2b8c1e-7a45-4d09-9b6e-2c1d0e8f5a77"
	number   = "ABC2026000000001"
)

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
	if request, _ := io.ReadAll(r.Body); bytes.Contains(request, []byte("LoginRequest")) {
		c = canned{200, "text/xml", fmt.Sprintf(envelope, "<LoginResponse><SESSION_ID>s</SESSION_ID></LoginResponse>")}
	}
	return &http.Response{StatusCode: c.status, Header: http.Header{"Content-Type": {c.contentType}}, Body: io.NopCloser(strings.NewReader(c.body))}, nil
}

func FuzzAnyReplyToAnyCallIsAnAnswerThatCanBeStored(f *testing.F) {
	f.Add(201, "application/json", `{"uuid":"`+uuid+`","number":"`+number+`","status":"accepted","reference":"\u0000"}`)
	f.Add(200, "application/json", `{"documents":[{"uuid":"`+uuid+`","number":"`+number+`","status":"rejected","reason":"x","issue_date":"2026-01-01"}]}`)
	f.Add(200, "application/json", `{"UUID":"`+uuid+`","InvoiceNumber":"`+number+`","Page":1,"TotalPages":9,"Content":[{"Name":"ABC"}],"InvoiceStatus":{"Code":"error"}}`)
	f.Add(422, "application/json", `{"Errors":[{"Code":2015,"Detail":"x"}],"reason":"y"}`)
	f.Add(200, "text/xml", fmt.Sprintf(envelope, `<GetInvoiceStatusResponse><INVOICE_STATUS ID="`+number+`" UUID="`+uuid+`"><STATUS_CODE>104</STATUS_CODE></INVOICE_STATUS></GetInvoiceStatusResponse>`))
	f.Add(500, "text/xml", fmt.Sprintf(envelope, `<s:Fault><detail><RequestFault><ERROR_CODE>10008</ERROR_CODE></RequestFault></detail></s:Fault>`))
	var all []targets.Settings
	if err := yaml.Unmarshal([]byte(`[{url: "http://t"}, {kind: nilvera, url: "http://t", api_key: k}, {kind: izibiz, url: "http://t", username: u, password: p}]`), &all); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, status int, contentType, body string) {
		for _, settings := range all {
			var answers []target.Answer
			// A list may be asked for page after page.
			InProportion(t, 50*len(body), func() {
				answers = callEverything(t.Context(), settings.Open(wire.ClientOver(canned{status, contentType, body})))
			})
			for _, answer := range answers {
				text := answer.Detail + answer.Reason + answer.Record.Reference + answer.Record.Number + answer.Record.UUID
				Equal(t, fmt.Sprintf("%+v has an outcome, and text that can be stored", answer),
					answer.Outcome != "" && utf8.ValidString(text) && !strings.Contains(text, "\x00") && len(text) < 16<<10, true)
			}
		}
	})
}

func callEverything(ctx context.Context, client target.Target) []target.Answer {
	const kind = "efatura"
	query := target.Query{UUID: uuid, Kinds: []series.Kind{kind}}
	answers := []target.Answer{
		client.Send(ctx, target.Document{UUID: uuid, Number: number, Payload: []byte("{}"), Content: []byte("<Invoice/>"), Route: target.Route{Kind: kind}}),
		client.Lookup(ctx, query),
		client.Lookup(ctx, target.Query{Number: number, Kinds: query.Kinds}),
		client.Revoke(ctx, target.Revocation{UUID: uuid, Number: number, Kind: "earsiv"}),
	}
	if integrator, is := client.(target.Integrator); is {
		answers = append(answers, second(integrator.Recipient(ctx, "1234567890", kind)), second(integrator.Track(ctx, query)),
			second(integrator.Fetch(ctx, query, target.PDF)), second(integrator.Prefixes(ctx, kind)))
	}
	return answers
}

func second[T any](_ T, answer target.Answer) target.Answer { return answer }

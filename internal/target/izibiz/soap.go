package izibiz

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
)

const (
	soapNamespace = "http://schemas.xmlsoap.org/soap/envelope/"
	// maxMarkup bounds the tags and attributes of a reply, each of which costs far more memory than its bytes.
	maxMarkup = 100_000
)

var soapHeader = http.Header{"Content-Type": {"text/xml; charset=utf-8"}, "Soapaction": {`""`}, "User-Agent": {"gapless"}}

// operation is one call. Its request is the element name+"Request", and its reply name+"Response".
type operation struct {
	service service
	name    string
	// fields follow the request's header, in the schema's order.
	fields  []element
	trace   target.Trace
	expects wire.ReplyKind
}

// response has the outcome Stored if it is the operation's own reply and reports no error.
type response struct {
	target.Answer
	// code is İzibiz's error code, or 0.
	code        int
	body        element
	attachments map[string][]byte
}

func (t *Target) post(ctx context.Context, op operation, sessionID string) response {
	header := group("REQUEST_HEADER",
		field("SESSION_ID", sessionID), field("APPLICATION_NAME", "gapless"), field("CHANNEL_NAME", "gapless"), field("COMPRESSED", "Y"))
	// The prefix keeps the children out of the root's namespace, as the schemas demand.
	request := group("i:"+op.name+"Request", append([]element{header}, op.fields...)...).with("xmlns:i", op.service.namespace)
	body, err := xml.Marshal(group("s:Envelope", group("s:Body", request)).with("xmlns:s", soapNamespace))
	if err != nil {
		panic(err) // named elements always encode
	}
	return read(t.client.Do(ctx, wire.Request{Method: http.MethodPost, URL: op.service.url, Header: soapHeader, Body: body, Expects: op.expects, Trace: op.trace}), op.name)
}

func read(reply wire.Reply, operation string) response {
	content, attachments := open(reply)
	r := response{Answer: edoc.ByStatus(reply), body: content.at(operation + "Response"), attachments: attachments}
	fault := content.at("Fault")
	detail := fault.at("detail", "RequestFault")
	for _, problem := range []element{r.body.at("ERROR_TYPE"), detail.at("RequestFaultResponse"), detail} {
		if len(problem.Children) > 0 || problem.text() != "" {
			return r.failed(problem)
		}
	}
	switch returned := r.body.at("REQUEST_RETURN"); {
	case reply.Status != http.StatusOK || fault.exists():
		r.Reason = wire.Text(fault.text("faultstring"))
	case !r.body.exists():
		r.Answer = edoc.Unclear("is not the SOAP message expected")
	case returned.exists() && !r.confirmed():
		r.Answer = edoc.Unclear("has neither the return code 0 nor an error")
	default:
		r.Answer = target.Answer{Outcome: target.Stored}
	}
	return r
}

// open returns the SOAP body, which is the zero value if there is none to be read.
func open(reply wire.Reply) (element, map[string][]byte) {
	document, attachments, err := splitMTOM(reply.Header.Get("Content-Type"), reply.Body)
	if err != nil || bytes.Count(document, []byte("<"))+bytes.Count(document, []byte("=")) > maxMarkup {
		return element{}, nil
	}
	var envelope element
	if xml.Unmarshal(document, &envelope) != nil || envelope.XMLName != (xml.Name{Space: soapNamespace, Local: "Envelope"}) {
		return element{}, nil
	}
	return envelope.at("Body"), attachments
}

func (r response) failed(problem element) response {
	r.code, _ = strconv.Atoi(problem.text("ERROR_CODE")) // an unreadable code is unknown, like 0
	codes.Explain(r.code, &r.Answer)
	short := cmp.Or(problem.text("ERROR_SHORT_DES"), problem.text("ERROR_SHORT_DESC"))
	r.Reason = wire.Text(strings.TrimSpace(short + " " + problem.text("ERROR_LONG_DES")))
	if r.confirmed() && r.Outcome != target.Absent {
		r.Outcome, r.Detail = target.NoAnswer, "the integrator reports both success and an error: "+r.Detail
	}
	return r
}

// confirmed reports whether the reply says "done" in so many words.
func (r response) confirmed() bool { return r.body.text("REQUEST_RETURN", "RETURN_CODE") == "0" }

// requireConfirmation is the answer of a call that changes something.
func (r response) requireConfirmation() target.Answer {
	if r.Outcome == target.Stored && !r.confirmed() {
		return edoc.Unclear("has no return code")
	}
	return r.Answer
}

// entries returns a list's members. A reply with other elements and none of these is not known to be an empty list.
func (r response) entries(name string) ([]element, target.Answer) {
	if r.Outcome != target.Stored {
		return nil, edoc.Only(r.Answer, target.Absent, target.NotTaken)
	}
	entries := r.body.all(name)
	others := len(r.body.Children) - len(r.body.all("REQUEST_RETURN")) - len(r.body.all("ERROR_TYPE"))
	if entries == nil && (others > 0 || r.body.text() != "") {
		return nil, edoc.Unclear("is not the list expected")
	}
	return entries, r.Answer
}

// binary is the part that an element refers to, or else its text, which is still in base64.
func (r response) binary(holder element) []byte {
	include := holder.at("Include")
	if !include.exists() {
		return []byte(holder.text())
	}
	id := strings.TrimPrefix(include.attr("href"), "cid:")
	if unescaped, err := url.PathUnescape(id); err == nil && r.attachments[id] == nil {
		id = unescaped
	}
	return r.attachments[id]
}

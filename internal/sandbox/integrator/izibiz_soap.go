package integrator

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

type soapError struct {
	code int
	text string
}

// exchange is one SOAP call. Writing ignores errors, which only a caller that has gone can cause.
type exchange struct {
	w                 http.ResponseWriter
	http              *http.Request
	namespace         string
	request, response *etree.Element
	attachments       [][]byte
	// answered means that a fault below SOAP has been written.
	answered bool
}

// alwaysFault has the requests whose response has no valid form for an error.
var alwaysFault = map[string]bool{"LoginRequest": true, "GetInvoiceStatusRequest": true, "GetInvoiceStatusAllRequest": true, "GetDespatchAdviceStatusRequest": true}

func (x *exchange) text(path string) string { return textAt(x.request, path) }

func (x *exchange) compressed() bool { return x.text("REQUEST_HEADER/COMPRESSED") != "N" }

func (x *exchange) begin() {
	x.response = x.qualified(strings.TrimSuffix(x.request.Tag, "Request") + "Response")
}

func (x *exchange) qualified(name string) *etree.Element {
	element := etree.NewElement("ns3:" + name)
	element.CreateAttr("xmlns:ns3", x.namespace)
	return element
}

func (x *exchange) succeed() {
	add(x.response.CreateElement("REQUEST_RETURN"), "INTL_TXN_ID", "1", "RETURN_CODE", "0")
}

// end reports an error in both of İzibiz's ways: within the response, or as a fault.
func (x *exchange) end(problem *soapError) {
	switch {
	case x.answered:
	case problem == nil:
		x.write(http.StatusOK, x.response)
	case alwaysFault[x.request.Tag] || problem.code == 10003:
		x.fault(problem)
	default:
		x.begin()
		problem.describe(x.response.CreateElement("ERROR_TYPE"))
		x.write(http.StatusOK, x.response)
	}
}

func (x *exchange) fault(problem *soapError) {
	fault, detail := etree.NewElement("S:Fault"), x.qualified("RequestFault")
	add(fault, "faultcode", "S:Server", "faultstring", problem.text)
	fault.CreateElement("detail").AddChild(detail)
	if x.namespace == archiveNamespace {
		detail = detail.CreateElement("RequestFaultResponse")
	}
	problem.describe(detail)
	x.write(http.StatusInternalServerError, fault)
}

func (e *soapError) describe(parent *etree.Element) {
	add(parent, "INTL_TXN_ID", "1", "ERROR_CODE", strconv.Itoa(e.code), "ERROR_SHORT_DES", e.text)
}

// attach makes the reply an MTOM message, with the PDF or else the signed XML.
func (x *exchange) attach(holder *etree.Element, d Document, fileType string) {
	content, extension := signed(d), ".xml"
	if fileType == "PDF" {
		content, extension = pdfOf(d), ".pdf"
	}
	if x.compressed() {
		var zipped bytes.Buffer
		archive := zip.NewWriter(&zipped)
		file, _ := archive.Create(d.Number + extension)
		_, _ = file.Write(content)
		_ = archive.Close()
		content = zipped.Bytes()
	}
	include := holder.CreateElement("xop:Include")
	include.CreateAttr("xmlns:xop", "http://www.w3.org/2004/08/xop/include")
	include.CreateAttr("href", fmt.Sprintf("cid:%d%%40simulator", len(x.attachments)))
	x.attachments = append(x.attachments, content)
}

func (x *exchange) write(status int, content *etree.Element) {
	tree := etree.NewDocument()
	envelope := tree.CreateElement("S:Envelope")
	envelope.CreateAttr("xmlns:S", "http://schemas.xmlsoap.org/soap/envelope/")
	envelope.CreateElement("S:Body").AddChild(content)
	body, _ := tree.WriteToBytes()
	contentType := "text/xml; charset=utf-8"
	if len(x.attachments) > 0 {
		const boundary = "uuid:5d1f0a52-simulated-boundary"
		const part = "--" + boundary + "\r\nContent-Id: <%v@simulator>\r\nContent-Type: %s\r\nContent-Transfer-Encoding: binary\r\n\r\n%s\r\n"
		contentType = `multipart/related; type="application/xop+xml"; start="<root@simulator>"; start-info="text/xml"; boundary="` + boundary + `"`
		body = fmt.Appendf(nil, part, "root", `application/xop+xml; charset=utf-8; type="text/xml"`, body)
		for i, attachment := range x.attachments {
			body = fmt.Appendf(body, part, i, "application/octet-stream", attachment)
		}
		body = append(body, "--"+boundary+"--\r\n"...)
	}
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body)
}

// add appends a child for each name and text, unless the text is empty.
func add(parent *etree.Element, namesAndTexts ...string) {
	for i := 0; i+1 < len(namesAndTexts); i += 2 {
		if text := namesAndTexts[i+1]; text != "" {
			parent.CreateElement(namesAndTexts[i]).SetText(text)
		}
	}
}

package integrator

import (
	"cmp"
	"strconv"

	"github.com/beevik/etree"

	"github.com/gapless/gapless/internal/ubltr"
)

var (
	izibizStatuses = map[stage]string{
		queued: "101", sentToGIB: "109", delivered: "137", awaitingBuyer: "111", approved: "112", rejected: "120", failed: "136",
	}
	// İzibiz has no status for a failed report, so such an invoice stays "to be reported".
	archiveStatuses = map[stage]string{queued: "100", sentToGIB: "120", delivered: "130", failed: "120"}
)

func (z izibiz) many(x *exchange, f filter) ([]Document, *soapError) {
	found, err := z.find(x.http.Context(), f)
	if err != nil {
		return nil, &soapError{10001, err.Error()}
	}
	return found, nil
}

func (z izibiz) one(x *exchange, f filter) (Document, *soapError) {
	if f.uuid == "" && f.number == "" {
		return Document{}, &soapError{10013, "the request names no document"}
	}
	found, problem := z.many(x, f)
	if len(found) == 0 {
		return Document{}, cmp.Or(problem, &soapError{10008, "no record matches"})
	}
	return found[0], nil
}

// search reads the criteria under key. The account has no incoming documents, which a search is for by default.
func (z izibiz) search(x *exchange, service ubltr.Kind, key string) ([]Document, *soapError) {
	if read := x.text(key + "READ_INCLUDED"); read != "" && read != "true" && read != "false" {
		return nil, &soapError{10013, "READ_INCLUDED is true or false"}
	}
	if service != ubltr.EArchive && x.text(key+"DIRECTION") != "OUT" {
		return nil, nil
	}
	found, problem := z.many(x, filter{
		service: service, uuid: x.text(key + "UUID"), number: x.text(key + "ID"),
		firstDate: x.text(key + "START_DATE"), endDate: x.text(key + "END_DATE"),
	})
	limit, err := strconv.Atoi(x.text(key + "LIMIT"))
	if err != nil || limit < 1 {
		limit = 10
	}
	return found[:min(len(found), limit)], problem
}

// progress is a document's state in İzibiz's terms.
func (z izibiz) progress(d Document) (code, description, envelope string) {
	stage := z.stageOf(d)
	if serviceOf(d.Kind) == ubltr.EArchive {
		if d.Cancelled && stage != delivered {
			return "150", "cancelled", ""
		}
		return archiveStatuses[stage], descriptions[stage], ""
	}
	if d.fate == fateUnsigned && stage != queued {
		return "106", "signing failed", ""
	}
	if stage != queued {
		envelope = strconv.Itoa(envelopeCodes[stage])
	}
	return izibizStatuses[stage], descriptions[stage], envelope
}

func identified(parent *etree.Element, name string, d Document) *etree.Element {
	element := parent.CreateElement(name)
	element.CreateAttr("ID", d.Number)
	element.CreateAttr("UUID", d.UUID)
	return element
}

func (z izibiz) invoiceStatus(x *exchange) *soapError {
	asked := cmp.Or(x.request.SelectElement("INVOICE"), x.request)
	d, problem := z.one(x, filter{service: ubltr.EInvoice, uuid: asked.SelectAttrValue("UUID", ""), number: asked.SelectAttrValue("ID", "")})
	code, description, envelope := z.progress(d)
	add(identified(x.response, "INVOICE_STATUS", d), "STATUS", description, "STATUS_DESCRIPTION", description,
		"GIB_STATUS_CODE", envelope, "STATUS_CODE", code, "DIRECTION", "OUT", "ISSUE_DATE", d.IssueDate)
	return problem
}

// each returns the documents that the request's UUIDs name. It fails only if it knows none.
func (z izibiz) each(x *exchange, service ubltr.Kind) (found []Document, problem *soapError) {
	for _, uuid := range x.request.SelectElements("UUID") {
		var d Document
		if d, problem = z.one(x, filter{service: service, uuid: uuid.Text()}); problem == nil {
			found = append(found, d)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, cmp.Or(problem, &soapError{10013, "the request names no document"})
}

func (z izibiz) invoiceStatuses(x *exchange) *soapError {
	found, problem := z.each(x, ubltr.EInvoice)
	for _, d := range found {
		code, description, envelope := z.progress(d)
		add(identified(x.response, "INVOICE_STATUS", d).CreateElement("HEADER"), "STATUS", description, "STATUS_DESCRIPTION", description,
			"GIB_STATUS_CODE", envelope, "DIRECTION", "OUT", "STATUS_CODE", code)
	}
	return problem
}

func (z izibiz) listInvoices(x *exchange) *soapError {
	found, problem := z.search(x, ubltr.EInvoice, "INVOICE_SEARCH_KEY/")
	for _, d := range found {
		code, description, envelope := z.progress(d)
		invoice := identified(x.response, "INVOICE", d)
		add(invoice.CreateElement("HEADER"), "ISSUE_DATE", d.IssueDate, "PROFILEID", d.Profile, "STATUS_DESCRIPTION", description,
			"GIB_STATUS_CODE", envelope, "DIRECTION", "OUT", "STATUS_CODE", code)
		if x.text("HEADER_ONLY") != "Y" {
			x.attach(invoice.CreateElement("CONTENT"), d, x.text("INVOICE_SEARCH_KEY/TYPE"))
		}
	}
	return problem
}

func (z izibiz) despatchHeader(header *etree.Element, d Document) {
	code, description, envelope := z.progress(d)
	add(header, "ID", d.Number, "UUID", d.UUID, "PROFILEID", d.Profile, "ISSUE_DATE", d.IssueDate, "DIRECTION", "OUT",
		"STATUS_CODE", code, "STATUS_DESCRIPTION", description, "GIB_STATUS_CODE", envelope)
}

func (z izibiz) despatchStatus(x *exchange) *soapError {
	found, problem := z.each(x, ubltr.Despatch)
	for _, d := range found {
		z.despatchHeader(x.response.CreateElement("DESPATCHADVICE_STATUS"), d)
	}
	return problem
}

func (z izibiz) listDespatches(x *exchange) *soapError {
	found, problem := z.search(x, ubltr.Despatch, "SEARCH_KEY/")
	for _, d := range found {
		note := identified(x.response, "DESPATCHADVICE", d)
		z.despatchHeader(note.CreateElement("DESPATCHADVICEHEADER"), d)
		if x.text("HEADER_ONLY") != "Y" {
			x.attach(note.CreateElement("CONTENT"), d, x.text("SEARCH_KEY/CONTENT_TYPE"))
		}
	}
	return problem
}

func archiveProfile(d Document) string {
	if d.Cancelled {
		return "IPTAL"
	}
	return d.Profile
}

func (z izibiz) archiveStatus(x *exchange) *soapError {
	for _, uuid := range x.request.SelectElements("UUID") {
		header := x.response.CreateElement("INVOICE").CreateElement("HEADER")
		switch d, problem := z.one(x, filter{service: ubltr.EArchive, uuid: uuid.Text()}); {
		case problem == nil:
			code, description, _ := z.progress(d)
			add(header, "INVOICE_ID", d.Number, "PROFILE", archiveProfile(d), "UUID", d.UUID, "INVOICE_DATE", d.IssueDate,
				"STATUS", code, "STATUS_DESC", description)
		case problem.code == 10008:
			add(header, "UUID", uuid.Text(), "STATUS", "200", "STATUS_DESC", problem.text)
		default:
			return problem
		}
	}
	x.succeed()
	return nil
}

func (z izibiz) listArchive(x *exchange) *soapError {
	found, problem := z.search(x, ubltr.EArchive, "")
	x.succeed()
	for _, d := range found {
		code, description, _ := z.progress(d)
		add(x.response.CreateElement("INVOICE").CreateElement("HEADER"), "INVOICE_ID", d.Number, "UUID", d.UUID,
			"PROFILE_ID", archiveProfile(d), "STATUS", description, "STATUS_CODE", code, "ISSUE_DATE", d.IssueDate)
	}
	return problem
}

func (z izibiz) readFromArchive(x *exchange) *soapError {
	if x.text("PORTAL_DIRECTION") != "OUT" {
		return &soapError{10013, "only an outgoing invoice is simulated"}
	}
	d, problem := z.one(x, filter{service: ubltr.EArchive, uuid: x.text("INVOICEID")})
	if problem == nil {
		x.attach(x.response.CreateElement("INVOICE"), d, x.text("PROFILE"))
		x.succeed()
	}
	return problem
}

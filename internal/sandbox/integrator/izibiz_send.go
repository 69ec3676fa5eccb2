package integrator

import (
	"cmp"
	"encoding/base64"

	"github.com/gapless/gapless/internal/ubltr"
)

const maxDocumentBytes = 5 << 20

// izibizCodes has 10003 for every other objection. No code is documented for spent credit.
var izibizCodes = map[objection]int{noCredit: 10005, uuidTaken: 10009, numberTaken: 10009, broken: 10001}

func (z izibiz) sendInvoice(x *exchange) *soapError {
	number, problem := z.receive(x, ubltr.EInvoice, x.text("INVOICE/CONTENT"))
	x.succeed()
	add(x.response, "INVOICE_ID", number)
	return problem
}

func (z izibiz) sendDespatch(x *exchange) *soapError {
	number, problem := z.receive(x, ubltr.Despatch, x.text("DESPATCHADVICE/CONTENT"))
	add(x.response, "DESPATCH_ID", number)
	x.succeed()
	return problem
}

func (z izibiz) writeToArchive(x *exchange) *soapError {
	kind, known := map[string]ubltr.Kind{"NORMAL": ubltr.EArchive, "INTERNET": ubltr.Internet}[x.text(".//EARSIV_TYPE")]
	if !known || x.text(".//EARSIV_FLAG") != "Y" || x.text(".//SUB_STATUS") == "DRAFT" {
		return &soapError{10013, "an e-Arşiv invoice needs EARSIV_FLAG and EARSIV_TYPE, and drafts are not simulated"}
	}
	number, problem := z.receive(x, kind, x.text(".//INVOICE_CONTENT"))
	x.succeed()
	add(x.response, "INVOICE_ID", number)
	return problem
}

func (z izibiz) receive(x *exchange, kind ubltr.Kind, encoded string) (number string, problem *soapError) {
	if x.answered = z.disturb(x.w); x.answered {
		return "", nil
	}
	service := serviceOf(kind)
	sent, problem := unpack(encoded, service == ubltr.EArchive || x.compressed())
	switch {
	case problem != nil:
		return "", problem
	case cmp.Or(x.text("SERI_PREFIX"), x.text("ID_ASSIGN_PREFIX"), x.text(".//SERI")) != "":
		return "", &soapError{10013, "the assignment of numbers is not simulated"}
	case service == ubltr.EArchive && !sent.hasStylesheet && x.text(".//XSLT_NAME") == "":
		return "", &soapError{10013, "the invoice has no stylesheet, and the request names none"}
	case sent.askedCode() != 0:
		return "", &soapError{sent.askedCode(), "the document has the note \"sandbox: " + sent.fate + "\""}
	case kind == ubltr.Internet && sent.lacksPaymentNote:
		return "", &soapError{10003, "a payment through an intermediary needs an InstructionNote"}
	case (x.text(".//EARSIV_EMAIL_FLAG") == "Y") != (x.text(".//EARSIV_EMAIL") != ""):
		return "", &soapError{10013, "EARSIV_EMAIL_FLAG and EARSIV_EMAIL go together"}
	case serviceOf(sent.Kind) == service:
		sent.Kind = kind
	}
	if receiver := x.request.SelectElement("RECEIVER"); receiver != nil {
		sent.Alias = receiver.SelectAttrValue("alias", "")
		owner := sent.buyer
		if sent.Alias == standInAlias {
			owner = "3900892152"
		}
		if receiver.SelectAttrValue("vkn", "") != owner {
			return "", &soapError{10003, "the receiver's tax id is not that of the alias's owner"}
		}
	} else if service != ubltr.EArchive {
		sent.Alias = mailbox(sent.buyer)
	}
	if why, text := z.admit(x.http.Context(), service, sent); why != noObjection {
		return "", &soapError{cmp.Or(izibizCodes[why], 10003), text}
	}
	return sent.Number, nil
}

func unpack(encoded string, zipped bool) (submission, *soapError) {
	content, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case err != nil:
		return submission{}, &soapError{10013, "the content is not base64"}
	case len(content) > maxDocumentBytes:
		return submission{}, &soapError{10010, "a request may have 5 MB"}
	case zipped:
		if content, err = unzip(content); err != nil {
			return submission{}, &soapError{10007, err.Error()}
		}
	}
	sent, err := parseUBL(content)
	if err != nil {
		return submission{}, &soapError{10003, err.Error()}
	}
	return sent, nil
}

func (z izibiz) cancelInvoice(x *exchange) *soapError {
	if x.text(".//DELETE_FLAG") == "Y" {
		return &soapError{10013, "erasing an invoice is not simulated"}
	}
	d, problem := z.one(x, filter{service: ubltr.EArchive, uuid: x.text(".//FATURA_UUID")})
	if problem != nil {
		return problem
	}
	switch cancelled, err := z.cancel(x.http.Context(), d); {
	case err != nil:
		return &soapError{10001, err.Error()}
	case !cancelled:
		return &soapError{10013, "the invoice is cancelled already"}
	}
	x.succeed()
	return nil
}

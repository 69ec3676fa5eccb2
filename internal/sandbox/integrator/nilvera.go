package integrator

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/ubltr"
)

type nilvera struct{ *Simulator }

type object = map[string]any

// nilveraService is what differs between the three parts of the API.
type nilveraService struct {
	nilvera
	kind             ubltr.Kind
	root, collection string
	numberField      string
	numberTaken      int
}

func (n nilvera) routes() http.Handler {
	mux := http.NewServeMux()
	for _, service := range []nilveraService{
		{n, ubltr.EInvoice, "/einvoice", "/einvoice/Sale", "InvoiceNumber", 1005},
		{n, ubltr.EArchive, "/earchive", "/earchive/Invoices", "InvoiceNumber", 1012},
		{n, ubltr.Despatch, "/edespatch", "/edespatch/Sale", "DespatchNumber", 1010},
	} {
		mux.HandleFunc("POST "+service.root+"/Send/Xml", service.receive)
		mux.HandleFunc("GET "+service.root+"/Series", service.listSeries)
		mux.HandleFunc("GET "+service.collection, service.listDocuments)
		mux.HandleFunc("GET "+service.collection+"/{uuid}/Details", service.describe(service.details))
		mux.HandleFunc("GET "+service.collection+"/{uuid}/Status", service.describe(service.status))
		// JSON makes base64 of bytes.
		mux.HandleFunc("GET "+service.collection+"/{uuid}/pdf", service.describe(func(d Document) any { return pdfOf(d) }))
		mux.HandleFunc("GET "+service.collection+"/{uuid}/xml", service.describe(func(d Document) any { return string(signed(d)) }))
		if service.kind == ubltr.EArchive {
			mux.HandleFunc("PUT "+service.collection+"/{uuid}/Cancel", service.cancelInvoice)
		}
	}
	mux.HandleFunc("GET /general/GlobalCompany/Check/TaxNumber/{id}", checkTaxNumber)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); !isBearer || !n.admits(key) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (n nilveraService) receive(w http.ResponseWriter, r *http.Request) {
	content, err := uploadedFile(r)
	if err != nil {
		writeProblem(w, 400, "a multipart form with the part \"file\" is expected")
		return
	}
	if n.disturb(w) {
		return
	}
	sent, err := parseUBL(content)
	if err != nil {
		writeProblem(w, 2015, err.Error())
		return
	}
	var registered, named bool
	n.locked(func() { registered, named = n.registered[series{n.kind, sent.Number[:3]}] })
	if named && !registered {
		writeProblem(w, 3009, "the series "+sent.Number[:3]+" is not registered")
		return
	}
	if _, online := sent.details["IS_INTERNET"]; online && sent.Kind == ubltr.EArchive {
		sent.Kind = ubltr.Internet
	}
	if code, text := nilveraObjection(sent); code != 0 {
		writeProblem(w, code, text)
		return
	}
	sent.Alias = r.URL.Query().Get("Alias")
	if why, text := n.admit(r.Context(), n.kind, sent); why != noObjection {
		writeProblem(w, map[objection]int{
			invalid: 2015, wrongYear: 2100, buyerIsUser: 2025, buyerIsNoUser: 2054, badAlias: 2055, buyerIsPublic: 2059, noCredit: 2000,
			uuidTaken: 1001, numberTaken: n.numberTaken, broken: 2004,
		}[why], text)
		return
	}
	writeJSON(w, http.StatusOK, object{"UUID": sent.UUID, n.numberField: sent.Number})
}

// nilveraObjection reads an e-Arşiv invoice's details from Nilvera's own references.
func nilveraObjection(sent submission) (code int, text string) {
	switch sendType, stated := sent.details["SEND_TYPE"]; {
	case sent.askedCode() > 0 && sent.askedCode() < 4000:
		return sent.askedCode(), "the document has the note \"sandbox: " + sent.fate + "\""
	case stated && sendType != "ELEKTRONIK" && sendType != "KAGIT":
		return 2018, "SEND_TYPE is neither ELEKTRONIK nor KAGIT"
	case sent.Kind == ubltr.Internet && (sendType == "" || sent.details["INT_WEBSITE"] == "" || sent.details["INT_PAYMENT_METHOD"] == ""):
		return 2015, "an internet sale needs SEND_TYPE, INT_WEBSITE and INT_PAYMENT_METHOD"
	}
	return 0, ""
}

func uploadedFile(r *http.Request) ([]byte, error) {
	file, _, err := r.FormFile("file")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err == nil && bytes.HasPrefix(content, []byte("PK")) {
		return unzip(content)
	}
	return content, err
}

// named returns the document in the path, or else answers the request.
func (n nilveraService) named(w http.ResponseWriter, r *http.Request) (Document, bool) {
	switch found, err := n.find(r.Context(), filter{service: n.kind, uuid: r.PathValue("uuid")}); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !uuidPattern.MatchString(r.PathValue("uuid")):
		writeProblem(w, 400, "the UUID is malformed")
	case len(found) == 0:
		writeProblem(w, 3006, "there is no such document")
	default:
		return found[0], true
	}
	return Document{}, false
}

func (n nilveraService) describe(view func(Document) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if d, found := n.named(w, r); found {
			writeJSON(w, http.StatusOK, view(d))
		}
	}
}

func (n nilveraService) cancelInvoice(w http.ResponseWriter, r *http.Request) {
	d, found := n.named(w, r)
	if !found {
		return
	}
	switch cancelled, err := n.cancel(r.Context(), d); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !cancelled:
		writeProblem(w, 2026, "the invoice is cancelled already")
	default:
		writeJSON(w, http.StatusOK, []string{d.Number + " is cancelled"})
	}
}

func checkTaxNumber(w http.ResponseWriter, r *http.Request) {
	users := []object{}
	if id := r.PathValue("id"); isUser(id) {
		for _, alias := range []string{"urn:mail:depo@" + id + ".example", mailbox(id)} {
			users = append(users, object{"TaxNumber": id, "Name": alias, "DocumentType": r.URL.Query().Get("globalUserType")})
		}
	}
	writeJSON(w, http.StatusOK, users)
}

// writeProblem takes the HTTP status from the code's range.
func writeProblem(w http.ResponseWriter, code int, text string) {
	status := [...]int{http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity, http.StatusNotFound}[code/1000]
	writeJSON(w, status, object{"Message": http.StatusText(status), "Errors": []object{{"Code": code, "Description": text, "Detail": text}}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = compatjson.WriteLine(w, body) // only a caller that has gone makes it fail
}

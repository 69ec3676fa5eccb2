package integrator

import (
	"crypto/rand"
	"io"
	"net/http"
	"time"

	"github.com/beevik/etree"
)

const (
	izibizNamespace  = "http://schemas.i2i.com/ei/wsdl"
	archiveNamespace = izibizNamespace + "/archive"
	sessionLife      = 8 * time.Hour
)

type izibiz struct{ *Simulator }

// operations are keyed by the name of their request's element.
type operations map[string]func(*exchange) *soapError

func (z izibiz) routes() http.Handler {
	invoices := z.service(izibizNamespace, operations{
		"SendInvoiceRequest": z.sendInvoice, "GetInvoiceStatusRequest": z.invoiceStatus, "GetInvoiceStatusAllRequest": z.invoiceStatuses,
		"GetInvoiceRequest": z.listInvoices, "GetInvoiceWithTypeRequest": z.listInvoices,
	})
	mux := http.NewServeMux()
	mux.Handle("POST /AuthenticationWS", z.service(izibizNamespace, operations{"LoginRequest": z.logIn, "CheckUserRequest": checkUser}))
	mux.Handle("POST /EFaturaOIB", invoices)
	mux.Handle("POST /EInvoiceWS", invoices)
	mux.Handle("POST /EIArchiveWS/EFaturaArchive", z.service(archiveNamespace, operations{
		"ArchiveInvoiceExtendedRequest": z.writeToArchive, "GetEArchiveInvoiceStatusRequest": z.archiveStatus,
		"GetEArchiveInvoiceListRequest": z.listArchive, "ArchiveInvoiceReadRequest": z.readFromArchive,
		"CancelEArchiveInvoiceRequest": z.cancelInvoice,
	}))
	mux.Handle("POST /EIrsaliyeWS/EIrsaliye", z.service(izibizNamespace, operations{
		"SendDespatchAdviceRequest": z.sendDespatch, "GetDespatchAdviceStatusRequest": z.despatchStatus,
		"GetDespatchAdviceRequest": z.listDespatches,
	}))
	return mux
}

func (z izibiz) service(namespace string, known operations) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{w: w, http: r, namespace: namespace}
		tree := etree.NewDocument()
		if body, err := io.ReadAll(r.Body); err == nil && tree.ReadFromBytes(body) == nil {
			x.request = tree.FindElement("Envelope/Body/*")
		}
		if x.request == nil || x.request.NamespaceURI() != namespace || known[x.request.Tag] == nil {
			x.fault(&soapError{10013, "this is no request that the service knows"})
			return
		}
		x.begin()
		if header := x.request.SelectElement("REQUEST_HEADER"); header == nil || header.NamespaceURI() != "" {
			x.end(&soapError{10013, "REQUEST_HEADER is missing, or has a namespace"})
		} else if x.request.Tag != "LoginRequest" && !z.inSession(textAt(header, "SESSION_ID")) {
			x.end(&soapError{10004, "the session is not valid"})
		} else {
			x.end(known[x.request.Tag](x))
		}
	}
}

func (z izibiz) logIn(x *exchange) *soapError {
	z.Logins.Add(1)
	if user := x.text("USER_NAME"); user == "" || user == WrongSecret || !z.admits(x.text("PASSWORD")) {
		return &soapError{10004, "the user name or the password is wrong"}
	}
	id, expiry := rand.Text(), z.now().Add(sessionLife)
	z.locked(func() { z.sessions[id] = expiry })
	add(x.response, "SESSION_ID", id)
	return nil
}

func (z izibiz) inSession(id string) bool {
	var expiry time.Time
	z.locked(func() { expiry = z.sessions[id] })
	return z.now().Before(expiry)
}

// checkUser lists a user's sending unit first, which no document can be sent to, and a department before the default mailbox.
func checkUser(x *exchange) *soapError {
	if id := x.text("USER/IDENTIFIER"); isUser(id) {
		add(x.response.CreateElement("USER"), "IDENTIFIER", id, "ALIAS", "urn:mail:defaultgb@"+id+".example", "UNIT", "GB")
		add(x.response.CreateElement("USER"), "IDENTIFIER", id, "ALIAS", "urn:mail:depo@"+id+".example", "UNIT", "PK")
		add(x.response.CreateElement("USER"), "IDENTIFIER", id, "ALIAS", mailbox(id), "UNIT", "PK")
	}
	return nil
}

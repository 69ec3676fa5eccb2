// Package console serves the pages for operators and auditors. It reaches the data only through the API, with the
// token of the person who is signed in, so it can show and do nothing that the token could not.
package console

import (
	"embed"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/httpserve"
	"github.com/gapless/gapless/internal/inprocess"
)

//go:embed assets templates words
var files embed.FS

const (
	root = "/console/"

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	// printablePolicy is for a page that is made from a producer's texts, and has its own styles.
	printablePolicy = "sandbox allow-modals; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"

	// readTimeout bounds the arrival of a form.
	readTimeout = 30 * time.Second
)

// Handler serves the console, and passes every other path on to the API.
type Handler struct {
	api       http.Handler
	inProcess *http.Client
	log       *slog.Logger
	pages     http.Handler
	languages []*language
	// invitations holds tokens by the codes that stand for them in links.
	invitations map[string]string
	uploads     uploads
	// These bound the uploads that are being read, and the forms of people whose session has ended.
	reading, interrupted *semaphore.Weighted
}

// New puts the console in front of the API's handler.
func New(api http.Handler, log *slog.Logger) *Handler {
	h := &Handler{
		api: api, inProcess: &http.Client{Transport: inprocess.NewTransport(api, log)}, log: log,
		languages: []*language{loadLanguage("en"), loadLanguage("tr")}, invitations: map[string]string{},
		reading: semaphore.NewWeighted(maxUploadsRead), interrupted: semaphore.NewWeighted(maxInterrupted),
	}
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(h.public(func(*visit) error { return refusal{http.StatusForbidden, "cross_site"} }))
	h.pages = protection.Handler(h.routes())
	return h
}

func (h *Handler) routes() http.Handler {
	const inSeries = root + "series/{series}"
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(*visit) error{
		"GET " + root + "sign-in":   h.showSignIn,
		"POST " + root + "sign-in":  h.signIn,
		"POST " + root + "sign-out": signOut,
		"POST " + root + "language": h.chooseLanguage,
	} {
		mux.Handle(pattern, h.public(serve))
	}
	for pattern, serve := range map[string]func(*visit) error{
		"GET /{$}":                            showOverview,
		"GET " + root + "attention":           showAttention,
		"GET " + root + "search":              showSearch,
		"POST " + root + "search":             search,
		"GET " + root + "resources":           showResources,
		"GET " + root + "resource":            showResource,
		"GET " + root + "letter":              downloadLetter,
		"GET " + root + "series":              showSeriesList,
		"GET " + root + "sinks":               showSinks,
		"GET " + root + "act/amend":           showAmendment,
		"POST " + root + "act/amend":          amend,
		"GET " + root + "act/several":         func(v *visit) error { return v.redirect(root + "attention") },
		"POST " + root + "act/several":        actOnSeveral,
		"GET " + root + "act/{action}":        showAction,
		"POST " + root + "act/{action}":       act,
		"GET " + inSeries:                     showMap,
		"GET " + inSeries + "/documents":      showDocuments,
		"GET " + inSeries + "/document":       showDocument,
		"GET " + inSeries + "/content":        downloadContent,
		"GET " + inSeries + "/print":          showPrintable,
		"GET " + inSeries + "/upload":         showUploadForm,
		"POST " + inSeries + "/upload":        h.takeUpload,
		"GET " + inSeries + "/upload/rows":    h.withUpload(showUpload),
		"POST " + inSeries + "/upload/rows":   h.withUpload(confirmUpload),
		"GET " + inSeries + "/upload/results": h.withUpload(downloadResults),
		"GET " + inSeries + "/number":         showNumber,
		"GET " + inSeries + "/audit":          showAudit,
		"POST " + inSeries + "/audit":         postSealed,
		"GET " + inSeries + "/exports":        showExports,
		"GET " + inSeries + "/export":         downloadExport,
		root:                                  func(*visit) error { return errNoPage },
	} {
		mux.Handle(pattern, h.signedIn(serve))
	}
	mux.Handle("GET "+root+"{$}", http.RedirectHandler("/", http.StatusSeeOther))
	mux.Handle("GET "+root+"assets/{file}", http.StripPrefix(root, http.FileServerFS(files)))
	return mux
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" && !strings.HasPrefix(r.URL.Path+"/", root) {
		h.api.ServeHTTP(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", referrerPolicy(r))
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout)) // not every writer has one
	}
	httpserve.Serve(w, r, h.log, h.pages.ServeHTTP, h.public(func(*visit) error { return refusal{http.StatusInternalServerError, client.CodeInternal} }).ServeHTTP)
}

// referrerPolicy never lets an address leave the console. Over plain HTTP to another machine, browsers send no
// Sec-Fetch-Site, so only Origin tells our forms from a stranger's, and no-referrer would blank it.
func referrerPolicy(r *http.Request) string {
	if r.Header.Get("Sec-Fetch-Site") == "" {
		return "same-origin"
	}
	return "no-referrer"
}

// Client speaks to the API in this process.
func (h *Handler) Client(token string) *client.Client {
	c := client.New(inprocess.URL, token)
	c.HTTPClient = h.inProcess
	return c
}

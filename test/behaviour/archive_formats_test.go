package behaviour_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
	. "github.com/gapless/gapless/internal/testenv"
)

// bundledFiles returns the documents' files in the series' bundle, which must pass its check.
func (w *world) bundledFiles() []string {
	w.t.Helper()
	var bundle bytes.Buffer
	Check(w.t, w.ExportBundle(w.ctx, inv, "", "", &bundle))
	return w.filesIn(&bundle)
}

func (w *world) filesIn(bundle *bytes.Buffer) (contents []string) {
	w.t.Helper()
	files := Must(zip.NewReader(bytes.NewReader(bundle.Bytes()), int64(bundle.Len())))(w.t)
	audit := Must(export.VerifyBundle(files, nil))(w.t)
	Equal(w.t, fmt.Sprint("the bundle passes, with ", audit.Problems), audit.OK, true)
	for _, file := range files.File {
		if strings.HasPrefix(file.Name, "documents") {
			contents = append(contents, string(Must(io.ReadAll(Must(file.Open())(w.t)))(w.t)))
		}
	}
	return contents
}

// archiveChangesNothing archives some documents, and compares the bundle and the answers to some reads with those before.
func (w *world) archiveChangesNothing(documents int, paths ...string) {
	w.t.Helper()
	read := func() []string {
		answers := w.bundledFiles()
		for _, path := range paths {
			response, body := w.raw("GET", "/v1/series/"+inv+"/"+path, "")
			Equal(w.t, path+" answers "+body, response.StatusCode, 200)
			answers = append(answers, body)
		}
		return answers
	}
	before := read()
	Equal(w.t, "archived", w.archiveYesterday().Documents, documents)
	Equal(w.t, "the answers", read(), before)
}

func TestArchivedXMLWithoutAUUIDReadsAsBefore(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := billSettings()
		settings.Format, settings.Rules, settings.XML.UUID = "B&{n}", "", ""
		w.start(settings)
		w.issue(billWith("a", "A&B", "Çay"))
		w.archiveChangesNothing(1, "documents/a/xml", "documents/a/payload", "audit?payloads=true")
		Equal(t, "found", w.found("/Bill/Buyer", "Çay"), []string{"a"})
	})
}

func TestArchivedTurkishInvoicesReadAsBefore(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, _ *vendor) {
		w.start(turkishSettings("vendor"))
		w.submit(invoice("sound", company), invoice("lost", company, `"notes": ["sandbox: undeliverable"]`), invoice("returned", person))
		w.awaitCount(client.Issued, 3)
		Must(w.Revoke(w.ctx, inv, "returned", "returned"))(t)
		w.await("returned", client.Revoked)
		w.advance(time.Minute)
		w.awaitDelivery("lost", "failed")
		Must(w.Acknowledge(w.ctx, inv, "lost", "sent again from the portal"))(t)
		w.awaitDelivery("sound", "at_buyer")
		Eventually(t, "no delivery is tracked", func() bool { return w.count("deliveries") == 0 })

		paths := []string{"export/documents?format=csv", "register", "audit?payloads=true", "documents/sound/pdf"}
		for _, key := range []string{"sound", "lost", "returned"} {
			paths = append(paths, "documents/"+key+"/xml", "documents/"+key+"/html", "documents/"+key+"/history", "documents/"+key+"/lines")
		}
		w.archiveChangesNothing(3, paths...)
	})
}

func TestAnArchivedInvoiceKeepsItsPrefixToItsKind(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := turkishSettings("remote")
		w.start(settings)
		w.issue(invoice("a", person, `"profile": "EARSIVFATURA"`))
		Equal(t, "archived", w.archiveYesterday().Documents, 1)
		settings.UBLTR.EArchivePrefixes = []string{"EAS"}
		w.put(inv, settings)
		settings.Prefixes = []string{"EAR"}
		refused(t, errOf(w.PutSeries(w.ctx, inv, settings)), client.CodeInvalid, "of kind earsiv")
	})
}

// slowReader takes a response, and does something else when the first document's file arrives.
type slowReader struct {
	*httptest.ResponseRecorder
	meanwhile func()
}

func (r slowReader) Write(content []byte) (int, error) {
	if bytes.Contains(content, []byte("documents/")) {
		r.meanwhile()
	}
	return r.ResponseRecorder.Write(content)
}

func TestABundleHasTheDocumentsThatAreArchivedWhileItIsWritten(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const documents = 1000
		w.start(client.Settings{Target: "local"})
		w.submit(orders("k", 1, documents)...)
		w.awaitCount(client.Issued, documents)
		other := Must(w.open())(t)
		defer other.Close()

		request := httptest.NewRequestWithContext(w.ctx, "GET", "/v1/series/"+inv+"/export/bundle", nil)
		request.Header.Set("Authorization", "Bearer "+Token)
		reader := slowReader{httptest.NewRecorder(), sync.OnceFunc(func() { w.archiveYesterday() })}
		other.API.ServeHTTP(reader, request)
		Equal(t, "files with the two lists, and archived documents", []int{len(w.filesIn(reader.Body)), w.count("archived")}, []int{documents + 2, documents})
	})
}

func TestABundleOfTooManyDocumentsIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issueAll(orders("k", 1, 2))
		w.tamper(`UPDATE arrivals SET last_id = last_id + 500000; UPDATE numbers SET ordinal = 500002 WHERE ordinal = 2;
			UPDATE finished SET ordinal = 500002 WHERE ordinal = 2`)
		for _, from := range []string{"", "2026-06-01"} {
			refused(t, w.ExportBundle(w.ctx, inv, from, "", io.Discard), client.CodeInvalid, "500002 documents", "shorter periods")
		}
		Check(t, w.ExportBundle(w.ctx, inv, "2026-06-15", "2026-06-15", io.Discard))
	})
}

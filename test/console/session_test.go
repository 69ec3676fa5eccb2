package console_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/console"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestSessions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	p := newPlain(t, w.url)
	const wanted = "/console/series/invoices/documents?status=held"
	gate := p.get(wanted)
	next := gate.all(`(?s)action="/console/sign-in".*?name="next" value="([^"]*)"`)[0]
	Contains(t, gate.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	Equal(t, "caching", gate.header.Get("Cache-Control"), "no-store")

	Equal(t, "a wrong token", p.post("/console/sign-in", "token", "wrong-secret").status, 401)
	Contains(t, p.post("/console/sign-in", "token", w.token("shop", nil, client.ScopeSubmit).Secret).body, "needs a token with the scope read")
	Equal(t, "an oversized form", p.post("/console/sign-in", "token", strings.Repeat("x", 40<<10)).status, 413)
	Equal(t, "an unknown link", p.get("/console/sign-in?code=OLD").status, 401)
	token := w.token("zeynep", nil, client.ScopeRead)
	Equal(t, "where signing in leads", p.post("/console/sign-in", "token", token.Secret, "next", next).path, wanted)
	outside := strings.TrimPrefix(w.url, "http://") + "/healthz"
	for _, elsewhere := range []string{"/" + outside, `console/../\` + outside, "v1/whoami"} {
		Equal(t, "where "+elsewhere+" leads", p.post("/console/sign-in", "token", token.Secret, "next", elsewhere).path, "/")
	}
	Equal(t, "the API with only the cookie", p.get("/v1/whoami").status, 401)
	Contains(t, p.get("/consoles").body, `"code":"not_found"`)
	Contains(t, p.get("/console/nothing").body, "That could not be found.")
	p.header.Set("Sec-Fetch-Site", "same-origin")
	Equal(t, "the referrer policy", p.get("/").header.Get("Referrer-Policy"), "no-referrer")

	// Another console knows nothing of the sign-in. Cookies ignore the port.
	other := httptest.NewServer(console.New(w.node.API, w.node.API.Log))
	defer other.Close()
	p.base = other.URL
	Equal(t, "on another node", p.get(wanted).path, wanted)
	Must(w.RevokeToken(w.ctx, token.ID))(t)
	Equal(t, "after the revocation", p.get("/").path, "/console/sign-in")

	p = w.signedIn(Token)
	p.post("/console/sign-out")
	Equal(t, "after signing out", p.get("/").path, "/console/sign-in")
	for _, secret := range []string{token.Secret, Token, "wrong-secret"} {
		Equal(t, "a token in the log", strings.Contains(w.log.String(), secret), false)
	}

	for address, secure := range map[string]bool{"http://127.0.0.1": false, "https://127.0.0.1": true} {
		request, answer := httptest.NewRequestWithContext(w.ctx, "POST", address+"/console/sign-in", strings.NewReader("token="+Token)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		w.pages.ServeHTTP(answer, request)
		cookie := Must(http.ParseSetCookie(answer.Header().Get("Set-Cookie")))(t)
		Equal(t, "the cookie at "+address, []any{cookie.Secure, cookie.HttpOnly, cookie.SameSite}, []any{secure, true, http.SameSiteLaxMode})
	}
}

func TestLanguages(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.submit("invoices", "typo", "reject", "Bda")
	p := w.signedIn(Token)
	p.header.Set("Accept-Language", "de, en;q=0.5, tr-TR;q=0.8")
	Contains(t, p.get("/console/attention").body, `<html lang="tr">`, "Hedef, belgenin içeriğini reddetti.")
	switched := p.post("/console/language", "language", "en", "next", "/console/attention")
	Contains(t, switched.body, `<html lang="en">`, "The target refused the content.")
}

func TestExportsAndSearch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for _, key := range []string{"..", "/", "a&b #c"} {
		w.submit("invoices", key, "", "Ada")
	}
	p := w.signedIn(w.token("auditor", nil, client.ScopeRead).Secret)
	for text, key := range map[string]string{" A-0001 ": "..", "/": "/", "a&b #c": "a&b #c"} {
		found := p.post("/console/search", "text", text)
		Equal(t, "the search for "+text, []any{found.status, found.path}, []any{200, "/console/series/invoices/document?key=" + url.QueryEscape(key)})
	}
	Contains(t, p.post("/console/search", "text", "A-0009").body, "Not given yet")

	var direct bytes.Buffer
	Check(t, w.Export(w.ctx, "invoices", "jsonl", &direct))
	file := p.get("/console/series/invoices/export?file=register.jsonl")
	Equal(t, "the export", file.body, direct.String())
	Equal(t, "its name", file.header.Get("Content-Disposition"), "attachment; filename=invoices-register.jsonl")
	refused := p.get("/console/series/invoices/export?file=bundle.zip")
	Equal(t, "an export beyond the token", []any{refused.status, refused.header.Get("Content-Disposition")}, []any{403, ""})
}

package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// plain is a browser without JavaScript.
type plain struct {
	t    *testing.T
	http *http.Client
	base string
	// header goes with every request.
	header http.Header
}

type page struct {
	status int
	// path is where the redirects ended.
	path, body string
	header     http.Header
}

func newPlain(t *testing.T, base string) *plain {
	t.Helper()
	return &plain{t, &http.Client{Jar: Must(cookiejar.New(nil))(t)}, base, http.Header{}}
}

func (w *world) signedIn(token string) *plain {
	w.t.Helper()
	p := newPlain(w.t, w.url)
	Equal(w.t, "where signing in leads", p.post("/console/sign-in", "token", token).path, "/")
	return p
}

func (p *plain) request(method, path, body string) page {
	p.t.Helper()
	request := Must(http.NewRequestWithContext(p.t.Context(), method, p.base+path, strings.NewReader(body)))(p.t)
	request.Header = p.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := p.http.Do(request)
	Check(p.t, err)
	defer response.Body.Close()
	return page{response.StatusCode, response.Request.URL.RequestURI(), html.UnescapeString(string(Must(io.ReadAll(response.Body))(p.t))), response.Header}
}

func (p *plain) get(path string) page {
	p.t.Helper()
	return p.request("GET", path, "")
}

func (p *plain) post(path string, pairs ...string) page {
	p.t.Helper()
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return p.request("POST", path, form.Encode())
}

// all returns the first group of every match.
func (p page) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.body, -1) {
		found = append(found, match[1])
	}
	return found
}

// offers names the actions that the page has buttons for.
func (p page) offers() string { return strings.Join(p.all(`href="/console/act/([a-z-]+)`), " ") }

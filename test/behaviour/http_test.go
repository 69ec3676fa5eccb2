package behaviour_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestRefusalsAreProblemsThatNameTheCause(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		const batches = "/v1/series/invoices/batches"
		for _, c := range []struct {
			method, path, body string
			status             int
			code, names        string
		}{
			{"POST", documentsPath, `{"key":"a","payload":{`, 400, "unreadable", "byte"},
			{"POST", documentsPath, `{"key":7,"payload":{`, 400, "unreadable", "not valid JSON"},
			{"POST", documentsPath, `{"key":"a","payload":{}} x`, 400, "unreadable", "byte"},
			{"POST", documentsPath, "{\"key\":\"\xfe\",\"payload\":{}}", 400, "unreadable", "key"},
			{"POST", documentsPath, ``, 400, "unreadable", "empty"},
			{"POST", documentsPath, `{"key":"a","payload":{"a":` + strings.Repeat("[", 20000) + `}}`, 422, "invalid", "64 levels"},
			{"POST", documentsPath, `{"key":"a","payload":{"a":"` + strings.Repeat("x", 1<<20+20000) + `"}}`, 413, "too_large", "1048576"},
			{"POST", documentsPath + "?wait=61s", `{"key":"a","payload":{}}`, 422, "invalid", "60s"},
			{"POST", "/v1/series/nothing/documents", `{"key":"a","payload":{}}`, 404, "not_found", "nothing"},
			{"POST", "/v1/series/a%00/documents", `{"key":"a","payload":{}}`, 404, "not_found", "no series"},
			{"POST", batches, `{"documents":[` + strings.Repeat(`{"key":"a","payload":{}},`, 1000) + `{}]}`, 422, "invalid", "1000"},
			{"POST", batches, `{"documents":{}}`, 422, "invalid", "array"},
			{"POST", batches, `{}`, 422, "invalid", "documents"},
			{"POST", batches, `{"documents":[{"key":"a","payload":{}},`, 400, "unreadable", "JSON"},
			{"GET", documentsPath + "/a", "", 404, "not_found", `key \"a\"`},
			{"GET", documentsPath + "/%00%ff", "", 404, "not_found", "key"},
			{"GET", documentsPath + "?limit=1001", "", 422, "invalid", "limit"},
			{"GET", documentsPath + "?status=lost", "", 422, "invalid", "status"},
			{"GET", documentsPath + "?after=nonsense", "", 422, "invalid", "after"},
			{"GET", documentsPath + "?staus=held", "", 422, "invalid", "staus"},
			{"DELETE", documentsPath + "/a", "", 405, "wrong_method", "DELETE"},
			{"GET", "/v1/nothing", "", 404, "not_found", "route"},
		} {
			response, body := w.raw(c.method, c.path, c.body)
			Equal(t, fmt.Sprintf("%s %s %.60s: %s", c.method, c.path, c.body, body),
				[]any{response.StatusCode, response.Header.Get("Content-Type")}, []any{c.status, "application/problem+json"})
			Contains(t, body, `"code":"`+c.code+`"`, c.names)
		}
		Equal(t, "documents", len(w.documents()), 0)
	})
}

func TestEveryRouteInTheOpenAPIFileNeedsTheToken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{})
	_, body := w.raw("GET", "/openapi.json", "", "Authorization", "")
	var file struct {
		Paths map[string]map[string]struct {
			RequestBody struct {
				Content map[string]any `json:"content"`
			} `json:"requestBody"`
		} `json:"paths"`
	}
	Check(t, json.Unmarshal([]byte(body), &file))
	if len(file.Paths) < 20 || file.Paths["/v1/series/{series}/documents"]["post"].RequestBody.Content["application/json"] == nil {
		t.Fatalf("routes or bodies are missing from:\n%s", body)
	}
	for path, methods := range file.Paths {
		want := 401
		if path == "/healthz" || path == "/readyz" {
			want = 200
		}
		for method := range methods {
			for _, credentials := range []string{"", "Bearer ", "Bearer wrong", Token} {
				response, _ := w.raw(strings.ToUpper(method), strings.NewReplacer("{series}", inv, "{", "", "}", "").Replace(path), "", "Authorization", credentials)
				Equal(t, method+" "+path, response.StatusCode, want)
			}
		}
	}
}

func TestAnyKeyCanBeAddressed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local", Format: "2026/{n}"})
		for i, key := range []string{"a/b", "/", ".", "..", "a/../b", "a/cancel", "100%", "%2F", "?x=1#y", " ", "İĞ ş", `"';--\`, "K", "k"} {
			Equal(t, key, w.issue(client.Submission{Key: key, Payload: []byte("{}")}), fmt.Sprint("2026/", i+1))
			Equal(t, "key", Must(w.Number(w.ctx, inv, fmt.Sprint("2026/", i+1)))(t).Document.Key, key)
		}
	})
}

func TestFieldsWithoutAValueAreNull(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.pause()
		// As curl -d sends it.
		_, body := w.raw("POST", documentsPath, `{"key":"a","payload":{}}`, "Content-Type", "application/x-www-form-urlencoded")
		Contains(t, body, `"number":null`, `"prefix":null`, `"period":null`, `"ordinal":null`, `"issue_date":null`, `"correlation_id":null`, `"priority":"normal"`)
		w.resume()
		_, body = w.raw("GET", documentsPath+"/a?wait=1m", "")
		Contains(t, body, `"number":"1"`, `"prefix":""`, `"period":""`, `"ordinal":1`, `"blocked_by":null`)
		_, body = w.raw("GET", documentsPath+"?status=held", "")
		Equal(t, "an empty list", body, `{"documents":[],"next":null}`+"\n")
	})
}

func TestListsPageFilterAndSortAsNumbers(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "{n:4+}", ContinueFrom: []client.Start{{Last: 9997}}})
		w.put("other", client.Settings{Target: "local"})
		w.submitTo("other", order("elsewhere"))
		w.onKeys(rejection(), "b", "click")
		w.pause()
		w.submit(order("a"), order("gone"), order("b"), order("c"), client.Submission{Key: "click", Payload: order("click").Payload, Priority: client.Interactive})
		Must(w.Cancel(w.ctx, inv, "gone", client.Cancellation{}))(t)
		w.resume()
		w.awaitCount(client.Held, 2)
		w.awaitCount(client.Issued, 2)
		list := func(options client.ListOptions) (found []string) {
			for next := new(""); next != nil; {
				options.Page = client.Page{Limit: 1, After: *next}
				page := Must(w.List(w.ctx, inv, options))(t)
				for _, d := range page.Documents {
					found = append(found, d.Key+d.Number)
				}
				next = page.Next
			}
			return found
		}
		for want, options := range map[string]client.ListOptions{
			"[a9999 gone b10000 c10001 click9998]": {},
			"[click9998 a9999 b10000 c10001]":      {ByNumber: true},
			"[b10000 click9998]":                   {Status: client.Held},
			"[click9998 b10000]":                   {Status: client.Held, ByNumber: true},
			"[a9999 c10001]":                       {Status: client.Issued},
			"[gone]":                               {Status: client.Cancelled},
			"[b10000]":                             {Number: "10000"},
			"[]":                                   {Number: "10000", Status: client.Issued},
		} {
			Equal(t, fmt.Sprintf("%+v", options), fmt.Sprint(list(options)), want)
		}
		Equal(t, "issued, by number", list(client.ListOptions{Status: client.Issued, ByNumber: true}), []string{"a9999", "c10001"})
	})
}

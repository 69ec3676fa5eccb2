package mapped_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/mapped"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
)

const (
	anyLookup = "\nlookup: {path: /x, replies: [{when: 'reply.status == 404', outcome: absent}]}"
	accepts   = "replies: [{when: 'reply.status == 200', outcome: accepted}]"
)

var sample = target.Document{
	Number: "A/1", UUID: "u-1", IssueDate: "2026-03-05", Content: []byte(`<?xml version="1.0"?><a>ş</a>`),
	Payload: []byte(`{"name": "A&B <\"x\">/..?", "total": 1.10, "big": 12345678901234567890.01, "lines": [{"n": 1}, {"n": 2}], "break": "a\r\nb", "up": ".."}`),
}

// vendor notes each request as its address, its Authorization header and its body.
type vendor struct {
	*httptest.Server
	mu    sync.Mutex
	heard []string
}

func newVendor(t *testing.T, reply func(request string) (int, string)) *vendor {
	v := &vendor{}
	v.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := strings.Join([]string{r.RequestURI, r.Header.Get("Authorization"), string(body)}, "|")
		v.mu.Lock()
		v.heard = append(v.heard, request)
		v.mu.Unlock()
		status, text := reply(request)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(v.Close)
	return v
}

func always(body string) func(string) (int, string) {
	return func(string) (int, string) { return http.StatusOK, body }
}

func options(t *testing.T, settings string) (o mapped.Options) {
	Check(t, yaml.Unmarshal([]byte(settings), &o))
	return o
}

func (v *vendor) open(t *testing.T, settings string) *mapped.Target {
	t.Helper()
	client := wire.NewClient(2)
	t.Cleanup(client.Close)
	return Must(mapped.New(v.URL, nil, options(t, strings.ReplaceAll(settings, "URL", v.URL)), client))(t)
}

func TestValuesAreEscapedForTheirPlaceAndAmountsStayExact(t *testing.T) {
	t.Parallel()
	for request, want := range map[string]string{
		`path: "/a/{{ document.payload.name }}?n={{ document.number }}"`:                         `/a/A&B%20%3C%22x%22%3E%2F..%3F?n=A%2F1||`,
		`query: {q: "{{ document.payload.name }}"}`:                                              `/?q=A%26B+%3C%22x%22%3E%2F..%3F||`,
		`form: {q: "{{ document.payload.name }}"}`:                                               `/||q=A%26B+%3C%22x%22%3E%2F..%3F`,
		`json: '[document.payload.name, document.payload.total, document.payload.big]'`:          `/||["A&B <\"x\">/..?",1.10,12345678901234567890.01]`,
		`json: '[document.payload.total * 3, decimal("0.1") + decimal("0.2"), fixed(2.675, 2)]'`: `/||[3.30,0.3,2.68]`,
		`json: '[2 * document.payload.total, document.payload.lines[1].n * document.payload.total, 1 < document.payload.total, 1.1 == document.payload.total]'`: `/||[2.20,2.20,true,true]`,
		`xml: '<n v="{{ document.payload.name }}">{{ markup(document.xml) }}</n>'`:                                                                              `/||<n v="A&amp;B &lt;&#34;x&#34;&gt;/..?"><a>ş</a></n>`,
		`json: '[document.payload.lines[1].n * 19 / 100, document.payload.lines[1].n * 0.19, document.payload.lines[1].n in [2]]'`:                              `/||[0.38,0.38,true]`,
		`xml: '<l>{{ document.payload.lines.map(l, element("n", l.n)) }}</l>'`:                                                                                  `/||<l><n>1</n><n>2</n></l>`,
		`body: '{{ hex(md5("a")) }} {{ base64(sha1("")) }} {{ to_json({"a": {"b": 1}}) }}'`:                                                                     `/||0cc175b9c0f1b6a831c399e269772661 2jmj7l5rSw0yVb/vlWAYkK/YBwk= {"a":{"b":1}}`,
	} {
		v := newVendor(t, always(""))
		answer := v.open(t, "send: {"+request+", "+accepts+"}"+anyLookup).Send(t.Context(), sample)
		Equal(t, request+" "+answer.Explanation(), v.heard, []string{want})
	}
}

func TestARequestThatCannotBeBuiltIsNotSent(t *testing.T) {
	t.Parallel()
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for request, want := range map[string]string{
		`headers: {X-A: "{{ document.payload['break'] }}"}`:                                "line break",
		`path: "/a/{{ document.payload.up }}/b"`:                                           "another path",
		`json: document.payload.name * 2`:                                                  "decimal(x)",
		`json: document.payload.missing`:                                                   "no such key",
		`json: '` + strings.Repeat(ten+".map(x, ", 7) + "x" + strings.Repeat(")", 7) + `'`: "cost limit",
	} {
		v := newVendor(t, always(""))
		answer := v.open(t, "send: {"+request+", "+accepts+"}"+anyLookup).Send(t.Context(), sample)
		Equal(t, request, []any{answer.Outcome, len(v.heard)}, []any{target.Refused, 0})
		Contains(t, answer.Explanation(), "send.", want)
	}
}

func TestMistakesAreNamedByTheirPlace(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"send: {json: 'document.nmber', " + accepts + "}":                                   "send.json: undeclared reference to 'document.nmber'",
		"send: {path: '/{{ secrets.key }}', " + accepts + "}":                               "send.path: secrets has no key",
		"send: {path: '/{{ session }}', " + accepts + "}":                                   "only after a login",
		"send: {path: '/{{ document.uuid', " + accepts + "}":                                "send.path: {{ needs",
		`send: {json: '{"no": "{{ document.number }}"}', ` + accepts + "}":                  "send.json: it is one expression",
		"send: {method: GET, " + accepts + "}":                                              "send.method",
		"send: {json: '1', xml: a, " + accepts + "}":                                        "only one of",
		"send: {replies: [{when: 'reply.status', outcome: accepted}]}":                      "send.replies[0].when: it must be true or false",
		"send: {replies: [{when: 'true', outcome: absent}]}":                                "send.replies[0].outcome",
		"send: {replies: [{when: 'true', outcome: rejected, reason: 'secrets.key'}]}":       "send.replies[0].reason",
		`send: {replies: [{when: 'reply.xml.count("//a[") > 0', outcome: accepted}]}`:       "send.replies[0].when: the XPath",
		`send: {replies: [{when: 'reply.xml.count("doc(\"x\")") > 0', outcome: accepted}]}`: "no function doc",
		"send: {" + accepts + "}\nlookup_by_number: {" + accepts + "}":                      "uuid is required",
	} {
		_, err := mapped.New("http://vendor.example", nil, options(t, settings+anyLookup), wire.Client{})
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestWhatNoRuleExplainsIsNeverAbsent(t *testing.T) {
	t.Parallel()
	const lookup = `
lookup:
  replies:
    - {when: 'reply.json.state == "OK"', outcome: accepted, number: reply.json.no, details: {code: reply.json.code, qr: reply.json.missing}}
    - {when: 'true', outcome: absent}`
	for body, want := range map[string]target.Outcome{
		`{"state": "none"}`: target.Absent, `{}`: target.NoAnswer, `<html>`: target.NoAnswer, `{"state": "OK"}`: target.NoAnswer,
		`{"state": "none"} {}`: target.NoAnswer, `{"state": "OK", "no": 7, "code": 1.50}`: target.Stored,
	} {
		answer := newVendor(t, always(body)).open(t, "send: {"+accepts+"}"+lookup).Lookup(t.Context(), target.Query{UUID: "u-1"})
		Equal(t, body, answer.Outcome, want)
		if want == target.Stored {
			Equal(t, "number and details", []any{answer.Record.Number, answer.Record.Details}, []any{"7", map[string]string{"code": "1.50"}})
		}
	}
}

func TestBasicAuthentication(t *testing.T) {
	t.Parallel()
	v := newVendor(t, always(""))
	v.open(t, "secrets: {p: 'ş:1'}\nbasic: {username: u, password: '{{ secrets.p }}'}\nsend: {"+accepts+"}"+anyLookup).Send(t.Context(), sample)
	Equal(t, "requests", v.heard, []string{"/|Basic dTrFnzox|"})
}

func TestAnOAuth2TokenIsKeptUntilItIsRefused(t *testing.T) {
	t.Parallel()
	tokens, sends := 0, 0
	v := newVendor(t, func(request string) (int, string) {
		if strings.HasPrefix(request, "/token") {
			tokens++
			return 200, fmt.Sprintf(`{"access_token": "t%d", "expires_in": 3600}`, tokens)
		}
		if sends++; sends == 3 {
			return 401, ""
		}
		return 200, ""
	})
	opened := v.open(t, "oauth2: {token_url: URL/token, client_id: id, client_secret: s, scopes: [send]}\nsend: {"+accepts+"}"+anyLookup)
	for range 3 {
		Equal(t, "outcome", opened.Send(t.Context(), sample).Outcome, target.Stored)
	}
	const login = "/token|Basic aWQ6cw==|grant_type=client_credentials&scope=send"
	Equal(t, "requests", v.heard, []string{login, "/|Bearer t1|", "/|Bearer t1|", "/|Bearer t1|", login, "/|Bearer t2|"})
}

func TestAPreviewHidesSecretsInEveryEncoding(t *testing.T) {
	t.Parallel()
	settings := options(t, "secrets: {key: s3cret}\nsend: {body: '{{ secrets.key }} {{ base64(secrets.key) }}', "+accepts+"}"+anyLookup)
	shown := Must(mapped.Show(t.Context(), "http://vendor.example", map[string]string{"X-Key": "s3cret"}, settings, "send", sample, &wire.Reply{Status: 200}))(t)
	Equal(t, "the preview", []string{string(shown.Request.Body), shown.Request.Header.Get("X-Key"), shown.Rule, shown.Outcome},
		[]string{"[secret] W3NlY3JldF0=", "[secret]", "send.replies[0]", "accepted"})
}

func TestASessionMayGoInTheTargetsHeaders(t *testing.T) {
	t.Parallel()
	v, client := newVendor(t, always(`{"id": "s1"}`)), wire.NewClient(1)
	defer client.Close()
	settings := options(t, "login: {path: /in, token: reply.json.id}\nsend: {"+accepts+"}"+anyLookup)
	Must(mapped.New(v.URL, map[string]string{"Authorization": "Session {{ session }}"}, settings, client))(t).Send(t.Context(), sample)
	Equal(t, "requests", v.heard, []string{"/in||", "/|Session s1|"})
	shown := Must(mapped.Show(t.Context(), v.URL, nil, settings, "login", sample, &wire.Reply{Status: 200, Body: []byte(`{"ID": "s1"}`)}))(t)
	Equal(t, "a login's reply without that member", shown.Outcome, "no token")
}

func TestAPreviewNamesADetailThatCannotBeRead(t *testing.T) {
	t.Parallel()
	settings := options(t, "send: {replies: [{when: 'true', outcome: accepted, details: {cae: reply.json.CAE}}]}"+anyLookup)
	shown := Must(mapped.Show(t.Context(), "http://vendor.example", nil, settings, "send", sample, &wire.Reply{Status: 200, Body: []byte(`{"cae": "1"}`)}))(t)
	Equal(t, "unread", shown.Unread, map[string]string{"send.replies[0].details.cae": "no such key: CAE"})
}

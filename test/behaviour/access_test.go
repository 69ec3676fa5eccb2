package behaviour_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) token(name, scopes string, series ...string) *client.Token {
	w.t.Helper()
	return Must(w.CreateToken(w.ctx, client.TokenRequest{Rights: client.Rights{Name: name, Scopes: strings.Fields(scopes), Series: series}}))(w.t)
}

func (n *node) as(token *client.Token) *client.Client {
	c := client.New(n.url, token.Secret)
	c.HTTPClient = n.HTTPClient
	return c
}

// routes lists the OpenAPI file's operations by id, as a method and a path.
func (w *world) routes() map[string][2]string {
	w.t.Helper()
	_, body := w.raw("GET", "/openapi.json", "")
	var file struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	Check(w.t, json.Unmarshal([]byte(body), &file))
	routes := map[string][2]string{}
	for path, methods := range file.Paths {
		for method, operation := range methods {
			routes[operation.OperationID] = [2]string{strings.ToUpper(method), path}
		}
	}
	return routes
}

// allowed is written from the contract. A route that is in no list is for admins alone.
var allowed = map[string]string{
	"submit": "submit submit-batch cancel render check-recipient",
	"read": `get-document get-documents list-documents get-history list-series get-series list-entries audit get-number export export-documents find
		list-dead-letters overview search-series attention series-history list-sinks get-sink metrics list-resources get-resource get-map list-counters list-released`,
	"payloads": "get-buyers get-lines get-payload get-xml get-html get-signed-xml get-pdf check-recipient search render export-documents export-bundle get-dead-letter-message",
	"operate": `cancel amend void retry release confirm revoke acknowledge erase retry-all void-number pause resume reconcile check-target
		replay-dead-letter drop-dead-letter put-resource acknowledge-problems`,
	"claim": "claim list-resources get-resource",
}

const (
	forAnyone = "health ready whoami get-schema"
	// These answer a limited token with its own series' part.
	filtered = "list-series list-dead-letters get-dead-letter-message replay-dead-letter drop-dead-letter overview search-series find attention metrics"
	// These answer a token with a pattern too.
	forTenants = "list-targets get-target put-target delete-target list-sinks get-sink put-sink drop-sink list-tokens create-token revoke-token preview-target conform-target"
)

func TestEveryRouteKeepsToTheTokensScopesAndSeries(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{Target: "local"})
	forbidden := func(token *client.Token, route [2]string, series string) bool {
		path := strings.NewReplacer("{series}", series, "{id}", "999", "{name}", "mine", "{", "", "}", "").Replace(route[1])
		response, body := w.raw(route[0], path, "", "Authorization", "Bearer "+token.Secret)
		return response.StatusCode == 403 && strings.Contains(body, `"code":"forbidden"`)
	}
	among := func(lists, id string) bool { return slices.Contains(strings.Fields(lists+" "+forAnyone), id) }
	for scope, ids := range allowed {
		token := w.token("t", scope)
		for id, route := range w.routes() {
			Equal(t, scope+" is refused "+id, forbidden(token, route, inv), !among(ids, id))
		}
	}
	for limit, ids := range map[string]string{"mine": filtered, "mi*": filtered + " " + forTenants} {
		limited := w.token("t", "admin", limit)
		for id, route := range w.routes() {
			for _, other := range []string{inv, "nonexistent"} {
				Equal(t, "an admin of "+limit+" is refused "+id, forbidden(limited, route, other), !among(ids, id))
			}
			if strings.Contains(route[1], "{series}") && forbidden(limited, route, "mine") {
				t.Errorf("%s is refused in the token's own series", id)
			}
		}
	}
}

func TestLimitedTokenLearnsNothingOfOtherSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.withWebhooks("")
		in := w.withQueue()
		w.start(client.Settings{Prefixes: []string{"A"}, Format: "{prefix}{n}"})
		w.put("mine", client.Settings{Target: "local"})
		w.issue(order("theirs"))
		in.publish(`{"series":"invoices","key":"theirs"}`, `{"series":"mine","key":"ours"}`, "invoices")
		token := w.token("branch", "admin", "mine")
		for _, path := range []string{"/v1/series", "/v1/overview", "/v1/dead-letters", "/metrics"} {
			response, body := w.raw("GET", path, "", "Authorization", "Bearer "+token.Secret)
			if Contains(t, body, "mine"); response.StatusCode != 200 || slices.ContainsFunc([]string{inv, "remote", "hook0", "markers", "go_"}, func(word string) bool { return strings.Contains(body, word) }) {
				t.Fatalf("%s answers %d:\n%s", path, response.StatusCode, body)
			}
		}
		for _, letter := range w.deadLetters() {
			_, err := w.as(token).DeadLetterMessage(w.ctx, letter.ID)
			Equal(t, fmt.Sprint("letter ", letter.ID, " is shown"), err == nil, letter.Series != nil && *letter.Series == "mine")
		}
		refused(t, errOf(w.as(token).PutSeries(w.ctx, "mine", client.Settings{Target: "remote", Format: "B{n}"})), client.CodeForbidden, "its target")
		w.put("mine", client.Settings{Format: "B{n}"})
		_, err := w.as(token).PutSeries(w.ctx, "mine", client.Settings{Target: "remote", Format: "A{n}"})
		refused(t, err, client.CodeInvalid, "another series")
		Equal(t, "the other series is named", strings.Contains(err.Error(), inv), false)
	})
}

func TestTokensNameTheActorAndEndOnEveryNode(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		other := w.addNode()
		w.issue(order("a"))
		token := w.token("Mehmet's console", "operate")
		Must(other.as(token).Revoke(w.ctx, inv, "a", "returned"))(t)
		Equal(t, "actor", w.entries()[1].Actor, "Mehmet's console")
		if stored := w.dump() + w.log.String() + fmt.Sprint(Must(w.Tokens(w.ctx, client.Page{}))(t).Tokens); strings.Contains(stored, token.Secret) {
			t.Fatal("the secret is stored, logged or listed")
		}
		Must(w.RevokeToken(w.ctx, token.ID))(t)
		refused(t, errOf(w.as(token).WhoAmI(w.ctx)), client.CodeUnauthorized, "revoked")
		Eventually(t, "the other node knows", func() bool { return errOf(other.as(token).WhoAmI(w.ctx)) != nil })

		wanted := client.TokenRequest{Rights: client.Rights{Name: "visitor", Scopes: []string{"read"}}, ExpiresAt: new(w.now().Add(time.Hour))}
		visitor := Must(w.CreateToken(w.ctx, wanted))(t)
		Must(w.as(visitor).WhoAmI(w.ctx))(t)
		w.advance(time.Hour)
		Eventually(t, "it has expired", func() bool { return strings.Contains(fmt.Sprint(errOf(w.as(visitor).WhoAmI(w.ctx))), "expired") })
		refused(t, errOf(w.CreateToken(w.ctx, wanted)), client.CodeInvalid, "expires_at")
		wanted.Scopes = []string{"write"}
		refused(t, errOf(w.CreateToken(w.ctx, wanted)), client.CodeInvalid, "scopes[0]")
	})
}

func TestStalledBodiesAreDroppedAndCrowdOutOnlyTheirOwnKind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{Target: "local"})
	// stall sends the start of a body and no more, and returns the answer when it comes.
	stall := func(size int) <-chan string {
		conn := Must(new(net.Dialer).DialContext(w.ctx, "tcp", strings.TrimPrefix(w.url, "http://")))(t)
		t.Cleanup(func() { _ = conn.Close() })
		Must(fmt.Fprintf(conn, "POST /v1/series/invoices/batches HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", Token, size, strings.Repeat(" ", 20_000)))(t)
		answer := make(chan string, 1)
		go func() {
			text, _ := io.ReadAll(conn)
			answer <- string(text)
		}()
		return answer
	}
	first, second := stall(client.MaxBatchBytes), stall(client.MaxBatchBytes)
	Contains(t, <-stall(client.MaxBatchBytes+1), "413")
	Equal(t, "an ordinary request", w.issue(client.Submission{Key: "a", Payload: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 100_000))}), "1")
	Contains(t, <-first+<-second, "408 Request Timeout", `"code":"too_slow"`, "503 Service Unavailable", "Retry-After: 1", `"code":"overloaded"`)
}

package behaviour_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// startPlatform lets what is made through the API reach the tests' servers.
func (w *world) startPlatform() {
	w.t.Helper()
	w.settings += "\noutbound_allow: [127.0.0.0/8]\n"
	w.start(client.Settings{})
}

func targetSettings(url, secret string) client.TargetSettings {
	return client.TargetSettings{
		URL: url, Headers: map[string]string{"Authorization": "Bearer " + secret}, Timeout: "3m", Settle: "1h",
		Poll: "100ms", Retry: client.RetryPolicy{Min: "100ms", Max: "100ms", Attempts: 1000},
	}
}

// newTarget starts another outside system, and makes it a target through the API.
func (w *world) newTarget(name string) *Target {
	w.t.Helper()
	outside := NewTarget()
	w.t.Cleanup(outside.Close)
	Must(w.PutTarget(w.ctx, name, targetSettings(outside.URL, name+"-secret"), false))(w.t)
	return outside
}

func (w *world) issueIn(series, key string) string {
	w.t.Helper()
	d, _, err := w.Submit(w.ctx, series, order(key), time.Minute)
	Check(w.t, err)
	Equal(w.t, "status", d.Status, client.Issued)
	return d.Number
}

func lastAuthorization(outside *Target) string {
	sends := outside.Calls(Send)
	return sends[len(sends)-1].Header.Get("Authorization")
}

func TestEveryNodeFollowsATargetAndASinkThatAreMadeThroughTheAPI(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		other, outside, hook := w.addNode(), w.newTarget("acme"), NewWebhook()
		defer hook.Close()
		Must(other.PutSeries(w.ctx, "acme-sales", client.Settings{Target: "acme"}))(t)
		Must(w.PutSink(w.ctx, "acme-shop", client.SinkSettings{Webhook: hook.URL + "/in?key=query-secret", Secret: WebhookSecret, Series: []string{"acme-*"}}))(t)
		w.stop()
		w.node = other

		w.issue(order("of-another"))
		Equal(t, "number", w.issueIn("acme-sales", "a"), "1")
		Equal(t, "secret", lastAuthorization(outside), "Bearer acme-secret")
		w.awaitDelivered("acme-shop")
		Equal(t, "events", stories(hook.Heard()), map[string]string{"a": "issued"})

		shown := w.dump() + w.log.String()
		for _, path := range []string{"/v1/targets", "/v1/targets/acme", "/v1/targets/remote", "/v1/sinks", "/v1/sinks/acme-shop", "/v1/overview"} {
			response, body := w.raw("GET", path, "")
			Equal(t, path, response.StatusCode, http.StatusOK)
			shown += body
		}
		for _, secret := range []string{"acme-secret", "target-secret", "query-secret", strings.TrimPrefix(WebhookSecret, "whsec_")} {
			Equal(t, secret+" is stored, logged or shown", strings.Contains(shown, secret), false)
		}

		Must(w.RotateKey(w.ctx))(t)
		w.advance(time.Minute)
		w.reseal()
		Must(w.RetireKey(w.ctx, 1))(t)
		w.restart()
		Equal(t, "after a rotation", w.issueIn("acme-sales", "b"), "2")
		w.awaitDelivered("acme-shop")
		Equal(t, "events", len(stories(hook.Heard())), 2)

		refused(t, w.DeleteTarget(w.ctx, "acme"), client.CodeInUse, "acme-sales")
		refused(t, w.DeleteTarget(w.ctx, "remote"), client.CodeInFile)
		refused(t, errOf(w.PutTarget(w.ctx, "remote", targetSettings(outside.URL, "x"), true)), client.CodeInFile)
		Must(w.DropSink(w.ctx, "acme-shop"))(t)
		w.issueIn("acme-sales", "c")
		Equal(t, "events that wait", w.count("events"), 0)
	})
}

func TestNewPasswordDisturbsNoCallAndEndsAnOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		outside, g := w.newTarget("acme"), w.newGate()
		w.put(inv, client.Settings{Target: "acme"})
		w.issue(order("first"))
		outside.Script(g.pass)
		w.submit(order("under-way"))
		g.awaitWaiting(1)
		Must(w.PutTarget(w.ctx, "acme", targetSettings(outside.URL, "mistyped"), false))(t)
		g.open()
		Equal(t, "attempts", w.await("under-way", client.Issued).Attempts, 1)

		outside.Script(func(call Call) *Reply {
			switch given := call.Header.Get("Authorization"); {
			case call.Field("key") == "echoed":
				return &Reply{Status: http.StatusUnprocessableEntity, Body: map[string]string{"reason": "not for " + given}}
			case call.Kind == Send && given != "Bearer right":
				return status(http.StatusUnauthorized)
			}
			return nil
		})
		w.submit(order("echoed"))
		Contains(t, w.awaitHeld("echoed", "rejected").Error.Message, "not for Bearer [secret]")
		w.submit(order("waits"))
		Eventually(t, "it has been refused twice", func() bool { return w.get("waits").Attempts > 1 })
		Must(w.PutTarget(w.ctx, "acme", targetSettings(outside.URL, "right"), false))(t)
		Equal(t, "number", w.await("waits", client.Issued).Number, "4")
	})
}

func TestNoNodeGivesANumberWithATargetsOldAddress(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		other, right := w.addNode(), NewTarget()
		defer right.Close()
		mistaken := w.newTarget("acme")
		Must(other.PutSeries(w.ctx, inv, client.Settings{Target: "acme"}))(t)
		Must(w.PutTarget(w.ctx, "acme", targetSettings(right.URL, "s"), false))(t)
		w.stop()
		w.node = other
		w.issue(order("a"))
		Equal(t, "sends", []int{len(mistaken.Calls(Send)), len(right.Calls(Send))}, []int{0, 1})
	})
}

func TestSinkNeverGetsTheEventsOfSeriesThatItHasLost(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		hook := NewWebhook()
		defer hook.Close()
		hook.Script(func(Heard) int { return http.StatusServiceUnavailable })
		settings := client.SinkSettings{Webhook: hook.URL, Secret: WebhookSecret}
		Must(w.PutSink(w.ctx, "acme-shop", settings))(t)
		w.issue(order("of-another"))
		settings.Series = []string{"acme-*"}
		refused(t, errOf(w.PutSink(w.ctx, "acme-shop", settings)), client.CodeInUse, "undelivered")

		// A deletion that has not got as far as the events.
		w.tamper(`DELETE FROM sinks; UPDATE definitions SET settings = NULL`)
		Equal(t, "pending", Must(w.PutSink(w.ctx, "acme-shop", settings))(t).Pending, 0)
	})
}

func TestStoredSecretNeverGoesToAnotherHost(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		outside, elsewhere := w.newTarget("acme"), NewTarget()
		defer elsewhere.Close()
		w.put(inv, client.Settings{Target: "acme"})
		shown := Must(w.Target(w.ctx, "acme"))(t).TargetSettings
		shown.Concurrency = 3
		Equal(t, "secrets", Must(w.PutTarget(w.ctx, "acme", shown, false))(t).Secrets, []string{"headers"})
		w.issue(order("a"))
		Equal(t, "a secret that is left out", lastAuthorization(outside), "Bearer acme-secret")

		shown.URL = elsewhere.URL
		refused(t, errOf(w.PutTarget(w.ctx, "acme", shown, true)), client.CodeInvalid, "headers")
		refused(t, errOf(w.PutTarget(w.ctx, "acme", targetSettings(elsewhere.URL, "new"), false)), client.CodeInUse, "move", "same_system")
		Must(w.PutTarget(w.ctx, "acme", targetSettings(elsewhere.URL, "new"), true))(t)
		w.issue(order("b"))
		Equal(t, "at the new host", lastAuthorization(elsewhere), "Bearer new")

		Must(w.PutSink(w.ctx, "shop", client.SinkSettings{Webhook: outside.URL, Secret: WebhookSecret}))(t)
		Must(w.PutSink(w.ctx, "shop", client.SinkSettings{Webhook: outside.URL + "/other"}))(t)
		refused(t, errOf(w.PutSink(w.ctx, "shop", client.SinkSettings{Webhook: elsewhere.URL})), client.CodeInvalid, "secret")
	})
}

func TestWhatIsMadeThroughTheAPIReachesLoopbackOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{})
	outside, hook := NewTarget(), NewWebhook()
	defer outside.Close()
	defer hook.Close()
	for name, url := range map[string]string{"by-address": outside.URL, "by-name": strings.Replace(outside.URL, "127.0.0.1", "localhost", 1)} {
		Must(w.PutTarget(w.ctx, name, targetSettings(url, "secret"), false))(t)
		w.put(name, client.Settings{Target: name})
		w.submitTo(name, order("a"))
		Eventually(t, "the cause is named", func() bool { return strings.Contains(Must(w.Get(w.ctx, name, "a", 0))(t).BlockedBy, "outbound_allow") })
	}
	Must(w.PutSink(w.ctx, "shop", client.SinkSettings{Webhook: hook.URL, Secret: WebhookSecret}))(t)
	w.issue(order("at-the-files-target"))
	Eventually(t, "the sink fails", func() bool { return w.sink("shop").Error != nil })
	Contains(t, *w.sink("shop").Error, "outbound_allow")
	Equal(t, "calls", len(outside.Calls())+len(hook.Heard()), 0)

	_, body := w.raw("PUT", "/v1/targets/env", `{"url": "`+outside.URL+`/${HOME}"}`)
	Contains(t, body, "${HOME}")
}

func TestTenantsAdminStaysWithinItsPattern(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		outside := w.newTarget("bolt-erp")
		w.put("bolt-sales", client.Settings{Target: "bolt-erp"})
		hook := client.SinkSettings{Webhook: outside.URL, Secret: WebhookSecret}
		Must(w.PutSink(w.ctx, "bolt-shop", hook))(t)
		theirs, given := w.token("bolt", "admin", "bolt-*"), w.token("acme", "admin", "acme-*")
		acme := w.as(given)

		Must(acme.PutTarget(w.ctx, "acme-erp", targetSettings(outside.URL, "s"), false))(t)
		Must(acme.PutSeries(w.ctx, "acme-sales", client.Settings{Target: "acme-erp"}))(t)
		Equal(t, "the sink's series", Must(acme.PutSink(w.ctx, "acme-shop", hook))(t).Settings.Series, []string{"acme-*"})
		grant := func(series ...string) (*client.Token, error) {
			return acme.CreateToken(w.ctx, client.TokenRequest{Rights: client.Rights{Name: "acme shop", Scopes: []string{"submit"}, Series: series}})
		}
		Equal(t, "the token's series", Must(grant())(t).Series, []string{"acme-*"})
		Must(acme.RevokeToken(w.ctx, Must(grant("acme-sales", "acme-eu-*"))(t).ID))(t)

		greedy := targetSettings(outside.URL, "s")
		greedy.Concurrency = 1000
		hook.Series = []string{"bolt-*"}
		for what, err := range map[string]error{
			"a wider token":        errOf(grant("acme*")),
			"another's series":     errOf(grant("acme-sales", "bolt-sales")),
			"another's events":     errOf(acme.PutSink(w.ctx, "acme-spy", hook)),
			"another's sink":       errOf(acme.PutSink(w.ctx, "bolt-shop", hook)),
			"dropping that":        errOf(acme.DropSink(w.ctx, "bolt-shop")),
			"another's target":     errOf(acme.PutTarget(w.ctx, "bolt-erp", targetSettings(outside.URL, "s"), false)),
			"deleting that":        acme.DeleteTarget(w.ctx, "bolt-erp"),
			"using that":           errOf(acme.PutSeries(w.ctx, "acme-other", client.Settings{Target: "bolt-erp", Format: "X{n}"})),
			"using the file's":     errOf(acme.PutSeries(w.ctx, "acme-other", client.Settings{Target: "remote", Format: "X{n}"})),
			"moving there":         errOf(acme.Move(w.ctx, "acme-sales", client.Move{Target: "bolt-erp", Reason: "no"})),
			"too much of the node": errOf(acme.PutTarget(w.ctx, "acme-erp", greedy, false)),
			"the keys":             errOf(acme.RotateKey(w.ctx)),
		} {
			t.Run(what, func(t *testing.T) { refused(t, err, client.CodeForbidden) })
		}
		for _, err := range []error{errOf(acme.Target(w.ctx, "bolt-erp")), errOf(acme.Sink(w.ctx, "bolt-shop")), errOf(acme.RevokeToken(w.ctx, theirs.ID))} {
			refused(t, err, client.CodeNotFound)
		}
		for _, path := range []string{"/v1/series", "/v1/targets", "/v1/sinks", "/v1/tokens", "/v1/overview", "/metrics"} {
			_, body := w.raw("GET", path, "", "Authorization", "Bearer "+given.Secret)
			if Contains(t, body, "acme"); strings.Contains(body, "bolt") || strings.Contains(body, `"remote"`) {
				t.Fatalf("%s answers:\n%s", path, body)
			}
		}
	})
}

func TestTokensThatATenantMakesShareItsRate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(client.Settings{})
	rights := client.Rights{Name: "acme", Scopes: []string{"admin"}, Series: []string{"acme-*"}, Rate: 3}
	acme := w.as(Must(w.CreateToken(w.ctx, client.TokenRequest{Rights: rights}))(t))
	child := Must(acme.CreateToken(w.ctx, client.TokenRequest{Rights: rights}))(t)
	rights.Rate++
	refused(t, errOf(acme.CreateToken(w.ctx, client.TokenRequest{Rights: rights})), client.CodeForbidden, "at most 3")

	Eventually(t, "the child is refused for what its parent has used", func() bool {
		for errOf(acme.WhoAmI(w.ctx)) == nil {
			continue
		}
		response, body := w.raw("GET", "/v1/whoami", "", "Authorization", "Bearer "+child.Secret)
		return response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "" && strings.Contains(body, client.CodeRateLimited)
	})
	Must(w.WhoAmI(w.ctx))(t)
	Eventually(t, "it is served again", func() bool { return errOf(acme.WhoAmI(w.ctx)) == nil })
}

func TestFullQueueRefusesOnlyNewKeys(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{MaxQueued: 3})
		w.pause()
		var statuses []int
		for _, result := range Must(w.SubmitBatch(w.ctx, inv, orders("k", 1, 4)))(t) {
			statuses = append(statuses, result.Status)
		}
		Equal(t, "statuses", statuses, []int{202, 202, 202, 429})
		w.submit(order("k1"))
		err := w.refusal(order("k4"))
		refused(t, err, client.CodeQueueFull, "max_queued")
		problem, _ := errors.AsType[*client.Problem](err)
		Equal(t, "it is worth repeating", problem.Temporary(), true)
		w.resume()
		w.awaitCount(client.Issued, 3)
		Equal(t, "number", w.issue(order("k4")), "4")
	})
}

func TestListsArePagedAndFilteredByTheStartOfTheName(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		for _, name := range []string{"a_1", "a_2", "a_3", "aX1", "A_4", "b"} {
			Must(w.PutTarget(w.ctx, name, client.TargetSettings{URL: w.target.URL}, false))(t)
			w.put(name, client.Settings{Target: name})
			Must(w.PutSink(w.ctx, name, client.SinkSettings{Webhook: w.target.URL, Secret: WebhookSecret}))(t)
		}
		for _, list := range []string{"series", "targets", "sinks"} {
			_, first := w.raw("GET", "/v1/"+list+"?prefix=a_&limit=2", "")
			Contains(t, first, `"name":"a_1"`, `"name":"a_2"`, `"next":"a_2"`)
			_, second := w.raw("GET", "/v1/"+list+"?prefix=a_&limit=2&after=a_2", "")
			Contains(t, second, `"name":"a_3"`, `"next":null`)
			Equal(t, list, strings.Count(first+second, `"name":`), 3)
		}
	})
}

func TestDamagedTargetSettingsStopOnlyTheirOwnSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		outside := w.newTarget("acme")
		w.newTarget("bolt")
		w.put("acme", client.Settings{Target: "acme"})
		w.put("bolt", client.Settings{Target: "bolt"})
		w.tamper(`UPDATE definitions SET settings = (SELECT settings FROM definitions WHERE name = 'bolt') WHERE name = 'acme'`)
		w.restart()
		w.submitTo("acme", order("a"))
		w.issueIn("bolt", "a")
		Equal(t, "the damage is shown", Must(w.Target(w.ctx, "acme"))(t).Error != "", true)
		Must(w.PutTarget(w.ctx, "acme", targetSettings(outside.URL, "s"), false))(t)
		Equal(t, "number", w.issueIn("acme", "a"), "1")
	})
}

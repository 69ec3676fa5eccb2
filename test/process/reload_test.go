package process_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// reload sends SIGHUP, and returns what the node logs until it has answered.
func reload(t *testing.T, node *Node) (log string) {
	t.Helper()
	before := len(node.Log())
	Check(t, syscall.Kill(node.PID(), syscall.SIGHUP))
	Eventually(t, "the node has answered SIGHUP", func() bool {
		log = node.Log()[before:]
		return strings.Contains(log, "configuration reloaded") || strings.Contains(log, "was not reloaded")
	})
	return log
}

func issueOne(t *testing.T, node *Node, series, key string) string {
	t.Helper()
	d, _, err := node.Submit(t.Context(), series, submission(key), client.MaxWait)
	Check(t, err)
	Equal(t, "status", d.Status, client.Issued)
	return d.Number
}

func TestSIGHUPReloadsTheFileOrKeepsAllOfTheOld(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		s, target, hook := newShell(t), NewTarget(), NewWebhook()
		defer target.Close()
		defer hook.Close()
		file := func(token, rest string) string {
			return s.write("gapless.yaml", fmt.Sprintf("database: %q\ntargets:\n  erp: {url: %q, headers: {Authorization: %s}}\n%s", databaseURL, target.URL, token, rest))
		}
		lastToken := func() string {
			sends := target.Calls(Send)
			return sends[len(sends)-1].Header.Get("Authorization")
		}
		node := startNode(t, file("first-token", "series: {a: {target: erp}}"))
		issueOne(t, node, "a", "1")

		s.write("rules.xsd", `<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="a" type="string"/></schema>`)
		sink := fmt.Sprintf("events: [{name: shop, webhook: %q, secret: %s}]\n", hook.URL, WebhookSecret)
		file("second-token", fmt.Sprintf("  new: {url: %q}\n", target.URL)+sink+`max_payload_bytes: 1
rules: {own: [rules.xsd]}
series: {a: {target: erp, backdate_days: 3}, b: {target: new, format: "B{n}"}, x: {encoding: xml, xml: {number: /a/n, issue_date: /a/d}, rules: own}}`)
		Contains(t, reload(t, node), "targets.erp changed: headers", "series.b added", "events.shop added", "rules.own added", `until a restart","keys":["max_payload_bytes"]`)
		Equal(t, "in the new series", issueOne(t, node, "b", "1"), "B1")
		Equal(t, "number and token", []string{issueOne(t, node, "a", "2"), lastToken()}, []string{"2", "second-token"})
		Eventually(t, "the new sink has both events", func() bool { return len(hook.Heard(client.EventIssued)) == 2 })

		for rest, cause := range map[string]string{
			"series: {a: {target: erp}, c: {}}\nlisen: x":                                 "unknown key lisen",
			`series: {a: {target: erp, format: "X{n}"}, 0c: {}}`:                          "format cannot change",
			"rabbitmq: {url: 'amqp://127.0.0.1:1'}\nevents: [{name: bus, exchange: bus}]": "until the node is restarted",
			"series: [": "line",
		} {
			file("third-token", rest)
			Contains(t, reload(t, node), "the old settings stay in use", cause)
		}
		s.write("gapless.yaml", "data_dir: elsewhere")
		Contains(t, reload(t, node), "another database")
		Equal(t, "number and token", []string{issueOne(t, node, "a", "3"), lastToken()}, []string{"3", "second-token"})
		Equal(t, "series", len(Must(node.ListSeries(t.Context(), client.Page{}))(t).Series), 3)

		// What has left the file can be made through the API, once the node's heartbeat says so.
		file("third-token", "series: {a: {target: erp}}")
		s.says(0, "config check", "series b is not sent by this node", "series x takes no document on this node")
		Contains(t, reload(t, node), "targets.new removed", "events.shop removed")
		Eventually(t, "the target and the sink are no longer the file's", func() bool {
			_, err := node.PutTarget(t.Context(), "new", client.TargetSettings{URL: target.URL}, true)
			if err == nil {
				_, err = node.DropSink(t.Context(), "shop")
			}
			return err == nil
		})
		out, _ := s.run(0, "config", "check")
		Equal(t, "series b has its target back", strings.Contains(out, "series b"), false)
		file("third-token", "  new: {url: 'http://127.0.0.1:1'}")
		s.says(0, "config check", "target new of the file is used in place of")
		Equal(t, "a token is logged", strings.Contains(node.Log(), "-token\""), false)
		Check(t, node.Stop(syscall.SIGTERM))
	})
}

func TestAReloadThatFailsHalfWayLeavesWhatWasInForce(t *testing.T) {
	t.Parallel()
	s, target, hook := newShell(t), NewTarget(), NewWebhook()
	defer target.Close()
	defer hook.Close()
	databaseURL := Must(servers.Postgres(t).NewDatabase())(t)
	file := func(token, sinks, series string) string {
		sinks = strings.ReplaceAll(sinks, "HOOK", fmt.Sprintf("webhook: %q, secret: %s", hook.URL, WebhookSecret))
		return s.write("gapless.yaml", fmt.Sprintf("database: %q\ntargets: {erp: {url: %q, headers: {Authorization: %s}}}\nevents: [%s]\nseries: {%s}",
			databaseURL, target.URL, token, sinks, series))
	}
	node := startNode(t, file("old-token", "{name: shop, HOOK}", "a: {target: erp}, b: {}"))
	Must(node.PutSeries(t.Context(), "b", client.Settings{BackdateDays: 5}))(t)
	stored := func() (facts []string) {
		for _, one := range Must(node.ListSeries(t.Context(), client.Page{}))(t).Series {
			facts = append(facts, fmt.Sprint(one.Name, " ", one.BackdateDays))
		}
		for _, sink := range Must(node.Sinks(t.Context()))(t).Sinks {
			facts = append(facts, fmt.Sprint(sink.Name, " ", sink.Settings.Series))
		}
		return facts
	}

	// The database takes all but the last series.
	Check(t, Exec(databaseURL, `ALTER TABLE series ADD CONSTRAINT refuses CHECK (name <> 'z')`))
	file("new-token", "{name: shop, HOOK, series: [c]}, {name: more, HOOK}", "a: {target: erp, backdate_days: 1}, b: {backdate_days: 1}, c: {}, z: {}")
	log := reload(t, node)
	Contains(t, log, "a setting of the series has changed", "the old settings stay in use")
	Equal(t, "what is stored", stored(), []string{"a 0", "b 5", "shop []"})
	Equal(t, "something may be left", strings.Contains(log, "reload again"), false)
	issueOne(t, node, "a", "1")
	Equal(t, "token", target.Calls(Send)[0].Header.Get("Authorization"), "old-token")
	Eventually(t, "the sink has the event", func() bool { return len(hook.Heard(client.EventIssued)) > 0 })

	Check(t, Exec(databaseURL, `ALTER TABLE series DROP CONSTRAINT refuses`))
	Contains(t, reload(t, node), "configuration reloaded", "targets.erp changed")
	Equal(t, "what is stored", stored(), []string{"a 1", "b 1", "c 0", "z 0", "more []", "shop [c]"})
}

func TestAnotherNodeTakesOverASinkThatHasLeftOneFile(t *testing.T) {
	t.Parallel()
	s, hook := newShell(t), NewWebhook()
	defer hook.Close()
	const without = "series: {a: {}}\n"
	with := without + fmt.Sprintf("events: [{name: shop, webhook: %q, secret: %s}]", hook.URL, WebhookSecret)
	holder := startNode(t, s.write("holder.yaml", with))
	issueOne(t, holder, "a", "1")
	Eventually(t, "the first node delivers", func() bool { return len(hook.Heard(client.EventIssued)) > 0 })
	other := startNode(t, s.write("other.yaml", with))
	s.write("holder.yaml", without)
	Contains(t, reload(t, holder), "events.shop removed")
	issueOne(t, other, "a", "2")
	Eventually(t, "the other node delivers", func() bool {
		return slices.ContainsFunc(hook.Heard(client.EventIssued), func(heard Heard) bool { return heard.Document.Key == "2" })
	})
}

func TestReloadsUnderLoadLoseNothing(t *testing.T) {
	t.Parallel()
	s, target := newShell(t), faultyTarget(t)
	node := startNode(t, s.write("gapless.yaml", nodeConfig("", target.URL, "1s")))
	producers := &crowd{t: t, nodes: []*Node{node}, owed: map[string]bool{}}
	var orders sync.WaitGroup
	for round := range 10 {
		for i := range 20 {
			orders.Go(func() { producers.order(fmt.Sprint(round, "-", i), false) })
		}
		s.write("gapless.yaml", strings.Replace(nodeConfig("", target.URL, "1s"), "concurrency: 16", fmt.Sprint("concurrency: ", 4+round/2), 1))
		Contains(t, reload(t, node), "configuration reloaded")
	}
	orders.Wait()
	Eventually(t, "all are issued", func() bool { return Must(node.Series(t.Context(), "invoices"))(t).Counts[client.Issued] == 200 })
	Check(t, checkLedger(target.Ledger(), producers.owed))
}

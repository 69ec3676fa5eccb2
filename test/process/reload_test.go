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
		Eventually(t, "the check knows of the running node's new target", func() bool {
			out, _ := s.run(0, "config", "check")
			return strings.Contains(out, "series b is no longer sent by this node")
		})
		Contains(t, reload(t, node), "targets.new removed", "events.shop removed")
		Eventually(t, "the target and the sink are no longer the file's", func() bool {
			_, err := node.PutTarget(t.Context(), "new", client.TargetSettings{URL: target.URL}, true)
			if err == nil {
				_, err = node.DropSink(t.Context(), "shop")
			}
			return err == nil
		})
		Equal(t, "a token is logged", strings.Contains(node.Log(), "-token\""), false)
		Check(t, node.Stop(syscall.SIGTERM))
	})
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

package process_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const (
	markedTaxID  = "4540536920"
	markedSchema = `{"properties": {"customer": {"properties": {
		"tax_id": {"type": "string", "maxLength": 11, "x-gdpr-sensitive": true}, "name": {"x-gdpr-sensitive": true}}}}}`
)

var fieldKey = base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))

// phpProject is a copy of some folders, in which Composer has installed the package from its path.
type phpProject struct {
	t      *testing.T
	folder string
	env    []string
}

func newPHPProject(shop *producer, sources ...string) *phpProject {
	t, source := shop.t, Must(url.Parse(shop.source))(shop.t)
	t.Helper()
	RequireProgram(t, "composer")
	root := t.TempDir()
	p := &phpProject{t: t, folder: filepath.Join(root, "examples/shop"), env: append(os.Environ(),
		"COMPOSER_HOME="+root, "COMPOSER_DISABLE_NETWORK=1", "COMPOSER_ALLOW_SUPERUSER=1", "GAPLESS_WEBHOOK_SECRET="+WebhookSecret,
		"SHOP_USER="+source.User.Username(), fmt.Sprintf("SHOP_DSN=%s:host=127.0.0.1;port=%s;dbname=%s", pickFor(shop, "pgsql", "mysql"), source.Port(), source.Path[1:]))}
	Check(t, os.CopyFS(filepath.Join(root, "sdk/php"), os.DirFS("../../sdk/php")))
	Check(t, os.MkdirAll(p.folder, 0o700))
	for _, folder := range sources {
		p.run("cp", "-R", Must(filepath.Abs(folder))(t)+"/.", ".")
	}
	Check(t, os.WriteFile(filepath.Join(root, "config.json"), []byte(`{"repositories": {"packagist": false}}`), 0o600))
	p.run("composer", "update", "--no-interaction")
	return p
}

func (p *phpProject) command(name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(p.t.Context(), name, args...)
	command.Dir, command.Env = p.folder, p.env
	return command
}

func (p *phpProject) run(name string, args ...string) string {
	p.t.Helper()
	return outputOf(p.t, p.command(name, args...))
}

func (p *phpProject) serve(script string) (address string) {
	p.t.Helper()
	address = fmt.Sprint("127.0.0.1:", Must(FreePort())(p.t))
	startServer(p.t, p.command("php", "-S", address, script), address)
	return "http://" + address
}

// loseFirstAnswers passes events on to a receiver, and fails the first delivery of each all the same.
func loseFirstAnswers(t *testing.T, receiver string) *Webhook {
	t.Helper()
	hook := NewWebhook()
	t.Cleanup(hook.Close)
	var answered sync.Map
	hook.Script(func(event Heard) int {
		if post(t, receiver, event.Header, event.Body) != 204 {
			return 502
		}
		if _, again := answered.LoadOrStore(event.ID, true); !again {
			return 500
		}
		return 0
	})
	return hook
}

func TestPHPProducerAndConsumer(t *testing.T) {
	onBothProducers(t, func(t *testing.T, shop *producer) {
		php := newPHPProject(shop, "../../examples/php")
		php.env = append(php.env, "GAPLESS_FIELD_KEY_ID=k1", "GAPLESS_FIELD_KEY="+fieldKey)
		shop.createOutbox()
		shop.exec(string(Must(os.ReadFile("../../examples/php/schema.sql"))(t)))
		hook := loseFirstAnswers(t, php.serve("consumer.php"))
		shop.write("schema.json", markedSchema)
		node := startNode(t, shop.write("gapless.yaml", fmt.Sprintf(`
field_keys: [{id: k1, key: %q}]
rabbitmq: {url: %q, queue: %s}
events: [{name: shop, webhook: %q, secret: %q}]
series: {invoices: {schema: schema.json}}`, fieldKey, shop.rabbit.URL(), shop.queue, hook.URL, WebhookSecret)))
		for _, id := range []string{"1", "2", "1"} {
			Contains(t, php.run("php", "producer.php", id, "118.00", markedTaxID, "Çağ/Işık Ltd."), "rder "+id)
		}
		shop.relayOnce(0)
		Eventually(t, "both events have been handled twice", func() bool { return len(hook.Heard(client.EventIssued)) == 2 })
		Equal(t, "rows", []int{
			shop.count("orders WHERE invoice_status = 'issued' AND invoice_number = concat(id, '')"), shop.count("handled_events"), shop.count("outbox"),
			shop.count("outbox WHERE concat(payload, '') LIKE '%enc:v1:k1:%'"),
		}, []int{2, 2, 2, 2})
		Contains(t, string(Must(node.Payload(t.Context(), "invoices", "shop:order-2"))(t)), `"tax_id":"`+markedTaxID+`"`, "Çağ/Işık")
	})
}

func TestALaravelOrderGetsItsNumberExactlyOnce(t *testing.T) {
	onBothProducers(t, func(t *testing.T, shop *producer) {
		RequireProgram(t, "php")
		RequireInstalled(t, "Laravel", exec.CommandContext(t.Context(), "php", "-r", "require 'Illuminate/autoload.php';").Run())
		app := newPHPProject(shop, "testdata/laravel", "../../examples/laravel")
		app.env = append(app.env, "DATABASE_URL="+shop.source, "DATABASE_CHARSET="+pickFor(shop, "utf8", "utf8mb4"))
		Check(t, os.Mkdir(filepath.Join(app.folder, "bootstrap/cache"), 0o700))
		app.run("php", "artisan.php", "migrate")
		shop.exec("CREATE TABLE mails (order_id bigint)")
		site := app.serve("index.php")
		hook := loseFirstAnswers(t, site+"/gapless/events")
		node := startNode(t, shop.write("gapless.yaml", fmt.Sprintf(`
rabbitmq: {url: %q, queue: %s}
events: [{name: shop, webhook: %q, secret: %q}]
series: {invoices: {format: "A{n}"}}`, shop.rabbit.URL(), shop.queue, hook.URL, WebhookSecret)))
		asJSON := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
		placeOrder := func() int { return post(t, site+"/orders", asJSON, `{"total": "118.00", "customer": "Çağ/Işık"}`) }

		Equal(t, "two orders", []int{placeOrder(), placeOrder()}, []int{201, 201})
		shop.exec("ALTER TABLE outbox RENAME TO away")
		Equal(t, "an order whose outbox row fails", []int{placeOrder(), shop.count("orders")}, []int{500, 2})
		shop.exec("ALTER TABLE away RENAME TO outbox")

		// Each message arrives twice, as after a relay's crash, and so does each event.
		shop.relayOnce(0)
		shop.exec("UPDATE outbox SET published_at = NULL")
		shop.relayOnce(0)
		Eventually(t, "both events have been handled twice", func() bool { return len(hook.Heard(client.EventIssued)) == 2 })
		Equal(t, "rows", []int{
			shop.count("orders WHERE invoice_status = 'issued' AND invoice_number = concat('A', id)"), shop.count("handled_events"), shop.count("mails"),
		}, []int{2, 2, 2})
		Equal(t, "payload", string(Must(node.Payload(t.Context(), "invoices", "shop:order-2"))(t)), `{"payable":"118.00","customer":{"name":"Çağ/Işık"}}`)

		issued := hook.Heard()[0]
		Equal(t, "a changed event", post(t, site+"/gapless/events", issued.Header, strings.Replace(issued.Body, `"A`, `"B`, 1)), 401)
		Must(node.Revoke(t.Context(), "invoices", issued.Subject, "returned"))(t)
		Eventually(t, "the revocation has been handled", func() bool { return len(hook.Heard(client.EventRevoked)) == 1 })
		shop.exec("DELETE FROM handled_events")
		Equal(t, "a late event", []int{post(t, site+"/gapless/events", issued.Header, issued.Body), shop.count("orders WHERE invoice_status = 'revoked'")}, []int{204, 1})
	})
}

func TestThePHPPackage(t *testing.T) {
	t.Parallel()
	shop := newProducer(t, servers.Rabbit(t), servers.Postgres(t))
	php := newPHPProject(shop, "../../examples/php")
	shop.write("schema.json", markedSchema)
	node := startNode(t, shop.write("gapless.yaml", fmt.Sprintf(`
field_keys: [{id: k1, key: %q}]
targets: {remote: {url: %q, poll: 100ms}}
series: {invoices: {schema: schema.json}, paused: {}, remote: {target: remote}}`, fieldKey, shop.startSandbox("--pending", "300ms"))))
	Must(node.Pause(t.Context(), "paused", "a test"))(t)
	submitOnly, _ := shop.run(0, "token", "create", "shop", "--scopes", "submit")
	Eventually(t, "the node knows the token", func() bool {
		_, err := client.New(node.URL, strings.TrimSpace(submitOnly)).WhoAmI(t.Context())
		return err == nil
	})
	php.env = append(php.env, "SUBMIT_ONLY_TOKEN="+strings.TrimSpace(submitOnly))
	sealed := Must(client.SealField(client.FieldKey{ID: "k1", Key: []byte(strings.Repeat("k", 32))}, []byte(`{"name": "Çağ"}`)))(t)

	const event = `{"source": "s", "id": "e1", "type": "gapless.series.halted", "data": {"series": "invoices"}}`
	signedAt := func(at time.Time) http.Header {
		signature := Must(Must(standardwebhooks.NewWebhook(WebhookSecret))(t).Sign("e1", at, []byte(event)))(t)
		return http.Header{"Webhook-Id": {"e1"}, "Webhook-Timestamp": {fmt.Sprint(at.Unix())}, "Webhook-Signature": {"v1,b2xk " + signature}}
	}
	signed := Must(json.Marshal(map[string]any{"Body": event, "Now": signedAt(time.Now()), "Old": signedAt(time.Now().Add(-time.Hour))}))(t)

	script := Must(filepath.Abs("testdata/package.php"))(t)
	Equal(t, "output", php.run("php", script, node.URL, startFaultyProxy(t, node.URL), Token, fieldKey, sealed, WebhookSecret, string(signed)), "passed")
	Equal(t, "payload", string(Must(node.Payload(t.Context(), "invoices", "shop/7 ç?"))(t)), `{"total":1.0,"customer":{"tax_id":"`+markedTaxID+`"}}`)
}

func TestRelaySealsPersonalFieldsOnTheWay(t *testing.T) {
	t.Parallel()
	shop := newProducer(t, servers.Rabbit(t), servers.Postgres(t))
	shop.createOutbox()
	shop.write("schema.json", markedSchema)
	shop.write("gapless.yaml", fmt.Sprintf("field_keys: [{id: k1, key: %q}]\nseries: {invoices: {schema: schema.json}}", fieldKey))
	shop.exec(`INSERT INTO outbox (id, payload) VALUES (1, '{"series": "invoices", "payload": {"total": 1.10, "customer": {"tax_id": "` + markedTaxID + `"}}}')`)
	shop.relayOnce(0)
	_, bodies := shop.take(shop.queue)
	before, sealed, _ := strings.Cut(strings.TrimSuffix(bodies[0], `"}}}`), `"tax_id": "`)
	opened := Must(client.OpenField([]client.FieldKey{{ID: "k1", Key: []byte(strings.Repeat("k", 32))}}, sealed))(t)
	Equal(t, "message", []string{before, string(opened)}, []string{`{"series": "invoices", "payload": {"total": 1.10, "customer": {`, `"` + markedTaxID + `"`})
}

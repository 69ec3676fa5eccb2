package process_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const (
	markedTaxID  = "4540536920"
	markedSchema = `{"properties": {"customer": {"properties": {
		"tax_id": {"type": "string", "maxLength": 11, "x-gdpr-sensitive": true}, "name": {"x-gdpr-sensitive": true}}}}}`
)

var fieldKey = base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))

func TestPHPProducerAndConsumer(t *testing.T) {
	onBothProducers(t, func(t *testing.T, shop *producer) {
		RequireProgram(t, "php")
		examples, source := Must(filepath.Abs("../../examples/php"))(t), Must(url.Parse(shop.source))(t)
		shop.createOutbox()
		shop.exec(string(Must(os.ReadFile(filepath.Join(examples, "schema.sql")))(t)))
		php := func(args ...string) *exec.Cmd {
			command := exec.CommandContext(t.Context(), "php", args...)
			command.Dir, command.Env = examples, append(os.Environ(), "SHOP_USER="+source.User.Username(),
				fmt.Sprintf("SHOP_DSN=%s:host=127.0.0.1;port=%s;dbname=%s", pickFor(shop, "pgsql", "mysql"), source.Port(), source.Path[1:]),
				"GAPLESS_WEBHOOK_SECRET="+WebhookSecret, "GAPLESS_FIELD_KEY_ID=k1", "GAPLESS_FIELD_KEY="+fieldKey)
			return command
		}
		address := fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
		consumer := php("-S", address, "consumer.php")
		Check(t, consumer.Start())
		t.Cleanup(func() { _ = consumer.Wait() })

		// Between the node and the consumer, the first answer to each event is lost.
		hook, answered := NewWebhook(), map[string]int{}
		defer hook.Close()
		turn := make(chan struct{}, 1)
		hook.Script(func(event Heard) int {
			turn <- struct{}{}
			defer func() { <-turn }()
			request, _ := http.NewRequestWithContext(t.Context(), "POST", "http://"+address, strings.NewReader(event.Body))
			request.Header = event.Header
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return 502
			}
			defer response.Body.Close()
			_, _ = io.Copy(io.Discard, response.Body)
			if answered[event.ID]++; response.StatusCode != 204 || answered[event.ID] == 1 {
				return 500
			}
			return 0
		})
		shop.write("schema.json", markedSchema)
		node := startNode(t, shop.write("gapless.yaml", fmt.Sprintf(`
field_keys: [{id: k1, key: %q}]
rabbitmq: {url: %q, queue: %s}
events: [{name: shop, webhook: %q, secret: %q}]
series: {invoices: {schema: schema.json}}`, fieldKey, shop.rabbit.URL(), shop.queue, hook.URL, WebhookSecret)))
		for _, id := range []string{"1", "2", "1"} {
			Contains(t, string(Must(php("producer.php", id, "118.00", markedTaxID, "Çağ/Işık Ltd.").CombinedOutput())(t)), "rder "+id)
		}
		shop.relayOnce(0)
		Eventually(t, "both events have been handled twice", func() bool { return len(hook.Heard(client.EventIssued)) == 2 })
		Equal(t, "rows", []int{
			shop.count("orders WHERE invoice_status = 'issued' AND invoice_number = concat(id, '')"), shop.count("handled_events"), shop.count("outbox"),
			shop.count("outbox WHERE concat(payload, '') LIKE '%enc:v1:k1:%'"),
		}, []int{2, 2, 2, 2})
		Contains(t, string(Must(node.Payload(t.Context(), "invoices", "shop:order-2"))(t)), `"tax_id":"`+markedTaxID+`"`, `\u00c7a\u011f\/`)
	})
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

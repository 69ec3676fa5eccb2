package process_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// pipeline is a node between an intake queue, a faulty target and both kinds of sink.
type pipeline struct {
	t      *testing.T
	node   *Node
	rabbit *Rabbit
	queue  string
	target *Target
	hook   *Webhook
}

func newPipeline(t *testing.T, rabbit *Rabbit, queue, databaseURL string) *pipeline {
	t.Helper()
	p := &pipeline{t: t, rabbit: rabbit, queue: queue, target: faultyTarget(t), hook: NewWebhook()}
	t.Cleanup(p.hook.Close)
	Check(t, rabbit.Subscribe(queue+".heard", queue, "#"))
	p.node = startNode(t, newShell(t).write("gapless.yaml", nodeConfig(databaseURL, p.target.URL, "1s")+fmt.Sprintf(
		"rabbitmq: {url: %q, queue: %s}\nevents: [{name: bus, exchange: %[2]s}, {name: hook, webhook: %q, secret: %q}]", rabbit.URL(), queue, p.hook.URL, WebhookSecret)))
	return p
}

func messageFor(key string) string {
	return fmt.Sprintf(`{"series":"invoices","key":%q,"payload":{"key":%[1]q}}`, key)
}

// requireIssuedOnce judges by the target's ledger and by what the sinks have heard.
func (p *pipeline) requireIssuedOnce(keys map[string]bool) {
	p.t.Helper()
	Eventually(p.t, "all is issued and told", func() bool {
		overview, err := p.node.Overview(p.t.Context())
		return err == nil && overview.Series[0].Counts[client.Issued] >= int64(len(keys)) && overview.Sinks[0].Pending+overview.Sinks[1].Pending == 0
	})
	Check(p.t, checkLedger(p.target.Ledger(), keys))
	numbers := map[string]string{}
	for _, record := range p.target.Ledger() {
		numbers[record.Field("key")] = record.Number
	}
	for sink, heard := range map[string][]Heard{"webhook": p.hook.Heard(), "exchange": Must(p.rabbit.TakeEvents(p.queue + ".heard"))(p.t)} {
		told, ids := map[string]string{}, map[string]bool{}
		for _, event := range heard {
			Equal(p.t, "type", event.Type, client.EventIssued)
			told[event.Document.Key], ids[event.ID] = event.Document.Number, true
		}
		Equal(p.t, "the "+sink+" has each number, under one id", []any{maps.Equal(told, numbers), len(ids)}, []any{true, len(keys)})
	}
}

func TestQueueLosesAndRepeatsNothingWhateverIsKilled(t *testing.T) {
	t.Parallel()
	rabbit, database := OwnRabbit(t), OwnPostgres(t)
	p := newPipeline(t, rabbit, rand.Text(), Must(database.NewDatabase())(t))
	confirmed := map[string]bool{}
	var enough atomic.Bool
	var producer sync.WaitGroup
	defer producer.Wait()
	defer enough.Store(true)
	producer.Go(func() {
		for ; !enough.Load(); time.Sleep(100 * time.Millisecond) {
			var messages []amqp.Publishing
			for range 5 {
				key := fmt.Sprint("order-", len(confirmed))
				messages, confirmed[key] = append(messages, amqp.Publishing{Body: []byte(messageFor(key))}), true
			}
			for copies := 0; copies < 2 && !t.Failed(); {
				if rabbit.Publish(t.Context(), p.queue, messages...) == nil {
					copies++
				} else {
					time.Sleep(100 * time.Millisecond)
				}
			}
		}
	})
	restartNode := func() error { _ = p.node.Stop(syscall.SIGKILL); return p.node.Start() }
	for _, kill := range []func() error{
		restartNode, func() error { rabbit.Crash(); return rabbit.Start() }, func() error { database.Crash(); return database.Start() }, restartNode,
	} {
		progress := len(p.target.Ledger()) + 30
		Eventually(t, "there is progress", func() bool { return len(p.target.Ledger()) >= progress })
		Check(t, kill())
	}
	enough.Store(true)
	producer.Wait()
	p.requireIssuedOnce(confirmed)
}

func TestOutboxRowsAreIssuedOnceThroughAKilledRelay(t *testing.T) {
	onBothProducers(t, func(t *testing.T, shop *producer) {
		p := newPipeline(t, shop.rabbit, shop.queue, "")
		shop.createOutbox()
		committed := map[string]bool{}
		rows := func(first, last int) string {
			var values []string
			for id := first; id <= last; id++ {
				key := fmt.Sprint("order-", id)
				values, committed[key] = append(values, fmt.Sprintf("(%d, '%s')", id, messageFor(key))), true
			}
			return "INSERT INTO outbox (id, payload) VALUES " + strings.Join(values, ", ")
		}
		doomed, release := shop.startStuckRelayOn(rows(1, 10))
		rolledBack := shop.begin(rows(11, 11))
		delete(committed, "order-11")
		shop.startRelay("--batch", "7")
		shop.exec(rows(12, 80))
		Eventually(t, "the killed relay's rows have been issued once", func() bool { return len(p.target.Ledger()) == len(committed) })
		Check(t, rolledBack.Rollback())
		doomed.signal(syscall.SIGKILL)
		release()
		shop.awaitAllPublished()
		// It is behind the repeats in the queue.
		shop.exec(rows(81, 81))
		p.requireIssuedOnce(committed)
	})
}

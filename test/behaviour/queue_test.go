package behaviour_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// intake is a world's queue.
type intake struct {
	*world
	rabbit *Rabbit
	queue  string
}

func (w *world) withQueue() intake {
	in := intake{w, servers.Rabbit(w.t), rand.Text()}
	w.settings += fmt.Sprintf("\nrabbitmq: {url: %q, queue: %s}\n", in.rabbit.URL(), in.queue)
	return in
}

func (in intake) publishTo(queue string, messages ...amqp.Publishing) {
	in.t.Helper()
	Eventually(in.t, "the queue exists", func() bool { return in.rabbit.Publish(in.ctx, queue, messages...) == nil })
}

// publish returns once the node has dealt with the messages, which it does in order.
func (in intake) publish(bodies ...string) {
	in.t.Helper()
	Must(in.PutSeries(in.ctx, "markers", client.Settings{}))(in.t)
	var messages []amqp.Publishing
	for _, body := range bodies {
		messages = append(messages, amqp.Publishing{Body: []byte(body)})
	}
	// Two, since a batch's submissions are stored before its dead letters.
	for range 2 {
		marker := rand.Text()
		in.publishTo(in.queue, append(messages, amqp.Publishing{MessageId: marker, Body: []byte(`{"series":"markers","payload":{}}`)})...)
		Eventually(in.t, "the messages are taken", func() bool { return errOf(in.Get(in.ctx, "markers", marker, 0)) == nil })
		messages = nil
	}
}

func (w *world) deadLetters() []client.DeadLetter {
	w.t.Helper()
	return Must(w.DeadLetters(w.ctx, client.Page{}))(w.t).DeadLetters
}

func submitting(key string) string {
	return fmt.Sprintf(`{"series":"invoices","key":%q,"payload":{"key":%[1]q}}`, key)
}

func asking(action, key string) string {
	return fmt.Sprintf(`{"series":"invoices","key":%q,"action":%q}`, key, action)
}

func TestMessagesAreReadAsProducersWriteThem(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		// An application's own classic priority queue is used as it is.
		Check(t, in.rabbit.WithChannel(func(channel *amqp.Channel) error {
			return errOf(channel.QueueDeclare(in.queue, true, false, false, false, amqp.Table{"x-max-priority": 9}))
		}))
		w.start(client.Settings{})
		in.publishTo(in.queue+".interactive", amqp.Publishing{Body: []byte(submitting("click"))})
		in.publishTo(in.queue,
			amqp.Publishing{MessageId: "by-id", CorrelationId: "c-1", Priority: 5, Body: []byte(`{"series":"invoices","payload":{}}`)},
			amqp.Publishing{CorrelationId: "\x00\xff", Priority: 4, Body: []byte(submitting("plain"))},
			amqp.Publishing{Priority: 9, Body: []byte(`{"series":"invoices","key":"said","priority":"BULK","payload":{}}`)})
		in.publish(
			"\uFEFF"+`{"series":"invoices","key":1001,"payload":[],"issue_date":null,"prefix":"","correlation_id":7,"action":null}`+"\n",
			`{"series":"invoices","key":"2026\/7","payload":{"name":"\u015ei\u015fli","total":10.0}}`)
		w.awaitCount(client.Issued, 6)
		var seen []string
		for _, key := range []string{"click", "by-id", "plain", "said", "1001"} {
			seen = append(seen, string(w.get(key).Priority)+" "+w.get(key).CorrelationID)
		}
		Equal(t, "priorities and correlation ids", seen, []string{"interactive ", "interactive c-1", "normal ", "bulk ", "normal 7"})
		Check(t, w.refusal(client.Submission{Key: "2026/7", Payload: []byte(`{"total": 10.0, "name": "Şişli"}`)}))
		Check(t, w.refusal(client.Submission{Key: "1001", Payload: []byte(`{}`)}))
		Equal(t, "dead letters", len(w.deadLetters()), 0)
	})
}

func TestHopelessMessagesBecomeDeadLettersAndBlockNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hook, in := w.withWebhooks("types: [gapless.message.rejected]")[0], w.withQueue()
		w.start(client.Settings{})
		w.issue(order("early"))
		causes := map[string]string{
			"not JSON \xff\x00": "unreadable", "": "unreadable", `{"key":"a","payload":{}}`: "invalid: series is required",
			`{"series":"invoices","payload":{}}`:                          "invalid: key is required",
			`{"series":"invoices","key":1.5,"payload":{}}`:                "invalid: key must be a string or a whole number",
			`{"series":"invoices","key":"a","payload":{},"isue_date":""}`: "invalid: isue_date is not a known field",
			`{"series":"invoices","key":"a\u0000","payload":{}}`:          "invalid: key must be UTF-8 without control",
			`{"series":"no\u0000such","key":"a","payload":{}}`:            "not_found: there is no series",
			`{"series":"invoices","key":"early","payload":{"other":1}}`:   "key_taken",
			`{"series":"later","key":"a","payload":{}}`:                   "not_found: there is no series",
			asking("cancel", "early"):                                     "already_numbered", asking("revoke", "unknown"): "not_found", asking("void", "early"): "invalid: action must be",
		}
		for body := range causes {
			in.publishTo(in.queue, amqp.Publishing{Body: []byte(body)}, amqp.Publishing{Body: []byte(body)})
		}
		in.publish(submitting("sound"))
		w.await("sound", client.Issued)
		w.awaitDelivered("hook0")
		Equal(t, "letters and events", []int{len(w.deadLetters()), len(hook.Heard())}, []int{len(causes), len(causes)})

		Must(w.PutSeries(w.ctx, "later", client.Settings{}))(t)
		for _, letter := range w.deadLetters() {
			body := string(Must(w.DeadLetterMessage(w.ctx, letter.ID))(t))
			Contains(t, letter.Code+": "+letter.Cause, causes[body])
			if _, err := w.ReplayDeadLetter(w.ctx, letter.ID); strings.Contains(body, "later") {
				Check(t, err)
			} else {
				refused(t, err, letter.Code)
				Must(w.DropDeadLetter(w.ctx, letter.ID))(t)
			}
			refused(t, errOf(w.DropDeadLetter(w.ctx, letter.ID)), client.CodeNotFound)
		}
		Must(w.Get(w.ctx, "later", "a", 0))(t)
	})
}

func TestCancelsAndRevocationsByQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		w.start(client.Settings{})
		w.pause()
		in.publish(asking("cancel", "ahead"), submitting("ahead"), submitting("behind"), asking("cancel", "behind"), asking("cancel", "behind"),
			submitting("returned"), asking("revoke", "returned"), asking("revoke", "returned"))
		kept := Must(w.KeptLetters(w.ctx, client.Page{}))(t).DeadLetters
		Equal(t, "kept", []any{len(kept), *kept[0].Key, len(w.series().Warnings)}, []any{1, "returned", 1})
		w.resume()
		w.await("returned", client.Revoked)
		in.publish(asking("revoke", "returned"))
		Equal(t, "register", w.register(), []string{"issued 1 returned", "revoked 1 returned"})
		Equal(t, "the rest", []any{w.series().Counts[client.Cancelled], len(w.deadLetters()), w.entries()[1].Actor}, []any{2, 0, "queue:" + in.queue})
	})
}

func TestCancelThatArrivesDuringAHaltIsTriedBeforeTheSeriesResumes(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		w.start(client.Settings{})
		w.pause()
		w.submit(order("sent"))
		restore := w.backUp()
		w.resume()
		w.await("sent", client.Issued)
		restore()
		w.awaitHalt("restored")
		in.publish(submitting("unwanted"), submitting("wanted"), asking("cancel", "unwanted"), asking("cancel", "sent"), asking("cancel", "ahead"),
			`{"series":"invoices","key":"ahead","action":"cancel","reason":"again"}`)
		Equal(t, "meanwhile", []any{w.get("unwanted").Status, len(w.deadLetters())}, []any{client.Queued, 0})
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "the next number", w.await("wanted", client.Issued).Number, "2")
		Equal(t, "statuses", []any{w.get("unwanted").Status, w.get("ahead").Status, w.get("sent").Status}, []any{client.Cancelled, client.Cancelled, client.Issued})
		Equal(t, "the late cancel", []any{len(w.deadLetters()), w.deadLetters()[0].Code}, []any{1, client.CodeAlreadyNumbered})
	})
}

func TestDeliveriesAreHeldWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	server := OwnPostgres(t)
	w := newWorld(t, Must(server.NewDatabase())(t))
	in := w.withQueue()
	// A queue that drops whatever is returned to it even once.
	Check(t, in.rabbit.WithChannel(func(channel *amqp.Channel) error {
		return errOf(channel.QueueDeclare(in.queue, true, false, false, false, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 0}))
	}))
	w.start(client.Settings{})
	in.publish()
	Eventually(t, "the metrics show the subscription", func() bool {
		_, metrics := w.raw("GET", "/metrics", "")
		return strings.Contains(metrics, `gapless_intake_connected{queue="`+in.queue+`"} 1`)
	})
	server.Crash()
	in.publishTo(in.queue, amqp.Publishing{Body: []byte(submitting("a"))}, amqp.Publishing{Body: []byte("hopeless")})
	Eventually(t, "they are held", func() bool { return strings.Contains(w.log.String(), "messages are held") })
	Check(t, server.Start())
	Eventually(t, "both are dealt with", func() bool {
		letters, err := w.DeadLetters(w.ctx, client.Page{})
		return err == nil && len(letters.DeadLetters) == 1 && len(w.target.Ledger()) == 1
	})
}

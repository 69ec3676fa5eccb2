package events

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/gapless/gapless/internal/broker"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
)

const (
	// ContentType is that of every event.
	ContentType = "application/cloudevents+json"
	sendTimeout = 15 * time.Second
)

// sink is a webhook or an exchange.
type sink interface {
	// connect readies what consumers may want to find before the first event. Its failure shows at that event.
	connect(ctx context.Context)
	// maxBatch is how many events one send may have.
	maxBatch() int
	// send hands each delivery to results when it has ended, which may be after it returns.
	send(ctx context.Context, batch []*delivery, results chan<- *delivery)
	close()
}

// failure is why an event has not arrived, in words that are safe to log.
type failure struct {
	cause string
	// unreachable means that the sink has not seen the event.
	unreachable bool
	// refused means that the sink has seen it, and says that this event is at fault.
	refused    bool
	retryAfter time.Duration
}

const webhookConcurrency = 32

type webhook struct {
	url     string
	client  wire.Client
	signers []*standardwebhooks.Webhook
}

func newWebhook(settings Settings, client wire.Client) *webhook {
	w := &webhook{url: settings.Webhook, client: client}
	for _, key := range settings.keys() {
		signer, _ := standardwebhooks.NewWebhookRaw(key) // it refuses only an empty key, which Check has
		w.signers = append(w.signers, signer)
	}
	return w
}

func (w *webhook) connect(context.Context) {}
func (w *webhook) maxBatch() int           { return webhookConcurrency }
func (w *webhook) close()                  {}

func (w *webhook) send(ctx context.Context, batch []*delivery, results chan<- *delivery) {
	for _, d := range batch {
		go func() {
			d.failure = w.post(ctx, d)
			results <- d
		}()
	}
}

func (w *webhook) post(ctx context.Context, d *delivery) *failure {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	e := d.event
	now := time.Now()
	signatures := make([]string, len(w.signers))
	for i, signer := range w.signers {
		signatures[i], _ = signer.Sign(e.ID, now, d.body) // it fails only on a key that Check has refused
	}
	reply := w.client.Do(ctx, wire.Request{Method: http.MethodPost, URL: w.url, Body: d.body, Expects: wire.StatusOnly, Header: http.Header{
		"Content-Type": {ContentType}, "User-Agent": {"gapless"}, "Webhook-Id": {e.ID},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {strings.Join(signatures, " ")},
	}, Trace: target.Trace{CorrelationID: e.CorrelationID, Traceparent: d.span.Traceparent}})
	d.status = reply.Status
	if reply.Status >= http.StatusOK && reply.Status < http.StatusMultipleChoices {
		return nil
	}
	return &failure{
		cause: strings.Replace(reply.Detail, "the target", "the webhook", 1), retryAfter: reply.RetryAfter,
		unreachable: reply.Outcome == target.NotTaken, refused: slices.Contains(refusals, reply.Status),
	}
}

// refusals are the statuses that are about a request's content. The others may be the same for every event.
var refusals = []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

type exchange struct {
	name string
	// mu guards the rest, since the first event may come while connect runs.
	mu        sync.Mutex
	publisher *broker.Publisher
	closed    bool
}

func newExchange(url string, settings Settings) *exchange {
	return &exchange{name: settings.Exchange, publisher: broker.NewPublisher(url, "events to "+settings.Name, func(conn *amqp.Connection) error {
		return broker.EnsureExchange(conn, settings.Exchange)
	})}
}

func (x *exchange) maxBatch() int { return 512 }

func (x *exchange) connect(ctx context.Context) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.closed {
		_ = x.publisher.Connect(ctx)
	}
}

func (x *exchange) close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed = true
	x.publisher.Close()
}

func (x *exchange) send(ctx context.Context, batch []*delivery, results chan<- *delivery) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	messages := make([]broker.Message, len(batch))
	for i, d := range batch {
		e := d.event
		messages[i] = broker.Message{Exchange: x.name, RoutingKey: e.Type, Publishing: amqp.Publishing{
			ContentType: ContentType, MessageId: e.ID, Type: e.Type, CorrelationId: e.CorrelationID, Body: d.body,
		}}
		if d.span.Traceparent != "" {
			messages[i].Headers = amqp.Table{"traceparent": d.span.Traceparent}
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, err := range x.publisher.Publish(ctx, messages) {
		batch[i].failure = x.failureOf(err, batch[i].event.Type)
		results <- batch[i]
	}
}

func (x *exchange) failureOf(err error, eventType string) *failure {
	if err == nil {
		return nil
	}
	if errors.Is(err, broker.ErrUnroutable) {
		return &failure{cause: "no queue is bound to " + x.name + " for " + eventType + "; bind one, or leave the type out of the sink's types"}
	}
	answered := errors.Is(err, broker.ErrRefused) || errors.Is(err, broker.ErrNacked)
	return &failure{cause: err.Error(), unreachable: !answered}
}

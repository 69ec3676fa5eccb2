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
	"github.com/gapless/gapless/internal/telemetry"
)

const (
	contentType = "application/cloudevents+json"
	sendTimeout = 15 * time.Second
)

// sink is a webhook or an exchange.
type sink interface {
	// connect readies what consumers may want to find before the first event. Its failure shows at that event.
	connect(ctx context.Context)
	// width is how many events one send may have.
	width() int
	// send returns nil for each event that has arrived.
	send(ctx context.Context, events []outgoing) []*failure
	close()
}

// failure is why an event has not arrived, in words that are safe to log.
type failure struct {
	cause string
	// general means that any other event would have failed too.
	general    bool
	retryAfter time.Duration
}

func (c *courier) send(ctx context.Context, wave []outgoing) []*failure {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	spans := make([]telemetry.Span, len(wave))
	for i := range wave {
		e := &wave[i]
		spans[i] = c.options.Tracer.Start("deliver "+e.eventType, telemetry.Producer, e.Traceparent, "gapless.sink", c.Name, "gapless.series", e.series)
		e.Traceparent = spans[i].Traceparent
	}
	failures := c.sink.send(ctx, wave)
	for i, failed := range failures {
		if failed == nil {
			spans[i].End("delivered", false)
		} else {
			spans[i].End(failed.cause, true)
		}
	}
	return failures
}

const webhookConcurrency = 32

type webhook struct {
	url     string
	client  wire.Client
	signers []*standardwebhooks.Webhook
}

func newWebhook(settings Settings) *webhook {
	w := &webhook{url: settings.Webhook, client: wire.NewClient(webhookConcurrency)}
	for _, key := range settings.keys() {
		signer, _ := standardwebhooks.NewWebhookRaw(key) // it refuses only an empty key, which Check has
		w.signers = append(w.signers, signer)
	}
	return w
}

func (w *webhook) connect(context.Context) {}
func (w *webhook) width() int              { return webhookConcurrency }
func (w *webhook) close()                  { w.client.Close() }

func (w *webhook) send(ctx context.Context, events []outgoing) []*failure {
	failures := make([]*failure, len(events))
	var posts sync.WaitGroup
	for i, e := range events {
		posts.Go(func() { failures[i] = w.post(ctx, e) })
	}
	posts.Wait()
	return failures
}

// aboutTheEndpoint are the statuses that say nothing about the event. 410 is among them, since no event is given up.
var aboutTheEndpoint = []int{
	http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone, http.StatusTooManyRequests,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func (w *webhook) post(ctx context.Context, e outgoing) *failure {
	now := time.Now()
	signatures := make([]string, len(w.signers))
	for i, signer := range w.signers {
		signatures[i], _ = signer.Sign(e.id, now, e.body) // it fails only on a key that Check has refused
	}
	reply := w.client.Do(ctx, wire.Request{Method: http.MethodPost, URL: w.url, Body: e.body, Trace: e.Trace, Header: http.Header{
		"Content-Type": {contentType}, "User-Agent": {"gapless"}, "Webhook-Id": {e.id},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {strings.Join(signatures, " ")},
	}})
	if reply.Status >= http.StatusOK && reply.Status < http.StatusMultipleChoices {
		return nil
	}
	return &failure{
		cause: strings.Replace(reply.Detail, "the target", "the webhook", 1), retryAfter: reply.RetryAfter,
		general: reply.Outcome == target.NotTaken || slices.Contains(aboutTheEndpoint, reply.Status),
	}
}

type exchange struct {
	name      string
	publisher *broker.Publisher
}

func newExchange(url string, settings Settings) *exchange {
	return &exchange{settings.Exchange, broker.NewPublisher(url, "events to "+settings.Name, func(conn *amqp.Connection) error {
		return broker.EnsureExchange(conn, settings.Exchange)
	})}
}

func (x *exchange) connect(ctx context.Context) { _ = x.publisher.Connect(ctx) }
func (x *exchange) width() int                  { return 512 }
func (x *exchange) close()                      { x.publisher.Close() }

func (x *exchange) send(ctx context.Context, events []outgoing) []*failure {
	messages := make([]broker.Message, len(events))
	for i, e := range events {
		messages[i] = broker.Message{Exchange: x.name, RoutingKey: e.eventType, Publishing: amqp.Publishing{
			ContentType: contentType, MessageId: e.id, Type: e.eventType, CorrelationId: e.CorrelationID, Body: e.body,
		}}
		if e.Traceparent != "" {
			messages[i].Headers = amqp.Table{"traceparent": e.Traceparent}
		}
	}
	failures := make([]*failure, len(events))
	for i, err := range x.publisher.Publish(ctx, messages) {
		switch {
		case errors.Is(err, broker.ErrUnroutable):
			failures[i] = &failure{cause: "no queue is bound to " + x.name + " for " + events[i].eventType + "; bind one, or leave the type out of the sink's types"}
		case err != nil:
			failures[i] = &failure{cause: err.Error(), general: !errors.Is(err, broker.ErrRefused) && !errors.Is(err, broker.ErrNacked)}
		}
	}
	return failures
}

// Package rabbit feeds the intake queues' messages to the inbox, and acknowledges each once it is durably dealt with.
package rabbit

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/internal/broker"
	"github.com/gapless/gapless/internal/inbox"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/telemetry"
)

const (
	// The broker sends the next batch while one is being committed.
	maxBatch      = 512
	maxBatchBytes = 8 << 20
	prefetch      = 2 * maxBatch
	prefetchBytes = 2 * maxBatchBytes

	// urgentPriority is where the broker's own high priority begins.
	urgentPriority = 5
	retryInterval  = 500 * time.Millisecond
)

// Options say what to consume.
type Options struct {
	broker.Settings
	Status  *Status
	Metrics *telemetry.Metrics
	Tracer  *telemetry.Tracer
	Log     *slog.Logger
}

// Run consumes until ctx ends, whatever happens to the broker or the database meanwhile. Each queue has a connection
// of its own, so that a click never waits behind prefetched bulk work.
func Run(ctx context.Context, messages *inbox.Service, options Options) {
	var consumers sync.WaitGroup
	for _, queue := range []string{options.Queue, options.InteractiveQueue()} {
		c := &consumer{Options: options, inbox: messages, queue: queue}
		c.Log = c.Log.With("queue", queue)
		c.Metrics.Consuming.WithLabelValues(queue).Set(0)
		consumers.Go(func() { c.run(ctx) })
	}
	consumers.Wait()
}

type consumer struct {
	Options
	inbox *inbox.Service
	queue string
}

func (c *consumer) run(ctx context.Context) {
	for running := true; running; running = sleep.For(ctx, retryInterval) {
		// Deliveries taken now could only be held, and each lost connection counts against a queue's delivery limit.
		if c.inbox.Ready(ctx) != nil {
			continue
		}
		if err := c.consume(ctx); ctx.Err() == nil && c.Status.failed(c.queue, err) {
			c.Log.Error("no messages are coming in; the node keeps trying to connect to RabbitMQ", "error", err)
		}
	}
}

// consume returns when its connection is of no more use. What it has not acknowledged is delivered again.
func (c *consumer) consume(ctx context.Context) error {
	conn, held, err := broker.DialWithBackpressure(ctx, c.URL, "intake from "+c.queue, prefetchBytes)
	if err != nil {
		return err
	}
	defer held.Close()
	defer func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }()
	deliveries, err := c.subscribe(conn, held)
	if err != nil {
		return err
	}
	c.Status.recovered(c.queue)
	c.Log.Info("consuming")
	connected := c.Metrics.Consuming.WithLabelValues(c.queue)
	connected.Set(1)
	defer connected.Set(0)
	for {
		batch := gather(ctx, deliveries)
		if len(batch) == 0 {
			return errors.New("the connection was lost, or the broker ended the subscription")
		}
		if err := c.receive(ctx, batch); err != nil {
			return err
		}
		if err := batch[len(batch)-1].Ack(true); err != nil {
			return err
		}
		for _, delivery := range batch {
			held.Release(len(delivery.Body))
		}
	}
}

func (c *consumer) subscribe(conn *amqp.Connection, held *broker.Backpressure) (<-chan amqp.Delivery, error) {
	if err := broker.EnsureQueue(conn, c.queue); err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	if err == nil {
		err = channel.Qos(prefetch, 0, false)
	}
	if err != nil {
		return nil, err
	}
	unbuffered, err := channel.Consume(c.queue, "", false, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	// The library hands over one at a time, which would make every batch a single message.
	buffered := make(chan amqp.Delivery, prefetch)
	go func() {
		defer close(buffered)
		for delivery := range unbuffered {
			held.Hold(len(delivery.Body))
			buffered <- delivery
		}
	}()
	return buffered, nil
}

// gather waits for one delivery, and adds those that have arrived already.
func gather(ctx context.Context, deliveries <-chan amqp.Delivery) (batch []amqp.Delivery) {
	for size := 0; ctx.Err() == nil && (len(batch) == 0 || len(deliveries) > 0 && len(batch) < maxBatch && size < maxBatchBytes); {
		select {
		case <-ctx.Done():
		case delivery, open := <-deliveries:
			if !open {
				return nil // none of them could be acknowledged
			}
			batch, size = append(batch, delivery), size+len(delivery.Body)
		}
	}
	return batch
}

// receive holds the deliveries for as long as the database is away.
func (c *consumer) receive(ctx context.Context, batch []amqp.Delivery) (err error) {
	messages, spans := make([]message.Message, len(batch)), make([]telemetry.Span, len(batch))
	for i, delivery := range batch {
		traceparent, _ := delivery.Headers["traceparent"].(string)
		spans[i] = c.Tracer.StartMessage(traceparent, c.queue)
		messages[i] = message.Message{Body: delivery.Body, Envelope: message.Envelope{
			Queue: c.queue, MessageID: delivery.MessageId, CorrelationID: delivery.CorrelationId, Traceparent: spans[i].Traceparent,
			Interactive: c.queue == c.InteractiveQueue() || delivery.Priority >= urgentPriority,
		}}
	}
	for tries := 1; ; tries++ {
		// A batch that has begun is finished even if the node is stopping, so that it is not delivered again.
		err = c.inbox.Receive(context.WithoutCancel(ctx), messages)
		if err == nil || !sleep.For(ctx, retryInterval) {
			break
		} else if tries == 1 {
			c.Log.Warn("messages are held until they can be stored", "messages", len(batch), "error", err)
		}
	}
	outcome := "received"
	if err != nil {
		outcome = "not_stored"
	}
	for _, span := range spans {
		span.End(outcome, err != nil)
	}
	return err
}

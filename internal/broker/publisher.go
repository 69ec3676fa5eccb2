package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// window is the most messages that await their confirms. As many returns fit their buffer, so none is dropped.
	window       = 1024
	closeTimeout = time.Second
)

var (
	// ErrUnroutable means that no queue took the message.
	ErrUnroutable = errors.New("RabbitMQ has no queue for the message")
	// ErrRefused means that the fault is the message's own, its size for one: sending it again will not help.
	ErrRefused = errors.New("RabbitMQ refuses the message")
	// ErrNacked means that the message's queue, a full one for example, did not take it this time.
	ErrNacked = errors.New("RabbitMQ's queue did not accept the message")
)

// Message is a message and where it goes. The exchange "" routes to the queue named by RoutingKey.
type Message struct {
	Exchange, RoutingKey string
	amqp.Publishing
}

// Publisher publishes on a connection of its own, which it makes whenever it has none. It is for one goroutine.
type Publisher struct {
	url, purpose string
	prepare      func(*amqp.Connection) error

	conn     *amqp.Connection
	socket   net.Conn
	channel  *amqp.Channel
	returns  chan amqp.Return
	closed   chan *amqp.Error
	prepared bool
}

// NewPublisher does not connect yet. prepare, which may be nil, runs on each new connection, and again after a
// message was unroutable.
func NewPublisher(url, purpose string, prepare func(*amqp.Connection) error) *Publisher {
	return &Publisher{url: url, purpose: purpose, prepare: prepare}
}

// Publish sends messages in order, persistent and mandatory, and returns a result for each: nil once the broker has
// confirmed it. A message with any other result may have arrived all the same, and later ones may have succeeded.
// Those just before a refused message may arrive twice.
//
// Publish does not wait for a broker that is down. For one that blocks publishers it waits until ctx ends.
func (p *Publisher) Publish(ctx context.Context, messages []Message) []error {
	results := make([]error, len(messages))
	var waiting []int
	for i, message := range messages {
		if results[i] = message.check(); results[i] == nil {
			waiting = append(waiting, i)
		}
	}
	for size := window; len(waiting) > 0; {
		count := min(size, len(waiting))
		unanswered, err := p.send(ctx, messages, waiting[:count], results)
		waiting = slices.Concat(unanswered, waiting[count:])
		switch {
		case err == nil:
		case !errors.Is(err, ErrRefused):
			for _, i := range waiting {
				results[i] = err
			}
			return results
		case count > 1:
			// The broker does not say which message it means, so they go singly until it is found.
			size = 1
		case len(unanswered) == 1:
			results[waiting[0]], waiting, size = err, waiting[1:], window
		}
	}
	return results
}

// check finds what the library would notice only halfway through writing a message.
func (m Message) check() error {
	if max(len(m.RoutingKey), len(m.MessageId), len(m.CorrelationId), len(m.Type)) > maxShortString {
		return fmt.Errorf("%w: its id, correlation id, type or routing key has more than %d bytes", ErrRefused, maxShortString)
	}
	if m.Headers.Validate() != nil {
		return fmt.Errorf("%w: a header has a type that AMQP does not support", ErrRefused)
	}
	return nil
}

// send publishes the chosen messages and sets their results. If the channel is lost, it returns those left without.
func (p *Publisher) send(ctx context.Context, messages []Message, chosen []int, results []error) (unanswered []int, err error) {
	if err := p.Connect(ctx); err != nil {
		return chosen, err
	}
	defer p.interruptWith(ctx)()
	var confirms []*amqp.DeferredConfirmation
	for _, i := range chosen {
		message := messages[i]
		message.DeliveryMode = amqp.Persistent
		var confirm *amqp.DeferredConfirmation
		if confirm, err = p.channel.PublishWithDeferredConfirm(message.Exchange, message.RoutingKey, true, false, message.Publishing); err != nil {
			_ = p.socket.Close() // so that every confirm ends
			break
		}
		confirms = append(confirms, confirm)
	}
	for n, i := range chosen {
		switch {
		case n < len(confirms) && confirms[n].Wait():
		case err != nil || p.channel.IsClosed():
			unanswered = append(unanswered, i)
		default:
			results[i] = ErrNacked
		}
	}
	p.markReturned(messages, chosen, results)
	if len(unanswered) == 0 {
		return nil, nil
	}
	return unanswered, p.causeOfLoss(ctx)
}

// markReturned relies on a return arriving before its message's confirm.
func (p *Publisher) markReturned(messages []Message, chosen []int, results []error) {
	for len(p.returns) > 0 {
		returned := <-p.returns
		p.prepared = false
		for _, i := range chosen {
			m := &messages[i]
			if m.MessageId == returned.MessageId && m.Exchange == returned.Exchange && m.RoutingKey == returned.RoutingKey && bytes.Equal(m.Body, returned.Body) {
				results[i] = ErrUnroutable
			}
		}
	}
}

func (p *Publisher) causeOfLoss(ctx context.Context) error {
	cause := <-p.closed
	p.Close()
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for RabbitMQ to confirm: %w", ctx.Err())
	case cause == nil:
		cause = amqp.ErrClosed
	case cause.Code == amqp.PreconditionFailed:
		return fmt.Errorf("%w: %s", ErrRefused, cause.Reason)
	}
	return fmt.Errorf("publishing to RabbitMQ: %w", cause)
}

// Connect makes sure of a prepared connection. Publish does so too; this is for learning of an outage beforehand.
func (p *Publisher) Connect(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.conn == nil || p.channel.IsClosed() {
		p.Close()
		if p.conn, p.socket, err = dial(ctx, p.url, p.purpose, nil); err != nil {
			return err
		}
	}
	if p.prepared {
		return nil
	}
	defer p.interruptWith(ctx)()
	if err = p.openChannel(); err == nil && p.prepare != nil {
		err = p.prepare(p.conn)
	}
	if p.prepared = err == nil; err != nil {
		p.Close()
	}
	return err
}

func (p *Publisher) openChannel() (err error) {
	// On RabbitMQ 4, a channel that has known a queue crashes if that comes back as another kind.
	if p.channel != nil {
		_ = p.channel.Close()
	}
	if p.channel, err = p.conn.Channel(); err != nil {
		return err
	}
	p.returns = p.channel.NotifyReturn(make(chan amqp.Return, window))
	p.closed = p.channel.NotifyClose(make(chan *amqp.Error, 1))
	return p.channel.Confirm(false)
}

// interruptWith cuts the connection when ctx ends, until stop is called.
func (p *Publisher) interruptWith(ctx context.Context) (stop func() bool) {
	socket := p.socket
	return context.AfterFunc(ctx, func() { _ = socket.Close() })
}

// Close drops the connection, without waiting long for the broker to agree.
func (p *Publisher) Close() {
	if p.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	p.interruptWith(ctx)
	_ = p.conn.Close()
	p.conn, p.channel, p.prepared = nil, nil, false
}

package testenv

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"
)

// WithChannel runs work on a connection of its own, as an application would.
func (r *Rabbit) WithChannel(work func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(r.URL())
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	return work(channel)
}

// Publish returns nil once a queue, which must exist, has confirmed every message.
func (r *Rabbit) Publish(ctx context.Context, queue string, messages ...amqp.Publishing) error {
	return r.WithChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		if err == nil {
			err = channel.Confirm(false)
		}
		confirmations := make([]*amqp.DeferredConfirmation, len(messages))
		for i := 0; err == nil && i < len(messages); i++ {
			message := messages[i]
			message.DeliveryMode = amqp.Persistent
			confirmations[i], err = channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, message)
		}
		for i := 0; err == nil && i < len(messages); i++ {
			if !confirmations[i].Wait() {
				err = errors.New("the broker did not confirm a message")
			}
		}
		return err
	})
}

// Subscribe binds a new quorum queue to a topic exchange, which it declares if need be.
func (r *Rabbit) Subscribe(queue, exchange, pattern string) error {
	return r.WithChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
		return errors.Join(err, channel.ExchangeDeclare(exchange, "topic", true, false, false, false, nil), channel.QueueBind(queue, pattern, exchange, false, nil))
	})
}

// TakeEvents removes and returns the events that a queue has now.
func (r *Rabbit) TakeEvents(queue string) (heard []Heard, err error) {
	err = r.WithChannel(func(channel *amqp.Channel) error {
		for {
			delivery, found, err := channel.Get(queue, true)
			if err != nil || !found {
				return err
			}
			event, err := Hear(delivery.Body)
			if err != nil || delivery.RoutingKey != event.Type || delivery.MessageId != event.ID || delivery.DeliveryMode != amqp.Persistent {
				return errors.Join(err, errors.New("a message does not fit its event"))
			}
			heard = append(heard, event)
		}
	})
	return heard, err
}

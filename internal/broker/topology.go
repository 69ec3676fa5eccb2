package broker

import (
	"errors"
	"fmt"
	"math"

	amqp "github.com/rabbitmq/amqp091-go"
)

// EnsureQueue declares a quorum queue, unless a queue of that name exists, whatever its kind.
func EnsureQueue(conn *amqp.Connection, name string) error {
	// RabbitMQ 4 drops a message after 20 deliveries by default. Its -1 for "no limit" is an ordinary number to 3.x,
	// so the limit is one that is never reached.
	arguments := amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum, "x-delivery-limit": int32(math.MaxInt32)}
	return ensure(conn, "queue "+name, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	}, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
}

// EnsureExchange declares a durable topic exchange, unless an exchange of that name exists.
func EnsureExchange(conn *amqp.Connection, name string) error {
	return ensure(conn, "exchange "+name, func(channel *amqp.Channel) error {
		return channel.ExchangeDeclarePassive(name, amqp.ExchangeTopic, true, false, false, false, nil)
	}, func(channel *amqp.Channel) error {
		return channel.ExchangeDeclare(name, amqp.ExchangeTopic, true, false, false, false, nil)
	})
}

func ensure(conn *amqp.Connection, what string, find, declare func(*amqp.Channel) error) error {
	err := onOwnChannel(conn, find)
	if hasCode(err, amqp.NotFound) {
		// Someone else may have declared it meanwhile, in another way.
		if err = onOwnChannel(conn, declare); hasCode(err, amqp.PreconditionFailed) && onOwnChannel(conn, find) == nil {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// onOwnChannel is for a call that may be refused, since a refusal closes the channel.
func onOwnChannel(conn *amqp.Connection, call func(*amqp.Channel) error) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := call(channel); err != nil {
		return err
	}
	return channel.Close()
}

func hasCode(err error, code int) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == code
}

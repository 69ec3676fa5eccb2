package main

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/client"
)

type message struct {
	Action   string          `json:"action,omitempty"`
	Series   string          `json:"series"`
	Key      string          `json:"key"`
	Payload  json.RawMessage `json:"payload,omitempty"`
	Priority client.Priority `json:"priority,omitempty"`
}

// queue is the producers' way to the broker.
type queue struct{ channel atomic.Pointer[amqp.Channel] }

// run keeps a channel open until ctx ends.
func (q *queue) run(ctx context.Context, url string) {
	for running := true; running; running = sleep(ctx, 200*time.Millisecond) {
		conn, err := amqp.Dial(url)
		if err != nil {
			continue
		}
		if channel, err := confirmingChannel(conn); err == nil {
			q.channel.Store(channel)
			within(ctx, 24*time.Hour, channel.IsClosed)
			q.channel.Store(nil)
		}
		_ = conn.CloseDeadline(time.Now().Add(time.Second))
	}
}

// confirmingChannel fails until a node has declared the queue: the broker confirms what it cannot route, too.
func confirmingChannel(conn *amqp.Connection) (*amqp.Channel, error) {
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	} else if _, err := channel.QueueDeclarePassive(queueName, true, false, false, false, nil); err != nil {
		return nil, err
	}
	return channel, channel.Confirm(false)
}

// publish repeats a message until the broker confirms it.
func (q *queue) publish(ctx context.Context, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return await(ctx, "the broker has confirmed "+m.Key, func() error {
		channel := q.channel.Load()
		if channel == nil {
			sleep(ctx, 400*time.Millisecond)
			return errors.New("there is no connection")
		}
		confirm, err := channel.PublishWithDeferredConfirm("", queueName, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
		if err != nil {
			return err
		}
		timely, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if confirmed, _ := confirm.WaitContext(timely); !confirmed {
			return errors.New("there was no confirm")
		}
		return nil
	})
}

package broker_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/internal/broker"
	. "github.com/gapless/gapless/internal/testenv"
)

var servers Servers

func TestMain(m *testing.M) {
	status := m.Run()
	servers.Close()
	os.Exit(status)
}

// setUp gives the test a queue of its name, which the publisher declares.
func setUp(t *testing.T, url string) (*broker.Publisher, *amqp.Channel) {
	t.Helper()
	publisher := broker.NewPublisher(url, "test", func(conn *amqp.Connection) error { return broker.EnsureQueue(conn, t.Name()) })
	t.Cleanup(publisher.Close)
	conn := Must(broker.Dial(t.Context(), servers.Rabbit(t).URL(), "test"))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return publisher, Must(conn.Channel())(t)
}

func message(queue, id string, size int) broker.Message {
	return broker.Message{RoutingKey: queue, Publishing: amqp.Publishing{MessageId: id, Body: make([]byte, size)}}
}

func expect(t *testing.T, results []error, want ...error) {
	t.Helper()
	if !slices.EqualFunc(results, want, errors.Is) {
		t.Fatalf("got %v, want %v", results, want)
	}
}

func TestEachMessageGetsItsOwnResult(t *testing.T) {
	publisher, channel := setUp(t, servers.Rabbit(t).URL())
	queue := t.Name()
	expect(t, publisher.Publish(t.Context(), []broker.Message{
		message(queue, "a", 1), message("nowhere", "b", 1), message(queue, "c", RabbitMaxMessage+1),
		message(queue, "d", 1), message(queue, strings.Repeat("e", 256), 1), message(queue, "f", 1),
	}), nil, broker.ErrUnroutable, broker.ErrRefused, nil, broker.ErrRefused, nil)

	var ids []string
	for {
		delivery, found, err := channel.Get(queue, true)
		if Check(t, err); !found {
			break
		}
		Equal(t, "delivery mode", delivery.DeliveryMode, amqp.Persistent)
		ids = append(ids, delivery.MessageId)
	}
	Equal(t, "messages", slices.Compact(ids), []string{"a", "d", "f"})
}

func TestAnExistingQueueIsUsedAndADeletedOneComesBack(t *testing.T) {
	publisher, channel := setUp(t, servers.Rabbit(t).URL())
	Must(channel.QueueDeclare(t.Name(), true, false, false, false, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}))(t)
	one := []broker.Message{message(t.Name(), "a", 1)}
	expect(t, publisher.Publish(t.Context(), one), nil)
	expect(t, publisher.Publish(t.Context(), one), broker.ErrNacked)
	Must(channel.QueueDelete(t.Name(), false, false, false))(t)
	expect(t, publisher.Publish(t.Context(), one), broker.ErrUnroutable)
	expect(t, publisher.Publish(t.Context(), one), nil)
}

func TestADeclaredQueueKeepsAMessageHoweverOftenItComesBack(t *testing.T) {
	publisher, channel := setUp(t, servers.Rabbit(t).URL())
	expect(t, publisher.Publish(t.Context(), []broker.Message{message(t.Name(), "a", 1)}), nil)
	for range 30 {
		Eventually(t, "the message is delivered again", func() bool {
			delivery, found, err := channel.Get(t.Name(), false)
			Check(t, err)
			return found && delivery.Reject(true) == nil
		})
	}
}

func TestPublishEndsWithItsContextWhenTheBrokerStopsReading(t *testing.T) {
	rabbit := servers.Rabbit(t)
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	upstream := Must(new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strconv.Itoa(rabbit.Port)))(t)
	defer upstream.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if conn, err := listener.Accept(); err == nil {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go func() { _, _ = io.Copy(conn, upstream) }()
			_, _ = io.CopyN(upstream, conn, 1<<20)
		}
	}()
	publisher, _ := setUp(t, "amqp://"+listener.Addr().String())
	results := publisher.Publish(ctx, slices.Repeat([]broker.Message{message(t.Name(), "a", RabbitMaxMessage)}, 8))
	expect(t, results, slices.Repeat([]error{context.Canceled}, 8)...)
}

func TestErrorsHideThePassword(t *testing.T) {
	address := "127.0.0.1:" + strconv.Itoa(servers.Rabbit(t).Port)
	for _, start := range []string{"amqp://guest:4711 ", "amqp://guest:4711%", "amqp://127.0.0.1:4711/x", "http://guest:4711"} {
		if _, err := broker.Dial(t.Context(), start+"@"+address, "test"); err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s: %v", start, err)
		}
	}
}

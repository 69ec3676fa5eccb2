package broker_test

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/internal/broker"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAConsumerThatHoldsTooManyBytesGetsNoMoreUntilItReleasesThem(t *testing.T) {
	t.Parallel()
	const messages, size = 20, 1 << 20
	rabbit, queue := servers.Rabbit(t), rand.Text()
	conn, held, err := broker.DialWithBackpressure(t.Context(), rabbit.URL(), "a test", 2*size)
	Check(t, err)
	defer held.Close()
	Check(t, broker.EnsureQueue(conn, queue))
	channel := Must(conn.Channel())(t)
	deliveries := Must(channel.Consume(queue, "", false, false, false, false, nil))(t)

	held.Hold(3 * size)
	Check(t, rabbit.Publish(t.Context(), queue, slices.Repeat([]amqp.Publishing{{Body: make([]byte, size)}}, messages)...))
	select {
	case <-deliveries:
		t.Fatal("a whole message was read")
	case <-time.After(200 * time.Millisecond):
	}
	held.Release(3 * size)
	for range messages {
		Equal(t, "bytes", len((<-deliveries).Body), size)
	}
}

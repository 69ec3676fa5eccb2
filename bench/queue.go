package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

func brokerSettings(rabbit *testenv.Rabbit, queue string) string {
	return fmt.Sprintf("rabbitmq: {url: %q, queue: %s}", rabbit.URL(), queue)
}

func message(key string, payload []byte) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: fmt.Appendf(nil, `{"series":%q,"key":%q,"payload":%s}`, series, key, payload)}
}

func (b *bench) queueIntake(ctx context.Context) {
	rabbit := must(testenv.StartRabbit())
	defer rabbit.Remove()
	b.compare(ctx, "Intake from a full quorum queue",
		contender{"the baseline's drain", b.size(4000), b.baseline(0)},
		contender{"gapless, until stored", b.size(50_000), b.consume(rabbit, false)},
		contender{"gapless, until issued", b.size(50_000), b.consume(rabbit, true)})
}

// consume times a node from its start, before a queue that was filled while it was down.
func (b *bench) consume(rabbit *testenv.Rabbit, issue bool) func(context.Context, int) time.Duration {
	return func(ctx context.Context, documents int) (elapsed time.Duration) {
		queue := rand.Text()
		b.withCluster(setup{concurrency: 1024, more: brokerSettings(rabbit, queue)}, func(c cluster) {
			if !issue {
				must(c.Pause(ctx, series, ""))
			}
			until("the queue exists", func() bool { return rabbit.Publish(ctx, queue) == nil })
			check(c.Stop(syscall.SIGTERM))
			messages := make([]amqp.Publishing, documents)
			for i := range messages {
				messages[i] = message(fmt.Sprint("order-", i), b.payload)
			}
			check(rabbit.Publish(ctx, queue, messages...))
			b.checkpoint()
			began := time.Now()
			check(c.Start())
			until("the last message is stored", func() bool {
				time.Sleep(20 * time.Millisecond)
				_, err := c.Get(ctx, series, fmt.Sprint("order-", documents-1), 0)
				return err == nil && (!issue || b.target.count() == documents && c.issued(ctx, series) == documents)
			})
			elapsed = time.Since(began)
			if counts := must(c.Series(ctx, series)).Counts; counts[client.Queued]+counts[client.Issued] != int64(documents) {
				check(fmt.Errorf("not every message is a document: %v", counts))
			}
		})
		return elapsed
	}
}

package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

func (b *bench) idleLatency(ctx context.Context) {
	rows := [][]any{{"the call itself", "submission to issued", "difference", "p99"}}
	for _, sqlite := range []bool{false, true} {
		b.withCluster(setup{sqlite: sqlite}, func(c cluster) {
			var calls, issues []time.Duration
			for i := range b.size(300) {
				time.Sleep(10 * time.Millisecond)
				began := time.Now()
				check(b.target.send(ctx, 0, b.payload))
				calls, began = append(calls, time.Since(began)), time.Now()
				d, _, err := c.Submit(ctx, series, client.Submission{Key: fmt.Sprint(i), Payload: b.payload}, client.MaxWait)
				if issues = append(issues, time.Since(began)); err != nil || d.Status != client.Issued {
					check(fmt.Errorf("the document is not issued: %+v, %w", d, err))
				}
			}
			call, issue := quantile(calls, 0.5), quantile(issues, 0.5)
			rows = append(rows, []any{databaseName(sqlite), call, issue, issue - call, quantile(issues, 0.99)})
		})
	}
	printTable("One document on an idle node", rows...)
}

func databaseName(sqlite bool) string {
	if sqlite {
		return "SQLite"
	}
	return "PostgreSQL"
}

// stamped is a payload that tells the target when it was submitted.
func stamped(filler []byte) []byte {
	return fmt.Appendf(nil, `{"submitted":%q,"rest":%s}`, time.Now().Format(time.RFC3339Nano), filler)
}

// waits collects how long stamped documents took to reach the target.
type waits struct {
	mu    sync.Mutex
	times []time.Duration
}

func (w *waits) watch(body []byte) {
	if submitted, err := time.Parse(time.RFC3339Nano, member(body, "submitted")); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.times = append(w.times, time.Since(submitted))
	}
}

func (w *waits) take() (times []time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	times, w.times = w.times, nil
	return times
}

func (b *bench) priority(ctx context.Context) {
	rabbit := must(testenv.StartRabbit())
	defer rabbit.Remove()
	b.target.slowly(slowCall, func() {
		b.withCluster(setup{more: brokerSettings(rabbit, "priority")}, func(c cluster) {
			c.submit(ctx, load{series: series, count: b.size(40_000), payload: b.payload, priority: client.Bulk})
			rows := [][]any{{"median", "p99", "longest"}}
			rows = append(rows, c.clicks("by HTTP", func(key string) error {
				_, _, err := c.Submit(ctx, series, client.Submission{Key: key, Payload: stamped(b.payload), Priority: client.Interactive}, 0)
				return err
			}))
			check(rabbit.WithChannel(func(channel *amqp.Channel) error {
				rows = append(rows, c.clicks("by RabbitMQ", func(key string) error {
					return channel.PublishWithContext(ctx, "", "priority.interactive", false, false, message(key, stamped(b.payload)))
				}))
				return nil
			}))
			printTable("An interactive document's wait behind 40,000 bulk ones", rows...)
			c.flood(ctx)
		})
	})
}

// clicks submits 20 documents a second.
func (c cluster) clicks(way string, submit func(key string) error) []any {
	var seen waits
	c.target.watch.Store(new(seen.watch))
	defer c.target.watch.Store(nil)
	var times []time.Duration
	for i := range c.size(400) {
		check(submit(fmt.Sprint(way, i)))
		time.Sleep(50 * time.Millisecond)
	}
	until("every click is sent", func() bool { times = append(times, seen.take()...); return len(times) == c.size(400) })
	return []any{way, quantile(times, 0.5), quantile(times, 0.99), quantile(times, 1)}
}

// flood counts what is sent while more interactive work waits than the target can take.
func (c cluster) flood(ctx context.Context) {
	c.submit(ctx, load{series: series, stem: "flood", count: c.size(10_000), payload: []byte(`{"flood":"yes"}`), priority: client.Interactive})
	var interactive, bulk atomic.Int64
	c.target.watch.Store(new(func(body []byte) {
		if member(body, "flood") != "" {
			interactive.Add(1)
		} else {
			bulk.Add(1)
		}
	}))
	defer c.target.watch.Store(nil)
	time.Sleep(time.Duration(c.size(10_000)) * time.Millisecond)
	printTable("Sends under a flood of interactive work", []any{"interactive", "bulk"}, []any{"", interactive.Load(), bulk.Load()})
}

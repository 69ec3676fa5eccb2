package broker

import (
	"context"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Backpressure stops a connection's reading while its consumer holds too many bytes. RabbitMQ limits what it sends ahead
// only by the number of messages.
type Backpressure struct {
	net.Conn
	limit int

	changed *sync.Cond
	held    int
	ended   bool
}

// DialWithBackpressure is Dial for a consumer.
func DialWithBackpressure(ctx context.Context, url, purpose string, limit int) (*amqp.Connection, *Backpressure, error) {
	b := &Backpressure{limit: limit, changed: sync.NewCond(new(sync.Mutex))}
	conn, _, err := dial(ctx, url, purpose, func(socket net.Conn) net.Conn {
		b.Conn = socket
		return b
	})
	return conn, b, err
}

// Hold counts the bytes of a whole message that has arrived.
func (b *Backpressure) Hold(bytes int) { b.change(func() { b.held += bytes }) }

// Release undoes Hold.
func (b *Backpressure) Release(bytes int) { b.change(func() { b.held -= bytes }) }

// Close also ends a read that waits.
func (b *Backpressure) Close() error {
	b.change(func() { b.ended = true })
	return b.Conn.Close()
}

func (b *Backpressure) change(apply func()) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	apply()
	b.changed.Broadcast()
}

func (b *Backpressure) Read(buffer []byte) (int, error) {
	b.changed.L.Lock()
	waited := false
	for ; b.held > b.limit && !b.ended; waited = true {
		b.changed.Wait()
	}
	b.changed.L.Unlock()
	if waited {
		// The broker's heartbeats were not read meanwhile. The library sets its own deadline again at the next frame.
		_ = b.SetReadDeadline(time.Now().Add(dialTimeout))
	}
	return b.Conn.Read(buffer)
}

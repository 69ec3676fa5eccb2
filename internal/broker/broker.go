// Package broker holds the AMQP plumbing that intake, the exchange sink and the relay share.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	defaultQueue      = "gapless.documents"
	interactiveSuffix = ".interactive"
	// maxShortString is AMQP's limit on names and on most properties.
	maxShortString = 255
	dialTimeout    = 30 * time.Second
)

// Settings is the configuration's rabbitmq section. An empty URL means that there is no broker.
type Settings struct {
	URL   string `yaml:"url"`
	Queue string `yaml:"queue"`
}

// Complete fills in the default and checks the rest.
func (s *Settings) Complete() error {
	s.Queue = cmp.Or(s.Queue, defaultQueue)
	if limit := maxShortString - len(interactiveSuffix); len(s.Queue) > limit || strings.HasPrefix(s.Queue, "amq.") {
		return fmt.Errorf("queue must have at most %d bytes, and not start with \"amq.\"", limit)
	}
	if s.URL == "" {
		return nil
	}
	return checkURL(s.URL)
}

// InteractiveQueue names the second intake queue.
func (s Settings) InteractiveQueue() string { return s.Queue + interactiveSuffix }

// checkURL drops the parser's error, which quotes the URL.
func checkURL(url string) error {
	_, err := amqp.ParseURI(url)
	_, rest, hasHost := strings.Cut(url, "://")
	// An unescaped password would be taken for a host or a port, and shown as one.
	end := strings.IndexAny(rest, "/?#")
	if err != nil || !hasHost || end >= 0 && strings.Contains(rest[end:], "@") {
		return errors.New("url must be amqp://USER:PASSWORD@HOST:PORT/VHOST or amqps://..., with special characters percent-encoded")
	}
	return nil
}

// Dial opens a connection that the broker lists under purpose. ctx ends the attempt, but not the connection that it
// has made. A lost connection stays lost: the library's own recovery could let a late ack hit another message.
func Dial(ctx context.Context, url, purpose string) (*amqp.Connection, error) {
	conn, _, err := dial(ctx, url, purpose, nil)
	return conn, err
}

// dial also returns the socket, since closing that is the only way to interrupt the library. wrap may be nil.
func dial(ctx context.Context, url, purpose string, wrap func(net.Conn) net.Conn) (conn *amqp.Connection, socket net.Conn, err error) {
	if err := checkURL(url); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	keepSocket := func() bool { return true }
	config := amqp.Config{Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName("gapless " + purpose)
	config.Dial = func(network, address string) (_ net.Conn, err error) {
		if socket, err = new(net.Dialer).DialContext(ctx, network, address); err == nil {
			if wrap != nil {
				socket = wrap(socket)
			}
			opened := socket
			keepSocket = context.AfterFunc(ctx, func() { _ = opened.Close() })
		}
		return socket, err
	}
	conn, err = amqp.DialConfig(url, config)
	if !keepSocket() {
		err = ctx.Err()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("connecting to RabbitMQ: %w", err)
	}
	return conn, socket, nil
}

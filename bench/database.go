package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gapless/gapless/internal/testenv"
)

// database is an empty one, until drop is called.
type database struct {
	// url is the contender's, and direct leads past any delay.
	url, direct string
	drop        func()
	// bypass turns the delay off, for setting up.
	bypass *atomic.Bool
}

// newDatabase puts a round trip between it and the contender, unless that is 0.
func (b *bench) newDatabase(roundTrip time.Duration) database {
	url := must(b.postgres.NewDatabase())
	drop := func() {
		name, _, _ := strings.Cut(path.Base(url), "?")
		check(testenv.Exec(b.postgres.URL("postgres"), "DROP DATABASE "+name+" WITH (FORCE)"))
	}
	bypass := new(atomic.Bool)
	if roundTrip == 0 {
		return database{url, url, drop, bypass}
	}
	server := fmt.Sprint("127.0.0.1:", b.postgres.Port)
	listener := must(new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0"))
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go delay(near, must(new(net.Dialer).DialContext(context.Background(), "tcp", server)), roundTrip, bypass)
		}
	}()
	return database{strings.Replace(url, server, listener.Addr().String(), 1), url, func() { check(listener.Close()); drop() }, bypass}
}

// delay holds back what goes to the server, without limiting how much is on its way.
func delay(near, far net.Conn, roundTrip time.Duration, bypass *atomic.Bool) {
	type packet struct {
		due   time.Time
		bytes []byte
	}
	packets := make(chan packet, 256)
	go func() {
		defer far.Close()
		for p := range packets {
			if !bypass.Load() {
				time.Sleep(time.Until(p.due))
			}
			_, _ = far.Write(p.bytes) // the other direction notices a closed connection
		}
	}()
	go func() {
		defer near.Close()
		_, _ = io.Copy(near, far)
	}()
	defer close(packets)
	for buffer := make([]byte, 256<<10); ; {
		n, err := near.Read(buffer)
		if err != nil {
			return
		}
		packets <- packet{time.Now().Add(roundTrip), append([]byte(nil), buffer[:n]...)}
	}
}

// checkpoint keeps the writes of setting up out of what is timed.
func (b *bench) checkpoint() { check(testenv.Exec(b.postgres.URL("postgres"), `CHECKPOINT`)) }

func (d database) number(ctx context.Context, query string) (number int64) {
	conn := must(pgx.Connect(ctx, d.direct))
	defer conn.Close(ctx)
	check(conn.QueryRow(ctx, query).Scan(&number))
	return number
}

// roundTrip is the median that a contender sees.
func (d database) roundTrip(ctx context.Context) time.Duration {
	conn := must(pgx.Connect(ctx, d.url))
	defer conn.Close(ctx)
	times := make([]time.Duration, 200)
	for i := range times {
		began := time.Now()
		check(conn.Ping(ctx))
		times[i] = time.Since(began)
	}
	return quantile(times, 0.5)
}

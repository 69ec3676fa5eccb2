package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gapless/gapless/internal/testenv"
)

const (
	peerWorkers     = 64
	peerConnections = "&pool_max_conns=8"
)

const baselineSchema = `
	CREATE TABLE counters (id int PRIMARY KEY, last bigint NOT NULL);
	CREATE TABLE documents (id bigserial PRIMARY KEY, key text UNIQUE, status text NOT NULL, number bigint UNIQUE, payload bytea NOT NULL);
	CREATE TABLE events (id bigserial PRIMARY KEY, document_id bigint NOT NULL, kind text NOT NULL);
	ALTER TABLE documents ALTER COLUMN payload SET STORAGE EXTERNAL;
	INSERT INTO counters VALUES (1, 0)`

// peer is the tables that the baseline, River and DBOS share.
type peer struct {
	*bench
	database
	pool *pgxpool.Pool
}

// withPeer queues documents with the ids from 1, and afterwards demands that total were sent.
func (b *bench) withPeer(ctx context.Context, roundTrip time.Duration, queued, total int, work func(peer) time.Duration) time.Duration {
	p := peer{bench: b, database: b.newDatabase(roundTrip)}
	defer p.drop()
	check(testenv.Exec(p.direct, baselineSchema))
	p.pool = must(pgxpool.New(ctx, p.url+peerConnections))
	defer p.pool.Close()
	must(p.pool.Exec(ctx, `INSERT INTO documents (status, payload) SELECT 'queued', $2 FROM generate_series(1, $1)`, queued, b.payload))
	b.checkpoint()
	elapsed := work(p)
	b.target.require(total)
	return elapsed
}

// baseline is the usual correct design: one row lock per document, and no lock during the call. Its workers are
// handed their documents' ids, so it pays nothing for finding work.
func (b *bench) baseline(roundTrip time.Duration) func(context.Context, int) time.Duration {
	return func(ctx context.Context, documents int) time.Duration {
		return b.withPeer(ctx, roundTrip, documents, documents, func(p peer) time.Duration { return inParallel(ctx, peerWorkers, documents, p.issue) })
	}
}

func (p peer) issue(ctx context.Context, id int64) error {
	number, payload, err := p.reserve(ctx, id)
	if err != nil {
		return err
	}
	return p.sendAndRecord(ctx, id, number, payload)
}

func (p peer) reserve(ctx context.Context, id int64) (number int64, payload []byte, err error) {
	err = pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `SELECT payload FROM documents WHERE id = $1 AND status = 'queued' FOR UPDATE`, id).Scan(&payload); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, `SELECT last + 1 FROM counters WHERE id = 1 FOR UPDATE`).Scan(&number); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE counters SET last = $1 WHERE id = 1`, number); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE documents SET status = 'sending', number = $2 WHERE id = $1`, id, number)
		return err
	})
	return number, payload, err
}

func (p peer) sendAndRecord(ctx context.Context, id, number int64, payload []byte) error {
	if err := p.target.send(ctx, number, payload); err != nil {
		return err
	}
	_, err := p.pool.Exec(ctx, `WITH issued AS (UPDATE documents SET status = 'issued' WHERE id = $1 RETURNING id)
		INSERT INTO events (document_id, kind) SELECT id, 'issued' FROM issued`, id)
	return err
}

// baselinePath puts a server before the baseline, which stores each submission with one statement and parses nothing,
// and a loop behind it, which posts events 32 at a time and deletes them a page at a time. Each has its own connections.
func (b *bench) baselinePath(ctx context.Context, documents int) time.Duration {
	return b.withPeer(ctx, 0, 0, documents, func(p peer) time.Duration {
		edges, stored := must(pgxpool.New(ctx, p.url+peerConnections)), make(chan int64, documents)
		defer edges.Close()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, id := must(io.ReadAll(r.Body)), int64(0)
			check(edges.QueryRow(ctx, `INSERT INTO documents (key, status, payload) VALUES ($1, 'queued', $2) ON CONFLICT DO NOTHING RETURNING id`,
				member(body, "key"), b.payload).Scan(&id))
			stored <- id
			w.WriteHeader(http.StatusAccepted)
		}))
		defer server.Close()
		var loops sync.WaitGroup
		defer loops.Wait()
		loops.Go(func() {
			inParallel(ctx, peerWorkers, documents, func(ctx context.Context, _ int64) error { return p.issue(ctx, <-stored) })
		})
		loops.Go(func() { p.deliverEvents(ctx, edges, documents) })
		return b.submitSingly(ctx, server.URL, documents)
	})
}

func (p peer) deliverEvents(ctx context.Context, pool *pgxpool.Pool, total int) {
	const page, posters = 1000, 32
	for ; p.target.events.Load() < int64(total); time.Sleep(10 * time.Millisecond) {
		ids := must(pgx.CollectRows(must(pool.Query(ctx, `SELECT id FROM events ORDER BY id LIMIT $1`, page)), pgx.RowTo[int64]))
		inParallel(ctx, posters, len(ids), func(ctx context.Context, i int64) error {
			_, err := p.target.post(ctx, p.target.URL+"/events", fmt.Appendf(nil, `{"id":%d}`, ids[i-1]))
			return err
		})
		must(pool.Exec(ctx, `DELETE FROM events WHERE id = ANY($1)`, ids))
	}
}

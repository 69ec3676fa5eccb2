package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gapless/gapless/internal/testenv"
)

const baselineSchema = `
	CREATE TABLE counters (id int PRIMARY KEY, last bigint NOT NULL);
	CREATE TABLE documents (id bigint PRIMARY KEY, status text NOT NULL, number bigint UNIQUE, payload bytea NOT NULL);
	CREATE TABLE events (id bigserial PRIMARY KEY, document_id bigint NOT NULL, kind text NOT NULL);
	ALTER TABLE documents ALTER COLUMN payload SET STORAGE EXTERNAL;
	INSERT INTO counters VALUES (1, 0)`

// drainBaseline is the usual correct design: one row lock per document, and no lock during the call. Its workers
// are handed their documents' ids, so it pays nothing for finding work.
func (b *bench) drainBaseline(ctx context.Context, documents int) (time.Duration, error) {
	url, err := b.postgres.NewDatabase()
	if err == nil {
		err = testenv.Exec(url, baselineSchema)
	}
	if err != nil {
		return 0, err
	}
	pool, err := pgxpool.New(ctx, url+"&pool_max_conns=8")
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	if _, err := pool.Exec(ctx, `INSERT INTO documents SELECT id, 'queued', NULL, $2 FROM generate_series(1, $1) id`, documents, b.payload); err != nil {
		return 0, err
	}
	if err := testenv.Exec(url, `CHECKPOINT`); err != nil {
		return 0, err
	}
	return inParallel(ctx, documents, func(ctx context.Context, id int64) error {
		number, payload, err := reserveOne(ctx, pool, id)
		if err == nil {
			err = b.target.send(ctx, number, payload)
		}
		if err == nil {
			_, err = pool.Exec(ctx, `WITH issued AS (UPDATE documents SET status = 'issued' WHERE id = $1 RETURNING id)
				INSERT INTO events (document_id, kind) SELECT id, 'issued' FROM issued`, id)
		}
		return err
	})
}

func reserveOne(ctx context.Context, pool *pgxpool.Pool, id int64) (number int64, payload []byte, err error) {
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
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

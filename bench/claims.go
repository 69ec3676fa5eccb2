package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gapless/gapless/internal/testenv"
)

func (b *bench) claims(ctx context.Context) {
	for _, state := range []string{"open", "taken"} {
		capacity := func(claims int) int { return map[string]int{"open": claims, "taken": 1}[state] }
		b.compare(ctx, "Claims on one resource that is "+state,
			contender{"one transaction for each", b.size(6000), func(ctx context.Context, claims int) time.Duration {
				return b.claimOneByOne(ctx, claims, capacity(claims))
			}},
			contender{"gapless", b.size(50_000), b.timed(setup{}, func(c cluster, ctx context.Context, claims int) time.Duration {
				must(c.PutResource(ctx, "prize", int64(capacity(claims))))
				return b.race(ctx, c.URL+"/v1/resources/prize/claims", claims, capacity(claims))
			})})
	}
}

// race demands exactly capacity winners.
func (b *bench) race(ctx context.Context, url string, claims, capacity int) time.Duration {
	const claimants = 256
	var won, taken atomic.Int64
	elapsed := inParallel(ctx, claimants, claims, func(ctx context.Context, i int64) error {
		status, err := b.target.post(ctx, url, fmt.Appendf(nil, `{"claimant":"player-%d"}`, i))
		switch status {
		case http.StatusCreated:
			won.Add(1)
		case http.StatusConflict:
			taken.Add(1)
		}
		return err
	})
	if won.Load() != int64(capacity) || taken.Load() != int64(claims-capacity) {
		check(fmt.Errorf("%d won and %d were too late, of %d claims for %d places", won.Load(), taken.Load(), claims, capacity))
	}
	return elapsed
}

// claimOneByOne is the usual design behind a bare server: lock the row, look for an earlier win, write, commit.
func (b *bench) claimOneByOne(ctx context.Context, claims, capacity int) time.Duration {
	db := b.newDatabase(0)
	defer db.drop()
	check(testenv.Exec(db.url, fmt.Sprintf(`CREATE TABLE resources (id int PRIMARY KEY, capacity int, winners int);
		CREATE TABLE claims (claimant text PRIMARY KEY, rank int UNIQUE); INSERT INTO resources VALUES (1, %d, 0)`, capacity)))
	pool := must(pgxpool.New(ctx, db.url+peerConnections))
	defer pool.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		claimant, status := member(must(io.ReadAll(r.Body)), "claimant"), http.StatusConflict
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
			var open, winner bool
			check(tx.QueryRow(ctx, `SELECT winners < capacity FROM resources WHERE id = 1 FOR UPDATE`).Scan(&open))
			if check(tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM claims WHERE claimant = $1)`, claimant).Scan(&winner)); winner {
				status = http.StatusOK
			} else if open {
				status = http.StatusCreated
				_, err = tx.Exec(ctx, `WITH r AS (UPDATE resources SET winners = winners + 1 WHERE id = 1 RETURNING winners) INSERT INTO claims SELECT $1, winners FROM r`, claimant)
			}
			return err
		}))
		w.WriteHeader(status)
	}))
	defer server.Close()
	return b.race(ctx, server.URL, claims, capacity)
}

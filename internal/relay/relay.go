// Package relay moves a producer's outbox table to the intake queues, at least once; see docs/relay.md.
package relay

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/internal/backoff"
	"github.com/gapless/gapless/internal/broker"
	"github.com/gapless/gapless/internal/sleep"
)

const (
	maxBatch           = 10_000
	minLockTimeout     = 2 * time.Second
	minRetry, maxRetry = 100 * time.Millisecond, 3 * time.Second
	pruneInterval      = time.Minute
	// poisonRetry is when poison rows are tried again, in case someone has mended them.
	poisonRetry = 5 * time.Minute
)

// Options are a relay's settings.
type Options struct {
	// Source is a postgres:// or mysql:// URL.
	Source string
	Table  Table
	// Broker must be complete.
	Broker broker.Settings

	Batch int
	// Poll is the pause when nothing is pending.
	Poll time.Duration
	// LockTimeout is how long a frozen relay keeps its rows.
	LockTimeout time.Duration
	// Retention is how long published rows are kept; 0 is for ever.
	Retention time.Duration
	// Once ends the relay when nothing is left to publish or prune.
	Once bool

	// Rewrite, if set, changes each message before it is published. An error makes the row a poison row. It is
	// logged, so it must not quote the message.
	Rewrite func(body []byte) ([]byte, error)
	Log     *slog.Logger
}

func (o Options) check() error {
	switch {
	case o.Batch < 1 || o.Batch > maxBatch:
		return fmt.Errorf("the batch is %d; use 1 to %d", o.Batch, maxBatch)
	case o.Poll <= 0:
		return errors.New("the poll interval must be more than 0")
	case o.LockTimeout < minLockTimeout:
		return fmt.Errorf("the lock timeout must be at least %s", minLockTimeout)
	case o.Retention != 0 && o.Retention < time.Second:
		return errors.New("the retention must be at least 1s, or 0 to keep rows forever")
	}
	return nil
}

type relay struct {
	Options
	outbox    *outbox
	publisher *broker.Publisher

	inspected                    bool
	databaseOutage, brokerOutage outage
	published                    int
	poisoned                     []string
	retryPoisonedAt, pruneAt     time.Time
}

// Run relays until ctx ends, and returns how many poison rows it leaves behind. It waits outages out, so an error
// always means a mistake in the options or the table.
func Run(ctx context.Context, options Options) (poisoned int, err error) {
	table, err := options.Table.quoted(options.Source)
	if err = errors.Join(err, options.check()); err != nil {
		return 0, err
	}
	db, err := table.open(options.Source, options.LockTimeout)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	r := &relay{
		Options: options,
		outbox: &outbox{
			quotedTable: table, db: db, lockTimeout: options.LockTimeout, retention: options.Retention,
			mayLackPublishedAt: options.Table.Status != "" && options.Table.PublishedAt == "",
		},
		databaseOutage: outage{log: options.Log, part: "the database"},
		brokerOutage:   outage{log: options.Log, part: "the broker"},
	}
	r.publisher = broker.NewPublisher(r.Broker.URL, "relay", func(conn *amqp.Connection) error {
		return errors.Join(broker.EnsureQueue(conn, r.Broker.Queue), broker.EnsureQueue(conn, r.Broker.InteractiveQueue()))
	})
	defer r.publisher.Close()
	if err := r.run(ctx); err != nil {
		return 0, fmt.Errorf("table %s: %w", r.Table.Name, err)
	}
	r.Log.Info("stopped", "published", r.published, "poison_rows", len(r.poisoned))
	return len(r.poisoned), nil
}

// outcome is what a round found.
type outcome int

const (
	busy outcome = iota
	idle
	failed
)

func (r *relay) run(ctx context.Context) error {
	for failures := 0; ctx.Err() == nil; {
		round := r.round
		if !r.inspected {
			round = r.inspect
		}
		switch found, err := round(ctx); {
		case err != nil:
			return err
		case found == failed:
			sleep.For(ctx, backoff.Exponential(minRetry, maxRetry, failures))
			failures++
		case found == busy:
			failures = 0
		case r.Once:
			return nil
		default:
			failures = 0
			// Only when idle, so that however many there are, they cannot keep sound rows waiting for ever.
			if time.Now().After(r.retryPoisonedAt) {
				r.poisoned = nil
			}
			sleep.For(ctx, r.Poll)
		}
	}
	return nil
}

// inspect is the only time that a refusal ends the relay. Later, a missing table is taken for a migration under way.
func (r *relay) inspect(ctx context.Context) (outcome, error) {
	bounded, cancel := context.WithTimeout(ctx, r.LockTimeout)
	defer cancel()
	err := r.outbox.inspect(bounded)
	if isMistake(err) {
		return failed, err
	}
	if r.inspected = works(ctx, &r.databaseOutage, err); !r.inspected {
		return failed, nil
	}
	r.Log.Info("relaying", "table", r.Table.Name, "queue", r.Broker.Queue)
	return busy, nil
}

func (r *relay) round(ctx context.Context) (outcome, error) {
	// No rows are locked for a broker that is known to be down.
	if err := r.connect(ctx); err != nil && !works(ctx, &r.brokerOutage, err) {
		return failed, nil
	}
	claimed, brokerErr, databaseErr := r.moveBatch(ctx)
	if errors.Is(databaseErr, errAmbiguousID) {
		return failed, databaseErr
	}
	if !works(ctx, &r.databaseOutage, databaseErr) || !works(ctx, &r.brokerOutage, brokerErr) {
		return failed, nil
	}
	if moreToPrune := r.prune(ctx); moreToPrune || claimed > 0 {
		return busy, nil
	}
	return idle, nil
}

func (r *relay) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.LockTimeout)
	defer cancel()
	return r.publisher.Connect(ctx)
}

// works reports a part's state, unless it was a stop that cut the work short.
func works(ctx context.Context, part *outage, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	part.observe(err)
	return err == nil
}

// prune deletes one batch if it is time to. Its failure, a foreign key for one, must not hold up publishing.
func (r *relay) prune(ctx context.Context) (more bool) {
	if r.Retention == 0 || time.Now().Before(r.pruneAt) {
		return false
	}
	bounded, cancel := context.WithTimeout(ctx, r.LockTimeout)
	defer cancel()
	var deleted int
	err := r.outbox.transact(bounded, func(tx *sql.Tx) (err error) {
		deleted, err = r.outbox.prune(bounded, tx, r.Batch)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("published rows could not be pruned", "error", err.Error())
	}
	if more = err == nil && deleted == r.Batch; !more {
		r.pruneAt = time.Now().Add(min(pruneInterval, r.Retention))
	}
	return more
}

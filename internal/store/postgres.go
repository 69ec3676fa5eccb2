package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/gapless/gapless/internal/fault"
)

const (
	uniqueViolation       = "23505"
	lockNotAvailable      = "55P03"
	insufficientPrivilege = "42501"
	// genericWarning is all that tells of a commit whose wait for a synchronous standby was cancelled.
	genericWarning = "01000"
	warnedKey      = "warned"
	migrationLock  = 0x6761706c657373 // "gapless"
)

// Every query here is meant to follow an index from a few rows. The live tables swing between empty and huge faster
// than their statistics, so the planner is given no other choice. All settings end with the transaction.
const planSettings = `set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
	set_config('enable_material', 'off', true), set_config('jit', 'off', true),
	set_config('max_parallel_workers_per_gather', '0', true), set_config('plan_cache_mode', 'force_generic_plan', true)`

// A frozen node loses its locks, and a database set to commit lazily does not do so for us.
const writeSettings = `set_config('idle_in_transaction_session_timeout', '5s', true),
	set_config('application_name', 'gapless write', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

var postgresOpenings = map[mode][]statement{
	reading:        {{sql: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`}, {sql: `SELECT ` + planSettings}},
	waiting:        beginWrite(LongWait),
	waitingBriefly: beginWrite(BriefWait),
	skipping:       beginWrite(BriefWait),
}

func beginWrite(lockTimeout time.Duration) []statement {
	return []statement{
		{sql: `BEGIN ISOLATION LEVEL READ COMMITTED`},
		{sql: fmt.Sprintf(`SELECT %s, %s, set_config('lock_timeout', '%d', true)`, planSettings, writeSettings, lockTimeout.Milliseconds())},
	}
}

// evictFrozen ends writers that froze halfway through a message, where the idle timeout does not run.
const evictFrozen = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE datname = current_database() AND usename = current_user AND application_name = 'gapless write'
	AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < clock_timestamp() - interval '5 seconds'`

type postgres struct {
	pool *pgxpool.Pool
	// timeline is currentTimeline where the server has it, and else recordedTimeline.
	timeline string
	*vacuumer
}

func openPostgres(ctx context.Context, url string, prepare func(schema) error) (*postgres, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fault.New(fault.Invalid, "database is not a usable postgres:// URL") // the cause may quote the password
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 3 * time.Second
	}
	config.ConnConfig.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Code == genericWarning && conn.CustomData() != nil {
			conn.CustomData()[warnedKey] = notice.Message
		}
	}
	if err := preparePostgres(ctx, config.ConnConfig, prepare); err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	timeline, err := chooseTimeline(ctx, pool)
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("reading PostgreSQL's timeline: %w", err)
	}
	return &postgres{pool, timeline, startVacuumer(pool)}, nil
}

// preparePostgres holds a transaction's lock on a second connection, since a session's would not survive PgBouncer.
func preparePostgres(ctx context.Context, config *pgx.ConnConfig, prepare func(schema) error) error {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	guard, err := db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("connecting to PostgreSQL: %w", err)
	}
	defer guard.Rollback() //nolint:errcheck // it only holds the lock
	if _, err := guard.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
		return fmt.Errorf("locking the database for migration: %w", err)
	}
	return prepare(schema{db, goose.DialectPostgres, "postgres", `SELECT to_regclass($1) IS NOT NULL`, postgresNow})
}

// grantRows lets a role read and write every row, but change neither the schema nor the record of its version.
func grantRows(ctx context.Context, db *sql.DB, role string) error {
	var namespace string
	var canMaintain, isOwner bool
	err := db.QueryRowContext(ctx, `SELECT current_schema(), current_setting('server_version_num')::int >= 170000, current_user = $1`, role).Scan(&namespace, &canMaintain, &isOwner)
	if err != nil || isOwner {
		return err
	}
	statements := `GRANT USAGE ON SCHEMA %[1]s TO %[2]s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %[1]s TO %[2]s;
		REVOKE INSERT, UPDATE, DELETE ON ` + goose.DefaultTablename + ` FROM %[2]s;`
	if canMaintain {
		statements += `GRANT MAINTAIN ON live TO %[2]s` // for the vacuumer
	}
	if _, err := db.ExecContext(ctx, fmt.Sprintf(statements, pgx.Identifier{namespace}.Sanitize(), pgx.Identifier{role}.Sanitize())); err != nil {
		return fmt.Errorf("the schema is up to date, but no rights were granted: %w", err)
	}
	return nil
}

const (
	postgresNow     = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`
	currentTimeline = `left(pg_walfile_name(pg_current_wal_lsn()), 8)`
	// recordedTimeline never differs from what is stored, so a node without the other halts nothing beside one that has it.
	recordedTimeline = `(SELECT split_part(lineage, '/', 2) FROM installation WHERE id = 1)`
)

// chooseTimeline does without the functions that a managed server, such as Aurora, lacks or forbids.
func chooseTimeline(ctx context.Context, pool *pgxpool.Pool) (string, error) {
	// A standby refuses them too, but only until it is promoted.
	_, err := pool.Exec(ctx, `SELECT `+currentTimeline+` WHERE NOT pg_is_in_recovery()`)
	if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		switch failure.Code {
		case "0A000", "42883", "55000", insufficientPrivilege: // not supported, undefined, not at this wal_level
			return recordedTimeline, nil
		}
	}
	return currentTimeline, err
}

func (p *postgres) readers() int { return int(p.pool.Config().MaxConns) }

func (p *postgres) close() {
	p.stop()
	p.pool.Close()
}

// The lineage changes with a dump restored here or elsewhere, a copied database and, after the slash, a promotion.
func (p *postgres) clock() string {
	return `SELECT ` + postgresNow + `,
		concat((SELECT system_identifier FROM pg_control_system()), '.', (SELECT oid FROM pg_database WHERE datname = current_database()),
			'.', 'installation'::regclass::oid, '/', ` + p.timeline + `)`
}

// classOf takes what it does not know for an outage, which halts nothing.
func (p *postgres) classOf(err error) errorClass {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return outage
	}
	switch class := failure.Code[:2]; {
	case failure.Code == lockNotAvailable, class == "40": // deadlock, serialisation
		return contention
	case failure.Code == uniqueViolation && failure.ConstraintName == "documents_uuid_key":
		return contention // another series has just taken the UUID, which the next try sees
	case failure.Code == uniqueViolation:
		return duplicate
	case class == "21", class == "22", class == "23", class == "54", class == "P0": // cardinality, data, constraint, size, trigger
		return refusedValue
	case failure.Code == "XX001", failure.Code == "XX002":
		return corruption
	}
	return outage
}

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func (p *postgres) begin(ctx context.Context, mode mode) (connection, []statement, error) {
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	return &postgresConnection{conn: conn}, slices.Clone(postgresOpenings[mode]), nil
}

type postgresConnection struct {
	conn        *pgxpool.Conn
	lockTimeout bool
}

func (c *postgresConnection) run(ctx context.Context, statements []statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		if s.bulk != nil {
			s.sql, s.args = unnest(s.bulk)
		}
		if queued := batch.Queue(s.sql, s.args...); s.scan != nil {
			queued.Query(func(rows pgx.Rows) error {
				for rows.Next() {
					if err := s.scan(rows); err != nil {
						return err
					}
				}
				return rows.Err()
			})
		}
	}
	notices := c.conn.Conn().PgConn().CustomData()
	delete(notices, warnedKey)
	err := c.conn.SendBatch(ctx, &batch).Close()
	c.lockTimeout = hasCode(err, lockNotAvailable)
	if warning, warned := notices[warnedKey]; err == nil && warned && statements[len(statements)-1].sql == commit {
		return fmt.Errorf("the commit is unconfirmed: %s", warning)
	}
	return err
}

func (c *postgresConnection) release() {
	defer c.conn.Release() // which discards a connection that is still in a transaction
	if c.conn.Conn().PgConn().TxStatus() == 'I' {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := c.conn.Exec(ctx, `ROLLBACK`); err == nil && c.lockTimeout {
		_, _ = c.conn.Exec(ctx, evictFrozen) // the next waiter tries again
	}
}

// unnest turns a bulk insert into one statement with an array for each column.
func unnest(b *bulk) (string, []any) {
	arrays := make([]any, len(b.rows[0]))
	casts := make([]string, len(arrays))
	for i, sample := range b.rows[0] {
		var elementType string
		switch sample.(type) {
		case int64:
			arrays[i], elementType = column[int64](b.rows, i), "bigint"
		case string:
			arrays[i], elementType = column[string](b.rows, i), "text"
		default:
			arrays[i], elementType = column[[]byte](b.rows, i), "bytea"
		}
		casts[i] = fmt.Sprintf("unnest($%d::%s[])", i+1, elementType)
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s %s", b.table, b.columns, strings.Join(casts, ", "), b.onConflict), arrays
}

func column[T any](rows [][]any, index int) []T {
	values := make([]T, len(rows))
	for i, r := range rows {
		values[i] = r[index].(T) //nolint:forcetypeassert // a column has one type
	}
	return values
}

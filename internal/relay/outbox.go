package relay

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

// errAmbiguousID ends the relay: going on would mark rows that were never published, or publish some for ever.
var errAmbiguousID = errors.New("the id column does not identify a row; it must be unique and not null")

// outbox runs the statements on a producer's table. An id is held as text, a binary one in hex.
type outbox struct {
	quotedTable
	db                     *sql.DB
	lockTimeout, retention time.Duration
	mayLackPublishedAt     bool

	// inspect sets these.
	idFormat string
	binaryID bool
}

type row struct {
	id      string
	payload sql.Null[[]byte]
}

// transact commits if work succeeds.
func (o *outbox) transact(ctx context.Context, work func(*sql.Tx) error) error {
	// At MySQL's default level, reading the last pending row would lock the gap into which producers insert.
	tx, err := o.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if o.limitLocks != "" {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf(o.limitLocks, o.lockTimeout.Milliseconds())); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// inspect learns the table's shape, and tries every statement on no rows.
func (o *outbox) inspect(ctx context.Context) error {
	idType, err := o.columnType(ctx, o.id)
	if err != nil {
		return err
	}
	o.idFormat, o.binaryID = o.idPlaceholder(idType)
	if o.mayLackPublishedAt && o.publishedAt != "" {
		if _, err := o.columnType(ctx, o.publishedAt); isMissingColumn(err) {
			o.publishedAt = ""
		} else if err != nil {
			return err
		}
	}
	return o.transact(ctx, func(tx *sql.Tx) error {
		if _, err := o.claim(ctx, tx, 0, nil); err != nil {
			return err
		}
		if err := o.mark(ctx, tx, nil); err != nil || o.retention == 0 {
			return err
		}
		_, err := o.prune(ctx, tx, 0)
		return err
	})
}

func (o *outbox) columnType(ctx context.Context, column string) (string, error) {
	rows, err := o.db.QueryContext(ctx, "SELECT "+column+" FROM "+o.name+" LIMIT 0") //nolint:gosec // the names are quoted
	if err != nil {
		return "", err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return "", err
	}
	return types[0].DatabaseTypeName(), rows.Err()
}

// claim locks the oldest pending rows that no other relay has. It keeps no position, so it cannot pass over a row
// that commits late.
func (o *outbox) claim(ctx context.Context, tx *sql.Tx, limit int, except []string) ([]row, error) {
	excepted, args := o.idAmong(except)
	return o.lock(ctx, tx, fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s AND NOT (%s) ORDER BY %s, %s LIMIT %d",
		o.id, o.payload, o.name, o.isPending(), excepted, o.createdAt, o.id, limit), args...)
}

func (o *outbox) mark(ctx context.Context, tx *sql.Tx, ids []string) error {
	return o.change(ctx, tx, "UPDATE "+o.name+" SET "+o.setPublished(), ids)
}

// prune deletes published rows that are past the retention, and returns how many.
func (o *outbox) prune(ctx context.Context, tx *sql.Tx, limit int) (int, error) {
	since := cmp.Or(o.publishedAt, o.createdAt)
	rows, err := o.lock(ctx, tx, fmt.Sprintf("SELECT %s, NULL FROM %s WHERE %s AND %s ORDER BY %s LIMIT %d",
		o.id, o.name, o.isPublished(), o.olderThan(since, o.retention), since, limit))
	if err != nil {
		return 0, err
	}
	ids := make([]string, len(rows))
	for i, expired := range rows {
		ids[i] = expired.id
	}
	return len(ids), o.change(ctx, tx, "DELETE FROM "+o.name, ids)
}

func (o *outbox) lock(ctx context.Context, tx *sql.Tx, query string, args ...any) (locked []row, err error) {
	rows, err := tx.QueryContext(ctx, query+" FOR UPDATE SKIP LOCKED", args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id, payload sql.Null[[]byte]
		switch err := rows.Scan(&id, &payload); {
		case err != nil:
			return nil, err
		case !id.Valid:
			return nil, errAmbiguousID
		case o.binaryID:
			id.V = hex.AppendEncode(nil, id.V)
		}
		locked = append(locked, row{id: string(id.V), payload: payload})
	}
	return locked, rows.Err()
}

// change runs a statement on exactly the given rows.
func (o *outbox) change(ctx context.Context, tx *sql.Tx, statement string, ids []string) error {
	chosen, args := o.idAmong(ids)
	result, err := tx.ExecContext(ctx, statement+" WHERE "+chosen, args...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err == nil && changed != int64(len(ids)) {
		return errAmbiguousID
	}
	return err
}

func (o *outbox) idAmong(ids []string) (condition string, args []any) {
	if len(ids) == 0 {
		return "1 = 0", nil
	}
	placeholders := make([]string, len(ids))
	for i, id := range ids {
		placeholders[i], args = fmt.Sprintf(o.idFormat, o.placeholder(i+1)), append(args, id)
	}
	return o.id + " IN (" + strings.Join(placeholders, ", ") + ")", args
}

// messageID writes an id of 16 bytes as the UUID that it usually is.
func (o *outbox) messageID(id string) string {
	if o.binaryID {
		if parsed, err := uuid.Parse(id); err == nil {
			return parsed.String()
		}
	}
	return id
}

package sandbox

import (
	"context"
	"database/sql"
	"time"
)

// record is a document as the target has it.
type record struct {
	UUID        string `json:"uuid"`
	Number      string `json:"number"`
	Status      string `json:"status"`
	IssueDate   string `json:"issue_date"`
	ContentHash string `json:"content_hash"`
	Reference   string `json:"reference"`
	Revoked     bool   `json:"revoked,omitempty"`
}

// ledger is durable, and can be shared by several processes.
type ledger struct{ db *sql.DB }

const ledgerSchema = `CREATE TABLE IF NOT EXISTS documents (
	id INTEGER PRIMARY KEY, issuer TEXT NOT NULL, number TEXT NOT NULL, uuid TEXT NOT NULL UNIQUE,
	issue_date TEXT NOT NULL, content_hash TEXT NOT NULL, verdict_at INTEGER NOT NULL, revoked INTEGER NOT NULL DEFAULT 0,
	UNIQUE (number, issuer))`

// add reports false if the number or the UUID is taken. The document is pending until verdictAt.
func (l ledger) add(ctx context.Context, s submission, verdictAt time.Time) (bool, error) {
	return changed(l.db.ExecContext(ctx, `INSERT INTO documents (issuer, number, uuid, issue_date, content_hash, verdict_at)
		VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, s.Issuer, s.Number, s.UUID, s.IssueDate, s.ContentHash, verdictAt.UnixMilli()))
}

func (l ledger) revoke(ctx context.Context, uuid, number string) (bool, error) {
	return changed(l.db.ExecContext(ctx, `UPDATE documents SET revoked = 1 WHERE uuid = ? AND number = ?`, uuid, number))
}

func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

const selectRecords = `SELECT uuid, number, iif(verdict_at > ?, 'pending', 'accepted'), issue_date, content_hash, 'sandbox-' || id, revoked FROM documents `

func (l ledger) byUUID(ctx context.Context, uuid string) ([]record, error) {
	return l.query(ctx, selectRecords+`WHERE uuid = ?`, uuid)
}

func (l ledger) byNumber(ctx context.Context, issuer, number string) ([]record, error) {
	return l.query(ctx, selectRecords+`WHERE number = ? AND issuer = ?`, number, issuer)
}

func (l ledger) all(ctx context.Context) ([]record, error) {
	return l.query(ctx, selectRecords+`ORDER BY id`)
}

func (l ledger) query(ctx context.Context, query string, args ...any) ([]record, error) {
	rows, err := l.db.QueryContext(ctx, query, append([]any{time.Now().UnixMilli()}, args...)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	records := []record{}
	for rows.Next() {
		var r record
		if err := rows.Scan(&r.UUID, &r.Number, &r.Status, &r.IssueDate, &r.ContentHash, &r.Reference, &r.Revoked); err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

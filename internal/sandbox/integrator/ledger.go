package integrator

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/ubltr"
)

// Document is one that the vendor has accepted.
type Document struct {
	Number string
	// UUID is in lower case.
	UUID      string
	IssueDate string
	Kind      ubltr.Kind
	Profile   string
	// Alias is the mailbox that the sender named.
	Alias     string
	Cancelled bool
	// XML is the document as it was received, unzipped.
	XML []byte

	fate     string
	received time.Time
}

const ledgerSchema = `CREATE TABLE IF NOT EXISTS e_documents (
	id INTEGER PRIMARY KEY, number TEXT NOT NULL UNIQUE, uuid TEXT NOT NULL UNIQUE, issue_date TEXT NOT NULL,
	kind TEXT NOT NULL, service TEXT NOT NULL, profile TEXT NOT NULL, alias TEXT NOT NULL, cancelled INTEGER NOT NULL,
	fate TEXT NOT NULL, received INTEGER NOT NULL, xml BLOB)`

// Ledger lists the documents in the order of their arrival.
func (s *Simulator) Ledger(ctx context.Context) ([]Document, error) { return s.documents(ctx, "true") }

// Add stores a document unchecked, as if someone had issued it in the vendor's portal.
// It needs a number, a UUID, a date and a kind.
func (s *Simulator) Add(ctx context.Context, d Document) error {
	added, err := s.insert(ctx, d)
	if err == nil && !added {
		return errors.New("the number or the UUID is taken")
	}
	return err
}

// insert reports false if the number or the UUID is taken.
func (s *Simulator) insert(ctx context.Context, d Document) (bool, error) {
	return s.changes(ctx, `INSERT INTO e_documents (number, uuid, issue_date, kind, service, profile, alias, cancelled, fate, received, xml)
		VALUES (?, lower(?), ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		d.Number, d.UUID, d.IssueDate, d.Kind, serviceOf(d.Kind), d.Profile, d.Alias, d.Cancelled, d.fate, s.now().UnixMilli(), d.XML)
}

// cancel reports false if the document is cancelled already.
func (s *Simulator) cancel(ctx context.Context, d Document) (bool, error) {
	return s.changes(ctx, `UPDATE e_documents SET cancelled = true WHERE uuid = ? AND NOT cancelled`, d.UUID)
}

func (s *Simulator) changes(ctx context.Context, statement string, args ...any) (bool, error) {
	// Like a real vendor, it goes on when the caller has given up.
	err := s.db.QueryRowContext(context.WithoutCancel(ctx), statement+" RETURNING id", args...).Scan(new(int64))
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// filter selects a service's documents. An empty field selects all.
type filter struct {
	service            ubltr.Kind
	uuid, number       string
	numberPart         string
	firstDate, endDate string
}

func (s *Simulator) find(ctx context.Context, f filter) ([]Document, error) {
	conditions, args := []string{"service = ?"}, []any{f.service}
	for _, term := range [][2]string{
		{"uuid = lower(?)", f.uuid}, {"number = ?", f.number}, {"instr(number, ?)", f.numberPart},
		{"issue_date >= substr(?, 1, 10)", f.firstDate}, {"issue_date <= substr(?, 1, 10)", f.endDate},
	} {
		if term[1] != "" {
			conditions, args = append(conditions, term[0]), append(args, term[1])
		}
	}
	return s.documents(ctx, strings.Join(conditions, " AND "), args...)
}

func (s *Simulator) documents(ctx context.Context, condition string, args ...any) (found []Document, err error) {
	const columns = "number, uuid, issue_date, kind, profile, alias, cancelled, fate, received, xml"
	rows, err := s.db.QueryContext(ctx, "SELECT "+columns+" FROM e_documents WHERE "+condition+" ORDER BY id", args...) //nolint:gosec // conditions are literals
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var d Document
		var received int64
		err = rows.Scan(&d.Number, &d.UUID, &d.IssueDate, &d.Kind, &d.Profile, &d.Alias, &d.Cancelled, &d.fate, &received, &d.XML)
		d.received = time.UnixMilli(received)
		found = append(found, d)
	}
	return found, errors.Join(err, rows.Err())
}

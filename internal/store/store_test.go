package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

var servers Servers

func TestMain(m *testing.M) {
	status := m.Run()
	servers.Close()
	os.Exit(status)
}

// open returns a store with the series a and b.
func open(t *testing.T, databaseURL string) *store.Store {
	t.Helper()
	folder := t.TempDir()
	s := Must(store.Open(t.Context(), store.Options{
		PostgresURL: databaseURL, SQLitePath: filepath.Join(folder, "db"), KeyringPath: filepath.Join(folder, "keyring"),
		Compile: formats.CompileJSON, Random: worker.System().Random,
	}))(t)
	t.Cleanup(s.Close)
	for _, name := range []string{"a", "b"} {
		Check(t, s.Write(t.Context(), name, store.Installation, func(tx *store.Tx) error {
			tx.Catalog().SaveRules(Must(formats.Compile(name, formats.Settings{}))(t))
			return nil
		}))
	}
	return s
}

func onBoth(t *testing.T, test func(*testing.T, *store.Store)) {
	t.Helper()
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) { test(t, open(t, databaseURL)) })
}

// recordExternal stores number 1, with a register entry.
func recordExternal(tx *store.Tx) error {
	change := &protocol.Change{Now: tx.Now, Rules: tx.Series.Rules}
	change.RecordExternal(series.Slot{Ordinal: 1, Number: "1"}, target.Record{}, document.Act{Actor: "test"})
	tx.Apply(change)
	return nil
}

func entries(t *testing.T, s *store.Store, name string) (count int64) {
	t.Helper()
	Check(t, s.Read(t.Context(), name, func(tx *store.Tx) error {
		count = tx.Register().Head().Seq
		return nil
	}))
	return count
}

func TestTransactionRunsAgainWithALockThatItLacked(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		var held []bool
		// Arrivals comes before Chain in the order of locks.
		Check(t, s.Write(t.Context(), "a", store.Chain, func(tx *store.Tx) error {
			held = append(held, tx.Require(store.Arrivals))
			return recordExternal(tx)
		}))
		Equal(t, "held", held, []bool{false, true})
		Equal(t, "entries", entries(t, s, "a"), 1)

		Check(t, s.Write(t.Context(), "b", 0, recordExternal))
		Equal(t, "entries of a write that took no lock", entries(t, s, "b"), 1)
	})
}

func TestPanicAndBrokenConstraintAreDamageAndCommitNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		err := s.Write(t.Context(), "a", store.WholeSeries, func(tx *store.Tx) error {
			Check(t, recordExternal(tx))
			tx.Register().Head()
			panic("oops")
		})
		Contains(t, store.AsDamage(err).Error()+store.AsDamage(err).Stack, "oops", "store_test.go")
		Equal(t, "entries", entries(t, s, "a"), 0)

		err = s.Write(t.Context(), "a", store.WholeSeries, func(tx *store.Tx) error {
			number := series.Number{Slot: series.Slot{Ordinal: 1, Number: "1"}}
			tx.Apply(&protocol.Change{NewNumbers: []series.Number{number, number}})
			return nil
		})
		Contains(t, store.AsDamage(err).Error(), "duplicate")
		Equal(t, "taken for an outage", errors.Is(err, store.ErrUnavailable), false)
	})
}

func TestPanicAfterAFailedQueryIsThatFailure(t *testing.T) {
	t.Parallel()
	databaseURL := Must(servers.Postgres(t).NewDatabase())(t)
	s := open(t, databaseURL)
	locker := Must(pgx.Connect(t.Context(), databaseURL))(t)
	defer locker.Close(t.Context())
	Must(locker.Exec(t.Context(), `BEGIN; LOCK TABLE counters`))(t)
	part := &store.Part{Series: "a"}
	err := s.WriteBriefly(t.Context(), part, func([]*store.Part) error {
		panic(len(part.Tx.Numbers().Counters("")))
	})
	Equal(t, "contention, damage", []bool{errors.Is(err, store.ErrContention), store.AsDamage(err) != nil}, []bool{true, false})
}

func TestLostServerIsAnOutage(t *testing.T) {
	t.Parallel()
	server := OwnPostgres(t)
	s := open(t, server.URL("postgres"))
	server.Crash()
	err := s.Write(t.Context(), "a", store.Chain, recordExternal)
	Equal(t, "outage and damage", []bool{errors.Is(err, store.ErrUnavailable), store.AsDamage(err) != nil}, []bool{true, false})
}

func TestSharedWritePassesOverALockedSeries(t *testing.T) {
	t.Parallel()
	url := Must(servers.Postgres(t).NewDatabase())(t)
	s := open(t, url)
	locker := Must(pgx.Connect(t.Context(), url))(t)
	defer locker.Close(t.Context())
	Must(locker.Exec(t.Context(), `BEGIN; SELECT 1 FROM heads WHERE series_id = 1 FOR UPDATE`))(t)

	recordAll := func(locked []*store.Part) error {
		for _, part := range locked {
			Check(t, recordExternal(part.Tx))
		}
		return nil
	}
	parts := []*store.Part{{Series: "a", Locks: store.Chain}, {Series: "b", Locks: store.Chain}, {Series: "c", Locks: store.Chain}}
	Check(t, s.WriteShared(t.Context(), parts, recordAll))
	Equal(t, "errors", []error{parts[0].Err, parts[1].Err}, []error{store.ErrContention, nil})
	Equal(t, "an unknown series", fault.CodeOf(parts[2].Err), fault.NotFound)
	Equal(t, "entries", []int64{entries(t, s, "a"), entries(t, s, "b")}, []int64{0, 1})
	Equal(t, "a brief wait is contention", errors.Is(s.WriteBriefly(t.Context(), parts[0], recordAll), store.ErrContention), true)
}

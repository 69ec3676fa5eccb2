package txn_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/store"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

func TestLockOnAWholeTableIsNotSoughtInEverySeries(t *testing.T) {
	var servers Servers
	defer servers.Close()
	databaseURL := Must(servers.Postgres(t).NewDatabase())(t)
	now, env, log := time.Now(), worker.System(), slog.New(slog.DiscardHandler)
	env.Now = func() time.Time { return now }
	s := Must(store.Open(t.Context(), store.Options{
		PostgresURL: databaseURL, KeyringPath: filepath.Join(t.TempDir(), "keyring"), Compile: formats.CompileJSON, Random: env.Random,
	}))(t)
	defer s.Close()
	var parts []*txn.Part[struct{}]
	for i := range 64 {
		name := fmt.Sprint("s", i)
		Check(t, s.Write(t.Context(), name, store.Installation, func(tx *store.Tx) error {
			tx.Catalog().SaveRules(Must(formats.Compile(name, formats.Settings{}))(t))
			return nil
		}))
		parts = append(parts, txn.NewPart(name, store.Chain, struct{}{}))
	}
	locker := Must(pgx.Connect(t.Context(), databaseURL))(t)
	defer locker.Close(t.Context())
	Must(locker.Exec(t.Context(), `BEGIN; LOCK TABLE counters`))(t)

	tries := 0
	runner := txn.New(txn.Options{Store: s, Targets: outbound.NewTargets(s, env, log), Env: env, Log: log})
	txn.NewGroup(runner, func(locked []*txn.Part[struct{}]) {
		tries++
		now = now.Add(store.BriefWait)
		locked[0].Tx.Numbers().Counters("")
	}).Write(t.Context(), parts)
	if tries > 30 {
		t.Errorf("%d transactions waited for the table", tries)
	}
	for _, part := range parts {
		Equal(t, part.Series+" met contention", errors.Is(part.Err, store.ErrContention), true)
	}
}

package behaviour_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/store"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestIntakeAnswers503WhileTheDatabaseIsAwayAndTheNodeRecovers(t *testing.T) {
	t.Parallel()
	server := OwnPostgres(t)
	w := newWorld(t, server.URL("postgres"))
	w.start(client.Settings{})
	underWay := w.newGate()
	w.onSends(underWay.pass)
	w.submit(order("under way"))
	underWay.awaitWaiting(1)

	server.Crash()
	underWay.open()
	response, body := w.raw("POST", documentsPath, `{"key":"refused","payload":{}}`)
	Equal(t, body, []any{response.StatusCode, response.Header.Get("Retry-After")}, []any{503, "1"})
	ready, _ := w.raw("GET", "/readyz", "")
	alive, _ := w.raw("GET", "/healthz", "")
	Equal(t, "ready and alive", []int{ready.StatusCode, alive.StatusCode}, []int{503, 200})

	Check(t, server.Start())
	Eventually(t, "intake works again", func() bool { return w.refusal(order("after")) == nil })
	Eventually(t, "both are issued", func() bool {
		s, err := w.Series(w.ctx, inv)
		return err == nil && s.Counts[client.Issued] == 2
	})
	Equal(t, "sends", len(w.target.Calls(Send)), 2)
}

func TestPromotionHaltsUnlessFailoverIsLossless(t *testing.T) {
	t.Parallel()
	for name, lossless := range map[string]bool{"lagging": false, "lossless": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary := OwnPostgres(t)
			w := newWorld(t, primary.URL("postgres"))
			w.losslessFailover = lossless
			w.start(client.Settings{})
			w.issue(order("a"))
			standby := Must(primary.StartStandby())(t)
			t.Cleanup(standby.Remove)
			Check(t, Exec(standby.URL("postgres"), `SELECT pg_promote()`))
			if !lossless {
				w.issue(order("lost"))
			}

			// The standby takes the primary's address, and the node runs on.
			primary.Crash()
			standby.Crash()
			standby.Port = primary.Port
			Check(t, standby.Start())
			Eventually(t, "intake works again", func() bool { return w.refusal(order("b")) == nil })
			w.restart()
			if !lossless {
				w.awaitHalt("new timeline")
				Equal(t, "external", w.reconcile(client.ReconcileRequest{}).External, 1)
			}
			Equal(t, "number", w.await("b", client.Issued).Number, map[bool]string{true: "2", false: "3"}[lossless])
		})
	}
}

func TestUnconfirmedCommitSendsNothing(t *testing.T) {
	t.Parallel()
	server := OwnPostgres(t)
	url := server.URL("postgres")
	w := newWorld(t, url)
	w.start(client.Settings{})
	w.issue(order("a"))
	w.pause()
	w.submit(order("b"))

	// Commits now wait for a standby that does not exist, but for this test's own.
	setStandby := func(name string) {
		Check(t, errors.Join(Exec(url, `ALTER SYSTEM SET synchronous_standby_names = '`+name+`'`), Exec(url, `SELECT pg_reload_conf()`)))
	}
	cancelWaits := func() {
		Check(t, Exec(url, `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`))
	}
	setStandby("absent")
	Eventually(t, "a repeat is not acknowledged, since reading a row back proves nothing", func() bool {
		answered := make(chan error)
		go func() { answered <- w.refusal(order("b")) }()
		for {
			select {
			case err := <-answered:
				return err != nil
			case <-time.After(20 * time.Millisecond):
				cancelWaits()
			}
		}
	})
	w.tamper(`SET synchronous_commit = local; UPDATE series SET state = 'active'`)
	Eventually(t, "the reservation has committed locally", func() bool {
		cancelWaits()
		return strings.Contains(w.log.String(), `"no documents were taken"`)
	})
	setStandby("")
	Equal(t, "status and sends", []any{w.get("b").Status, len(w.sendsOf("b"))}, []any{"sending", 0})

	w.passDeadlines()
	Equal(t, "number", w.await("b", client.Issued).Number, "2")
}

func TestFrozenNodeLosesItsLocks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Must(servers.Postgres(t).NewDatabase())(t))
	w.start(client.Settings{})
	frozen := Must(store.Open(w.ctx, w.storeOptions()))(t)
	defer frozen.Close()
	thaw := w.newGate()
	var writer sync.WaitGroup
	writer.Go(func() {
		if frozen.Write(w.ctx, inv, store.TargetGate|store.Numbering|store.Chain, func(*store.Tx) error { thaw.pass(Call{}); return nil }) == nil {
			t.Error("the frozen node committed after it had lost its locks")
		}
	})
	defer writer.Wait()
	defer thaw.open()
	thaw.awaitWaiting(1)
	w.issue(order("a"))
}

func TestOrdinaryRoleAndPoolerModeSuffice(t *testing.T) {
	t.Parallel()
	server := servers.Postgres(t)
	role := "r" + strings.ToLower(rand.Text())
	Check(t, errors.Join(Exec(server.URL("postgres"), `CREATE ROLE `+role+` LOGIN`), Exec(server.URL("postgres"), `CREATE DATABASE `+role+` OWNER `+role)))
	// Unnamed statements are what PgBouncer before 1.21 needs.
	w := newWorld(t, strings.Replace(server.URL(role), "postgres@", role+"@", 1)+"&default_query_exec_mode=exec")
	w.variedRegister()
	w.reconcile(client.ReconcileRequest{})
	Equal(t, "audit", w.audit(), "11..15 issued=2 voided=1 open=2")
	w.agreesWithTarget()
}

package process_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// checkLedger judges an issuer by the target's own ledger: it holds exactly 1..N, and each of the keys once.
func checkLedger(ledger []Record, keys map[string]bool) error {
	var problems []error
	numbers, seen := map[string]bool{}, map[string]int{}
	for _, record := range ledger {
		numbers[record.Number] = true
		if seen[record.Field("key")]++; !keys[record.Field("key")] {
			problems = append(problems, fmt.Errorf("number %s has key %s, which was cancelled or never acknowledged", record.Number, record.Field("key")))
		}
	}
	for number := 1; number <= len(ledger); number++ {
		if !numbers[strconv.Itoa(number)] {
			problems = append(problems, fmt.Errorf("number %d is missing", number))
		}
	}
	for key := range keys {
		if seen[key] != 1 {
			problems = append(problems, fmt.Errorf("key %s is there %d times", key, seen[key]))
		}
	}
	return errors.Join(problems...)
}

func faultyTarget(t *testing.T) *Target {
	t.Helper()
	target := NewTarget()
	t.Cleanup(target.Close)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	target.Script(func(call Call) *Reply {
		mu.Lock()
		odds, latency := random.IntN(100), time.Duration(random.IntN(30))*time.Millisecond
		mu.Unlock()
		time.Sleep(latency)
		switch {
		case odds < 5:
			return &Reply{Status: http.StatusInternalServerError}
		case odds < 8:
			return &Reply{Status: http.StatusTooManyRequests}
		case odds < 14:
			target.Behave(call)
			return &Reply{}
		case odds < 15 && call.Kind == Send:
			time.Sleep(1200 * time.Millisecond) // it lands after the sender has given up
		}
		return nil
	})
	return target
}

func nodeConfig(databaseURL, targetURL, timeout string) string {
	return fmt.Sprintf(`
database: %q
targets:
  remote: {url: %q, timeout: %s, concurrency: 16, retry: {min: 10ms, max: 200ms, attempts: 1000}}
series:
  invoices: {target: remote}
`, databaseURL, targetURL, timeout)
}

func submission(key string) client.Submission {
	return client.Submission{Key: key, Payload: fmt.Appendf(nil, `{"key":%q}`, key)}
}

// crowd is producers who repeat every request until some node answers it.
type crowd struct {
	t     *testing.T
	nodes []*Node

	mu   sync.Mutex
	owed map[string]bool
}

func (c *crowd) insist(request func(*Node) error) error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		err := request(c.nodes[rand.IntN(len(c.nodes))])
		if problem, refused := errors.AsType[*client.Problem](err); err == nil || refused && !problem.Temporary() || time.Now().After(deadline) {
			return err
		}
	}
}

// order submits a key twice at once, and perhaps races a cancel against both.
func (c *crowd) order(key string, cancel bool) {
	ctx := c.t.Context()
	var racers sync.WaitGroup
	for range 2 {
		racers.Go(func() {
			if err := c.insist(func(n *Node) error { _, _, err := n.Submit(ctx, "invoices", submission(key), 0); return err }); err != nil {
				c.t.Error(err)
			}
		})
	}
	cancelled := false
	if cancel {
		time.Sleep(rand.N(20 * time.Millisecond))
		err := c.insist(func(n *Node) error {
			_, err := n.Cancel(ctx, "invoices", key, client.Cancellation{Ahead: true})
			return err
		})
		if problem, refused := errors.AsType[*client.Problem](err); err != nil && (!refused || problem.Code != client.CodeAlreadyNumbered) {
			c.t.Error(err)
		}
		cancelled = err == nil
	}
	racers.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !cancelled {
		c.owed[key] = true
	}
}

func TestKilledNodesLeaveExactlyOneToN(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		target := faultyTarget(t)
		config := newShell(t).write("gapless.yaml", nodeConfig(databaseURL, target.URL, "1s"))
		c := &crowd{t: t, nodes: []*Node{startNode(t, config)}, owed: map[string]bool{}}
		if databaseURL != "" {
			c.nodes = append(c.nodes, startNode(t, config), startNode(t, config))
		}
		var producers sync.WaitGroup
		var next atomic.Int64
		var enough atomic.Bool
		defer producers.Wait()
		defer enough.Store(true)
		for range 6 {
			producers.Go(func() {
				for !enough.Load() {
					i := next.Add(1)
					c.order(fmt.Sprint("order-", i), i%4 == 0)
					time.Sleep(20 * time.Millisecond)
				}
			})
		}
		// Each kill follows some progress, so that it falls among calls under way.
		for kill := range 8 {
			progress := len(target.Ledger()) + 40
			Eventually(t, "there is progress", func() bool { return len(target.Ledger()) >= progress })
			victim := c.nodes[kill%len(c.nodes)]
			Contains(t, fmt.Sprint(victim.Stop(syscall.SIGKILL)), "killed")
			Check(t, victim.Start())
		}
		enough.Store(true)
		producers.Wait()

		Eventually(t, "all is issued", func() bool {
			counts := Must(c.nodes[0].Series(t.Context(), "invoices"))(t).Counts
			return counts[client.Issued]+counts[client.Cancelled] == next.Load()
		})
		Check(t, checkLedger(target.Ledger(), c.owed))
		target.Script(nil)
		audit := Must(c.nodes[0].Audit(t.Context(), "invoices", client.AuditOptions{Remote: true}))(t)
		Equal(t, "audit", []any{audit.OK, audit.Entries}, []any{true, len(c.owed)})
		t.Logf("%d keys, %d cancelled in time, %d sends", next.Load(), next.Load()-int64(len(c.owed)), len(target.Calls(Send)))
	})
}

func TestTheSameCheckerFailsAMaxPlusOneIssuer(t *testing.T) {
	t.Parallel()
	for workers, wantSound := range map[int]bool{1: true, 8: false} {
		target := NewTarget()
		defer target.Close()
		db := Must(sql.Open("sqlite", filepath.Join(t.TempDir(), "naive.db")))(t)
		defer db.Close()
		db.SetMaxOpenConns(1)
		Must(db.ExecContext(t.Context(), `CREATE TABLE invoices (number INTEGER)`))(t)
		// A call takes long enough for every worker to have read its number.
		var calling sync.WaitGroup
		target.Script(func(Call) *Reply { calling.Done(); calling.Wait(); return nil })
		acknowledged := map[string]bool{}
		for round := range 5 {
			var working sync.WaitGroup
			calling.Add(workers)
			for worker := range workers {
				key := fmt.Sprint(round, "-", worker)
				acknowledged[key] = true
				working.Go(func() {
					if err := issueNaively(t.Context(), db, target, key); err != nil {
						t.Error(err)
					}
				})
			}
			working.Wait()
		}
		Equal(t, fmt.Sprintf("sound with %d workers", workers), checkLedger(target.Ledger(), acknowledged) == nil, wantSound)
	}
}

func issueNaively(ctx context.Context, db *sql.DB, target *Target, key string) error {
	var number int
	if err := db.QueryRowContext(ctx, `SELECT coalesce(max(number), 0) + 1 FROM invoices`).Scan(&number); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL+"/documents",
		strings.NewReader(fmt.Sprintf(`{"uuid":%q,"number":"%d","payload":{"key":%[1]q}}`, key, number)))
	if err != nil {
		return err
	}
	response, err := target.Client().Do(request)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `INSERT INTO invoices VALUES (?)`, number)
	return errors.Join(err, response.Body.Close())
}

func TestSigtermRecordsCallsUnderWayAndReservesNoMore(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		target, sh := NewTarget(), newShell(t)
		defer target.Close()
		node := startNode(t, sh.write("gapless.yaml", nodeConfig(databaseURL, target.URL, "3m")))
		target.Script(func(call Call) *Reply {
			for call.Kind == Send && !strings.Contains(node.Log(), "stopping") && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			return nil
		})
		var batch []client.Submission
		for i := range 50 {
			batch = append(batch, submission(strconv.Itoa(i)))
		}
		Must(node.SubmitBatch(t.Context(), "invoices", batch))(t)
		Eventually(t, "the senders are busy", func() bool { return len(target.Calls(Send)) == 14 })
		Check(t, node.Stop(syscall.SIGTERM))
		sh.says(0, "series", "14 issued, 36 queued")
	})
}

func TestReconcileSurvivesAKillHalfway(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		target, sh := NewTarget(), newShell(t)
		defer target.Close()
		for number := 1; number <= 300; number++ {
			if number != 7 {
				target.Store(Record{UUID: fmt.Sprintf("ffffffff-0000-4000-8000-%012d", number), Number: strconv.Itoa(number)}, "accepted")
			}
		}
		target.Script(func(call Call) *Reply {
			return map[string]*Reply{"200": {Status: http.StatusInternalServerError}}[call.Number]
		})
		node := startNode(t, sh.write("gapless.yaml", strings.Replace(nodeConfig(databaseURL, target.URL, "1s"), "concurrency", "settle: 10ms, concurrency", 1)))
		Must(node.Reconcile(t.Context(), "invoices", client.ReconcileRequest{}))(t)
		Eventually(t, "it has begun to mend", func() bool { return Must(node.Series(t.Context(), "invoices"))(t).Reconciliation.External > 10 })
		Contains(t, fmt.Sprint(node.Stop(syscall.SIGKILL)), "killed")

		target.Script(nil)
		sh.says(0, "verify", "no gap and no duplicate")
		sh.says(0, "reconcile", "and 100 more", "is active", "299 numbers external, 1 released")
		sh.says(0, "verify --remote", "1 300 0 0 299 1 0")
		sh.says(0, "get --number 7", "7 is released")
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/node"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/worker"
)

// machine runs a real node from its start to its death. Each of the node's goroutines is a task.
type machine struct {
	process
	w    *world
	name string
	// skew is how wrong its clock is, which must not matter.
	skew time.Duration
	node *node.Node
}

const (
	adminToken = "the simulation's admin token"
	// maxCopies keeps the scheduler's list short.
	maxCopies = 3
	// stepTime keeps a worker that never waits from stopping the clock.
	stepTime = 20 * time.Microsecond
)

func (w *world) startNode() {
	w.nodesStarted++
	m := &machine{w: w, name: fmt.Sprintf("node%d", w.nodesStarted), skew: w.between(0, 100*day) - 50*day}
	env := worker.Env{
		Now: func() time.Time { return w.start.Add(w.now + m.skew) }, Sleep: m.sleep, WithTimeout: m.withTimeout, Receive: m.receive,
		Go: m.spawn, Random: rand.New(rand.NewPCG(w.random.Uint64(), 0)), Parallel: m.parallel,
	}
	calls := wire.ClientOver(network{m})
	own := *w.config
	own.ArchiveObjects = archiveOf{m}
	opened, err := node.Open(context.Background(), &own, node.Options{
		AdminSecret: adminToken, AdminName: "operator", Log: w.nodeLog(m.name), Clock: w.clock,
		Machine: &node.Machine{Env: env, StartCall: m.spawn, Network: calls, PublicNetwork: calls, Intercept: m.transact},
	})
	must(err)
	m.node = opened
	m.frozenUntil = w.stalledUntil
	w.machines = append(w.machines, m)
	w.log(m.name, "starts")
	for _, job := range opened.Workers() {
		for range min(max(1, job.Copies), maxCopies) {
			m.spawn(func() { m.loop(job) })
		}
	}
}

func (m *machine) end() {
	m.w.kill(&m.process)
	m.node.Close()
	m.w.machines = slices.DeleteFunc(m.w.machines, func(other *machine) bool { return other == m })
}

// restart ends the node, and starts another a little later. The current task must not be the node's.
func (m *machine) restart() {
	if m.dead {
		return
	}
	m.end()
	m.w.background(func() {
		m.w.sleep(m.w.between(0, 5*time.Second))
		m.w.startNode()
	})
}

func (m *machine) spawn(work func()) { m.w.spawn(&m.process, work) }

func (m *machine) freeze(duration time.Duration) {
	m.frozenUntil = max(m.frozenUntil, m.w.now+duration)
}

func (m *machine) frozen() bool { return m.frozenUntil > m.w.now }

// mayFail is a place where the node may die or freeze. Its other tasks are then wherever they happen to be.
func (m *machine) mayFail() {
	w := m.w
	switch {
	case w.strikes(nodeDies, m.name):
		m.frozenUntil = never
		w.background(m.restart)
	case w.strikes(nodeFreezes, m.name):
		least := oneOf(w.random, time.Second/3, w.policy.Timeout, w.policy.Settle, 3*w.policy.Settle)
		m.freeze(w.between(least, 3*least))
	default:
		return
	}
	w.sleep(0)
}

// loop is worker.Worker.Run. A worker that polls is slower than it asks to be, and ever more so while nothing is written,
// since idle polls would be most of the run's cost.
func (m *machine) loop(job worker.Worker) {
	w, slowness, commits := m.w, m.w.pollSlowness, 0
	for {
		wait := job.Step(context.Background())
		if job.Wake == nil && wait < time.Hour && w.now >= w.calmUntil {
			slowness = min(slowness+slowness/2+1, 2000)
			if w.commits != commits {
				slowness = w.pollSlowness
			}
			commits = w.commits
			wait = w.between(wait, wait*time.Duration(slowness))
		}
		w.wait(max(wait, stepTime), func() bool { return wait > 0 && received(job.Wake) })
	}
}

func received(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (m *machine) sleep(_ context.Context, duration time.Duration) bool {
	m.w.sleep(duration)
	return true
}

func (m *machine) receive(_ context.Context, channel <-chan struct{}) bool {
	return received(channel) || m.w.wait(never, func() bool { return received(channel) })
}

type deadlineKey struct{}

// withTimeout makes a deadline that only the network heeds.
func (m *machine) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithValue(ctx, deadlineKey{}, min(deadlineOf(ctx), m.w.now+timeout)), func() {}
}

func deadlineOf(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Value(deadlineKey{}).(time.Duration); ok {
		return deadline
	}
	return never
}

func (m *machine) parallel(count, limit int, work func(int)) {
	next, done := 0, 0
	for range min(count, limit) {
		m.spawn(func() {
			for next < count {
				next++
				work(next - 1)
				done++
			}
		})
	}
	m.w.until(func() bool { return done == count })
}

// transact lets anything come before and after a transaction. Nothing comes within one, as SQLite has one writer.
func (m *machine) transact(writes bool, transaction func(refuseCommit bool) error) error {
	w := m.w
	if m.node == nil { // it is starting
		return transaction(false)
	}
	w.sleep(w.between(0, w.databaseLatency))
	if w.now < w.databaseBackAt {
		return store.ErrUnavailable
	}
	err := transaction(writes && w.strikes(commitRefused, m.name))
	if writes && err == nil {
		w.commits++
		w.current.committedAt = w.now
		m.mayFail()
		if w.strikes(commitAnswerLost, m.name) {
			err = store.ErrUnavailable
		}
	}
	w.sleep(w.between(0, w.databaseLatency))
	return err
}

// balancer takes an API request to some node that is running.
type balancer struct{ w *world }

var errNodeDied = errors.New("the node died")

func (b balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	w := b.w
	running := func(m *machine) bool { return !m.frozen() }
	w.until(func() bool { return slices.ContainsFunc(w.machines, running) })
	m := oneOf(w.random, w.machines...)
	for !running(m) {
		m = oneOf(w.random, w.machines...)
	}
	recorder, answered := httptest.NewRecorder(), false
	m.spawn(func() {
		m.node.API.ServeHTTP(recorder, request)
		answered = true
	})
	w.until(func() bool { return answered || m.dead })
	if !answered {
		return nil, errNodeDied
	}
	if recorder.Code == http.StatusInternalServerError {
		w.fail(noFalseAlarm, nil, "%s %s was answered %s", request.Method, request.URL.Path, recorder.Body)
	}
	return recorder.Result(), nil
}

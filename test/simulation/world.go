package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gapless/gapless/client"
)

// world is one run: the nodes, and everything around them.
type world struct {
	scheduler
	scenario
	trace
	// mix is nil once the faults have stopped.
	mix    mix
	result *result
	folder string
	api    *client.Client

	// outside owns every task that is not a node's. busy counts those that must end before the faults do.
	outside process
	busy    int

	machines       []*machine
	nodesStarted   int
	targets        map[string]*target
	series         []*series
	documentByKey  map[string]*document
	documentByUUID map[string]*document
	// segments are the archive's, by name.
	segments map[string][]byte

	// commits counts write transactions.
	commits        int
	databaseBackAt time.Duration
	databaseClock
	restores
	finished bool
}

const (
	// maxSteps is many times what a run takes.
	maxSteps = 2_000_000
	// patience is how long documents may take once the faults have stopped.
	patience = 4 * time.Hour
)

// fixedKeyring makes fingerprints and content hashes the same in every run.
const fixedKeyring = `{"hash_key": "c2ltdWxhdGlvbiBzaW11bGF0aW9uIHNpbXVsYXRpb24=", "keys": [{"id": 1, "key": "U0lNVUxBVElPTiBTSU1VTEFUSU9OIFNJTVVMQVRJT04="}]}`

// simulate runs one seed. With verbose, the trace has the nodes' logs too.
func simulate(seed uint64, verbose bool) *result {
	folder, err := os.MkdirTemp(os.Getenv("GAPLESS_SIMULATION_DIR"), "gapless-simulation-")
	must(err)
	defer os.RemoveAll(folder)
	w := &world{
		scheduler: scheduler{random: rand.New(rand.NewPCG(seed, 0))}, trace: newTrace(verbose), result: newResult(seed), folder: folder,
		targets: map[string]*target{}, segments: map[string][]byte{},
		documentByKey: map[string]*document{}, documentByUUID: map[string]*document{},
	}
	w.api = client.New("http://gapless", adminToken)
	w.api.HTTPClient = &http.Client{Transport: balancer{w}}
	w.drawScenario()
	must(os.MkdirAll(filepath.Dir(w.config.Keyring), 0o700))
	must(os.WriteFile(w.config.Keyring, []byte(fixedKeyring), 0o600))

	w.spawn(&w.outside, w.run)
	for !w.finished && w.result.failure == nil {
		switch {
		case w.crash != "":
			w.fail(noFalseAlarm, nil, "panic: %s", w.crash)
		case w.steps > maxSteps:
			w.fail(nothingStuck, nil, "the run has not ended after %d steps", maxSteps)
		case !w.step():
			w.fail(nothingStuck, nil, "every task waits for ever")
		}
	}
	for _, m := range slices.Clone(w.machines) {
		m.end()
	}
	w.kill(&w.outside)
	w.finishResult()
	return w.result
}

func (w *world) run() {
	for range w.nodes {
		w.startNode()
	}
	operators := make([]*operator, len(w.series))
	for i, s := range w.series {
		operators[i] = &operator{world: w, s: s}
		operators[i].putSettings()
	}
	for _, o := range operators {
		w.spawn(&w.outside, o.work)
	}
	for range producers {
		w.background(w.produce)
	}
	for end := w.now + w.length + w.policy.Settle; w.now < end; {
		w.sleep(time.Second)
		w.disturb()
	}
	w.mix = nil
	w.until(func() bool { return w.busy == 0 })
	w.log("", "the faults have stopped")
	w.correctClock()
	w.sleep(2 * longestDelay * w.policy.Settle)

	healthy := slices.DeleteFunc(slices.Clone(operators), func(o *operator) bool { return o.s.sickness != nil })
	if len(healthy) < len(operators) {
		w.awaitRest(healthy, failsAlone)
		w.series[0].sickness = nil
		w.log(w.series[0].name, "is cured")
	}
	w.awaitRest(operators, nothingStuck)
	if !w.withinAssumptions {
		for _, o := range operators {
			o.wantsReconcile = true
		}
		w.awaitRest(operators, nothingStuck)
	}
	for _, s := range w.series {
		w.checkAtRest(s)
	}
	w.checkAttentionAtRest()
	w.finished = true
}

// awaitRest waits until each operator has looked, and found nothing left to do.
func (w *world) awaitRest(operators []*operator, otherwise rule) {
	for _, o := range operators {
		o.resting = false
		o.called = true
	}
	atWork := func(o *operator) bool { return !o.resting }
	if !w.wait(patience, func() bool { return !slices.ContainsFunc(operators, atWork) }) {
		w.reportStuck(operators[slices.IndexFunc(operators, atWork)].s, otherwise)
	}
}

// background runs work that must end before the last part of the run begins.
func (w *world) background(work func()) {
	w.busy++
	w.spawn(&w.outside, func() {
		work()
		w.busy--
	})
}

// disturb is one second's faults of the world.
func (w *world) disturb() {
	s := oneOf(w.random, w.series...)
	if w.strikes(databaseOutage, "") {
		w.databaseBackAt = w.now + w.between(0, 10*time.Second)
	}
	if t := s.target; t != nil {
		if s.moves && w.chance(0.5) {
			t = t.successor
		}
		if w.strikes(targetOutage, s.name) {
			t.backAt = w.now + w.between(0, 2*w.policy.Settle)
		}
		if w.strikes(targetForgets, s.name) {
			t.remembersAt = w.now + w.between(0, 2*w.policy.Settle)
		}
		w.letOutsiderIssue(s)
	}
	w.disturbClock()
	w.mayRestore()
}

func (w *world) letOutsiderIssue(s *series) {
	counter := s.counterAt(w.clock(), oneOf(w.random, s.settings.Prefixes...))
	ordinal := s.highestUsed[counter] + oneOf[int64](w.random, 1, 1, 3)
	number := join(counter, ordinal)
	if s.mayTake(number) && (s.settings.Max == 0 || ordinal <= s.settings.Max) && w.strikes(outsiderIssues, number) {
		date := w.clock()
		if w.strikes(outsiderMisdates, number) {
			date = date.AddDate(0, 0, 1+w.random.IntN(30))
		}
		s.target.storeForOutsider(s, number, s.date(date))
	}
}

func (w *world) newUUID() string {
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", w.random.Uint32(), w.random.Uint64()>>16)
}

// insist repeats a request until its outcome is known.
func insist[T any](w *world, request func() (T, error)) (T, error) {
	for {
		answer, err := request()
		if err == nil || isRefusal(err) {
			return answer, err
		}
		w.sleep(w.between(0, 2*time.Second))
	}
}

// get is insist for a request that must not be refused.
func get[T any](w *world, request func() (T, error)) T {
	answer, err := insist(w, request)
	must(err)
	return answer
}

func isRefusal(err error) bool {
	problem, answered := errors.AsType[*client.Problem](err)
	return answered && !problem.Temporary()
}

// must is for what no fault of the simulation can cause. The panic fails the run.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

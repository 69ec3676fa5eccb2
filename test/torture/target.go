package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/test/torture/judge"
)

// target misbehaves in every way but the two that docs/target-adapter.md forbids: it never stores a second copy,
// and never says that it stored nothing when it did.
type target struct {
	*testenv.Target
	seed     uint64
	rarity   int
	tally    *tally
	sickness sickness

	calm, down                   atomic.Bool
	owesRetryAfter, owesOutsider atomic.Bool
	refusedWhileDown, outsiders  atomic.Int64
	// delayed counts what is still to land, to be decided or to show up.
	delayed atomic.Int64
	// met has the contents that have had their first attempt, and hidden the UUIDs and numbers that lookups miss.
	met, hidden sync.Map
}

func newTarget(seed uint64, rarity int, tally *tally) *target {
	t := &target{Target: testenv.NewTarget(), seed: seed, rarity: rarity, tally: tally}
	t.Script(t.answer)
	return t
}

// dice are the same for the same seed and subject, whatever the timing.
func dice(seed uint64, subject []byte) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed, string(subject)))))
}

func status(code int) *testenv.Reply { return &testenv.Reply{Status: code} }

// hangUp closes the connection without an answer.
var hangUp = status(0)

func (t *target) answer(call testenv.Call) *testenv.Reply {
	if t.down.Load() {
		t.refusedWhileDown.Add(1)
		return []*testenv.Reply{hangUp, status(http.StatusServiceUnavailable)}[rand.IntN(2)]
	} else if call.Kind != testenv.Send {
		return t.lookUp(call)
	}
	if t.sickness.strikes(call) {
		return t.failSick()
	}
	// So that a fault finds calls under way.
	time.Sleep(rand.N(10 * time.Millisecond))
	if _, stored := t.portal(call.UUID); stored || t.calm.Load() || strings.HasSuffix(call.Field("key"), cancelMark) {
		return nil
	}
	if t.owesRetryAfter.CompareAndSwap(true, false) {
		return &testenv.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}}
	}
	if t.owesOutsider.Load() && t.numberIsFree(call.Number) && t.owesOutsider.CompareAndSwap(true, false) {
		uuid := fmt.Sprintf("%s0000-4000-8000-%012d", judge.OutsiderUUID, t.outsiders.Add(1))
		t.Store(testenv.Record{UUID: uuid, Number: call.Number, IssueDate: call.IssueDate}, "accepted")
		return nil
	}
	return t.misbehave(call)
}

func (t *target) lookUp(call testenv.Call) *testenv.Reply {
	if _, hidden := t.hidden.Load(call.UUID + call.Number); hidden {
		t.tally.add(readLag)
		return testenv.Absent()
	} else if t.calm.Load() || rand.IntN(30) > 0 {
		return nil
	}
	t.tally.add(lookupFailed)
	// None of these says "absent" in so many words.
	return []*testenv.Reply{
		hangUp, status(http.StatusInternalServerError), status(http.StatusNotFound), status(http.StatusTooManyRequests),
		{Status: http.StatusOK, Body: `{}`}, {Status: http.StatusOK, Body: `{"documents":null}`}, {Status: http.StatusOK, Body: `<html>`},
	}[rand.IntN(7)]
}

// portal is what a person sees at the target, without faults.
func (t *target) portal(uuid string) (testenv.Record, bool) {
	return t.find(testenv.Call{Kind: testenv.ByUUID, Record: testenv.Record{UUID: uuid}})
}

func (t *target) numberIsFree(number string) bool {
	_, taken := t.find(testenv.Call{Kind: testenv.ByNumber, Record: testenv.Record{Number: number}})
	return !taken
}

func (t *target) find(lookup testenv.Call) (testenv.Record, bool) {
	if found, ok := t.Behave(lookup).Body.(map[string][]testenv.Record); ok {
		return found["documents"][0], true
	}
	return testenv.Record{}, false
}

// goDown reports whether any call met the outage.
func (t *target) goDown(ctx context.Context, duration time.Duration) bool {
	before := t.refusedWhileDown.Load()
	t.down.Store(true)
	defer t.down.Store(false)
	return within(ctx, chance, func() bool { return t.refusedWhileDown.Load() > before }) && sleep(ctx, duration)
}

// once has the next send meet a fault, and reports whether one came.
func once(ctx context.Context, owed *atomic.Bool) bool {
	owed.Store(true)
	within(ctx, chance, func() bool { return !owed.Load() })
	return !owed.Swap(false)
}

package main

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gapless/gapless/internal/testenv"
)

// fates are what may meet a document's content. One is there three times, since only it tests the clear rule.
var fates = []fault{
	throttled, lostReply, serverError, slow, lateLanding, refusedThenLanded, readLag, pendingAccepted, pendingRejected,
	rejected, rejectionStored, poison, duplicate, garbage, redirect, refusedThenLanded, refusedThenLanded,
}

// misbehave answers a send of a document that the target does not have. With nil, it behaves.
func (t *target) misbehave(call testenv.Call) *testenv.Reply {
	random := dice(t.seed, call.Payload)
	roll := random.IntN(t.rarity)
	if roll >= len(fates) {
		return nil
	}
	fate := fates[roll]
	if _, again := t.met.LoadOrStore(string(call.Payload), true); again {
		switch fate {
		case rejected, refusedThenLanded:
			return status(http.StatusUnprocessableEntity)
		case poison, lateLanding:
			return status(http.StatusInternalServerError)
		}
		return nil
	}
	if fate != readLag && fate != lateLanding && fate != refusedThenLanded {
		t.tally.add(fate) // those count when they show
	}
	return t.firstAttempt(call, fate, random)
}

func (t *target) firstAttempt(call testenv.Call, fate fault, random *rand.Rand) *testenv.Reply {
	delay := time.Duration(random.Int64N(int64(longestDelay)))
	switch fate {
	case throttled:
		return status(http.StatusTooManyRequests)
	case rejected:
		return status(http.StatusUnprocessableEntity)
	case rejectionStored:
		return t.Store(call.Record, "rejected")
	case poison:
		return status(http.StatusInternalServerError)
	case lostReply:
		t.Behave(call)
		return hangUp
	case duplicate:
		// As from an adapter that has repeated the call by itself.
		t.Behave(call)
		return nil
	case slow:
		reply := t.Behave(call)
		time.Sleep(time.Duration(random.Int64N(int64(2 * timeout))))
		return reply
	case readLag:
		t.hidden.Store(call.UUID, true)
		t.hidden.Store(call.Number, true)
		t.later(delay, func() { t.hidden.Delete(call.UUID); t.hidden.Delete(call.Number) })
		t.Behave(call)
		return hangUp
	case lateLanding, refusedThenLanded:
		if fate == refusedThenLanded {
			delay = longestDelay // time for a resend, and for the operator to try to free the number
		}
		t.later(delay, func() {
			if t.Behave(call).Status == http.StatusCreated {
				t.tally.add(fate)
			}
		})
		return status(http.StatusGatewayTimeout)
	case pendingAccepted, pendingRejected:
		reply := t.Store(call.Record, "pending")
		if verdict := map[fault]string{pendingAccepted: "accepted", pendingRejected: "rejected"}[fate]; reply.Status == http.StatusCreated {
			t.later(delay/2, func() { t.Decide(call.UUID, verdict) })
		}
		return reply
	}
	// The remaining answers prove nothing, so half of their documents are stored.
	if random.IntN(2) == 0 {
		t.Behave(call)
	}
	return meaningless(call, fate, random)
}

func meaningless(call testenv.Call, fate fault, random *rand.Rand) *testenv.Reply {
	switch fate {
	case garbage:
		ofAnother := testenv.Record{UUID: call.UUID, Number: call.Number + "0", Status: "accepted"}
		return &testenv.Reply{Status: http.StatusOK, Body: []any{"<html>Welcome</html>", "", `{"status":"accepted"}`, ofAnother}[random.IntN(4)]}
	case redirect:
		code := []int{http.StatusFound, http.StatusTemporaryRedirect}[random.IntN(2)]
		return &testenv.Reply{Status: code, Header: http.Header{"Location": {"/documents?uuid=" + call.UUID}}}
	default:
		return status([]int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable}[random.IntN(3)])
	}
}

func (t *target) later(delay time.Duration, work func()) {
	t.delayed.Add(1)
	time.AfterFunc(delay, func() { work(); t.delayed.Add(-1) })
}

package main

import (
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/testenv"
)

// symptoms take turns, each for at least symptomDuration.
var symptoms = []fault{sickUnpaid, sickFailing, sickHanging}

const symptomDuration = 2 * time.Second

// sickness fails every send of one issuer, and stores none. Its lookups are answered as any other's.
type sickness struct {
	cured atomic.Bool

	mu   sync.Mutex
	turn int
	// since is when this turn met its first send.
	since time.Time
}

func (s *sickness) strikes(call testenv.Call) bool {
	var send struct{ Issuer string }
	err := json.Unmarshal([]byte(call.Body), &send)
	return err == nil && send.Issuer == sick && !s.cured.Load()
}

// symptom moves on only at a send, so that none passes unseen while the nodes back off.
func (s *sickness) symptom() fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.since.IsZero():
		s.since = time.Now()
	case time.Since(s.since) > symptomDuration:
		s.turn++
		s.since = time.Now()
	}
	return symptoms[s.turn%len(symptoms)]
}

func (t *target) failSick() *testenv.Reply {
	symptom := t.sickness.symptom()
	t.tally.add(symptom)
	switch symptom {
	case sickUnpaid:
		return status(http.StatusPaymentRequired)
	case sickFailing:
		return status(http.StatusInternalServerError)
	default:
		// The sender gives up first.
		time.Sleep(2 * timeout)
		return hangUp
	}
}

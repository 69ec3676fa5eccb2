package main

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/gapless/gapless/test/torture/judge"
)

// sink is a webhook that fails now and then, and keeps only what it has answered with success.
type sink struct {
	*httptest.Server
	tally *tally

	mu sync.Mutex
	// events are by subject, which is a key, or empty for a halt.
	events map[string][]judge.Event
	// healthy counts the subjects outside the sick series.
	healthy int
}

func newSink(tally *tally) *sink {
	s := &sink{tally: tally, events: map[string][]judge.Event{}}
	s.Server = httptest.NewServer(s)
	return s
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var event judge.Event
	if json.NewDecoder(r.Body).Decode(&event) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	} else if rand.IntN(200) == 0 {
		s.tally.add(sinkFailed)
		w.WriteHeader([]int{http.StatusInternalServerError, http.StatusServiceUnavailable}[rand.IntN(2)])
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.events[event.Subject]) == 0 && event.Data.Series != sick {
		s.healthy++
	}
	s.events[event.Subject] = append(s.events[event.Subject], event)
}

func (s *sink) answeredCancel(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.events[key], judge.Event.AnswersCancel)
}

func (s *sink) healthySubjects() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.healthy
}

func (s *sink) snapshot() map[string][]judge.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.events)
}

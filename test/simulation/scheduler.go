package main

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/panics"
)

const never = time.Duration(math.MaxInt64)

// scheduler runs tasks one at a time, in an order that depends on its random numbers alone. Time passes only while every
// task waits.
type scheduler struct {
	random *rand.Rand
	// now is the time since the start. steps counts the turns that tasks have had, and so orders events within an instant.
	now   time.Duration
	steps int

	tasks   []*task
	current *task
	// crash is the first panic of a task.
	crash string
}

// process owns tasks, which freeze and end together.
type process struct {
	frozenUntil time.Duration
	dead        bool
}

// task is a coroutine. It runs until it waits.
type task struct {
	owner  *process
	wakeAt time.Duration
	// ready, if set, ends the wait early. Once it has returned true it is not asked again.
	ready func() bool
	// committedAt is when it, or before that the task which started it, last wrote to the database.
	committedAt time.Duration

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// killed is the panic that unwinds a task whose process has ended.
var killed = panics.Abort

func (s *scheduler) spawn(owner *process, work func()) {
	if owner.dead {
		return
	}
	t := &task{owner: owner, wakeAt: s.now}
	if s.current != nil {
		t.committedAt = s.current.committedAt
	}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		defer func() {
			if cause := recover(); cause != nil && cause != killed && s.crash == "" {
				s.crash = fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		work()
	})
	s.tasks = append(s.tasks, t)
}

// step gives one task a turn. It reports false if all would wait for ever.
func (s *scheduler) step() bool {
	var runnable []*task
	for len(runnable) == 0 {
		next := never
		for _, t := range s.tasks {
			if at := s.wakeTime(t); at <= s.now {
				runnable = append(runnable, t)
			} else {
				next = min(next, at)
			}
		}
		if len(runnable) == 0 {
			if next == never {
				return false
			}
			s.now = next
		}
	}
	s.steps++
	t := runnable[s.random.IntN(len(runnable))]
	s.current = t
	if _, more := t.resume(); !more {
		s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
	}
	return true
}

func (s *scheduler) wakeTime(t *task) time.Duration {
	if t.owner.frozenUntil > s.now {
		return t.owner.frozenUntil
	}
	if t.ready != nil && t.ready() {
		t.ready = nil
		t.wakeAt = s.now
	}
	return t.wakeAt
}

// wait suspends the current task for at most timeout, and reports whether ready ended the wait.
func (s *scheduler) wait(timeout time.Duration, ready func() bool) bool {
	t := s.current
	t.wakeAt = s.now + min(max(0, timeout), never-s.now)
	t.ready = ready
	if !t.yield(struct{}{}) {
		panic(killed)
	}
	return ready != nil && t.ready == nil
}

func (s *scheduler) sleep(duration time.Duration) { s.wait(duration, nil) }

// until returns at a moment when the condition holds.
func (s *scheduler) until(condition func() bool) {
	for !condition() {
		s.wait(never, condition)
	}
}

// kill ends a process wherever its tasks are. The current task must be another's.
func (s *scheduler) kill(p *process) {
	p.dead = true
	killer := s.current
	for _, t := range s.tasks {
		if t.owner == p {
			s.current = t
			t.stop()
		}
	}
	s.current = killer
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool { return t.owner == p })
}

func (s *scheduler) chance(probability float64) bool { return s.random.Float64() < probability }

func (s *scheduler) between(least, most time.Duration) time.Duration {
	return least + time.Duration(s.random.Int64N(int64(most-least)+1))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

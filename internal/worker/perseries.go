package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/panics"
)

// PerSeries gives series their turns at a job that waits for a target. Several turns run at once, so that a series whose
// calls hang delays no other, but never two of one series.
type PerSeries struct {
	now  func() time.Time
	job  func(ctx context.Context, seriesName string) (wait time.Duration)
	wake Signal
	log  *slog.Logger

	mu    sync.Mutex
	queue Queue[string]
	turns map[string]*turn
}

type turn struct {
	notBefore time.Time
	running   bool
	// again means that the series was added during its turn, and hurried that it was hurried then.
	again, hurried bool
}

// parallelTurns is how many series must hang at once before the others wait.
const parallelTurns = 32

// afterPanic is how long a series waits whose job has panicked.
const afterPanic = 10 * time.Second

// NewPerSeries takes a job that returns Idle when its series needs no further turn.
func NewPerSeries(env Env, log *slog.Logger, job func(ctx context.Context, seriesName string) time.Duration) *PerSeries {
	return &PerSeries{now: env.Now, log: log, job: job, wake: NewSignal(), turns: map[string]*turn{}}
}

// Worker returns the one that gives the turns.
func (p *PerSeries) Worker(name string) Worker {
	return Worker{Name: name, Step: p.step, Wake: p.wake, Copies: parallelTurns}
}

// Add gives a series a turn, once any wait that its last turn asked for is over.
func (p *PerSeries) Add(seriesName string) { p.add(seriesName, false) }

// Hurry is Add without that wait.
func (p *PerSeries) Hurry(seriesName string) { p.add(seriesName, true) }

func (p *PerSeries) add(seriesName string, hurry bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.turns[seriesName]
	switch {
	case t == nil:
		p.turns[seriesName] = &turn{}
		p.queue.Push(seriesName)
		p.wake.Send()
	case t.running:
		t.again = true
		t.hurried = t.hurried || hurry
	case hurry:
		t.notBefore = time.Time{}
		p.wake.Send()
	}
}

func (p *PerSeries) step(ctx context.Context) time.Duration {
	name, wait := p.begin()
	if name == "" {
		return wait
	}
	wait = afterPanic
	panics.Contain(p.log, "a job of series "+name, func() { wait = p.job(ctx, name) })
	p.end(name, wait)
	return 0
}

// begin returns the first series that is ready, or else how long it is until one is.
func (p *PerSeries) begin() (string, time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, wait := p.now(), Idle
	for range p.queue.Len() {
		name := p.queue.Pop()
		t := p.turns[name]
		if t.notBefore.After(now) {
			wait = min(wait, t.notBefore.Sub(now))
			p.queue.Push(name)
			continue
		}
		*t = turn{running: true}
		if p.queue.Len() > 0 {
			p.wake.Send()
		}
		return name, 0
	}
	return "", wait
}

func (p *PerSeries) end(name string, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.turns[name]
	switch {
	case wait == Idle && !t.again:
		delete(p.turns, name)
		return
	case wait == Idle || t.hurried:
		wait = 0
	}
	*t = turn{notBefore: p.now().Add(wait)}
	p.queue.Push(name)
}

package worker

import "sync"

// Pool runs each piece of work at once, on a goroutine that stays for the next: a new one would have to grow its stack.
type Pool struct {
	idle    chan func()
	running sync.WaitGroup
}

// NewPool returns one without goroutines.
func NewPool() *Pool { return &Pool{idle: make(chan func())} }

// Go never blocks.
func (p *Pool) Go(work func()) {
	select {
	case p.idle <- work:
	default:
		p.running.Go(func() {
			work()
			for next := range p.idle {
				next()
			}
		})
	}
}

// Close waits for all work. Nothing may call Go afterwards.
func (p *Pool) Close() {
	close(p.idle)
	p.running.Wait()
}

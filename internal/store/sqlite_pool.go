package store

import (
	"context"
	"database/sql"
	"sync"
)

// sqlitePool hands out the connection that was used last, since each compiles its own statements.
type sqlitePool struct {
	// free serves its waiters in order, so no kind of write starves another.
	free chan struct{}
	mu   sync.Mutex
	idle []*sqliteConnection
}

func newSQLitePool(size int) *sqlitePool {
	p := &sqlitePool{free: make(chan struct{}, size)}
	for range size {
		p.put(&sqliteConnection{home: p, prepared: map[string]*sql.Stmt{}})
	}
	return p
}

func (p *sqlitePool) put(c *sqliteConnection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	p.free <- struct{}{}
}

func (p *sqlitePool) take(ctx context.Context) (*sqliteConnection, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case _, open := <-p.free:
		if !open {
			return nil, sql.ErrConnDone
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c, nil
}

// close waits for every connection to come back.
func (p *sqlitePool) close() {
	for range cap(p.free) {
		c, _ := p.take(context.Background())
		for _, prepared := range c.prepared {
			_ = prepared.Close()
		}
		if c.conn != nil {
			_ = c.conn.Close()
		}
	}
	close(p.free)
}

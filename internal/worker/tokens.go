package worker

// Tokens is a semaphore that holds the free ones, so that taking one is Env.Receive. Waiters are served in order.
type Tokens chan struct{}

// NewTokens returns one with all of them free.
func NewTokens(count int) Tokens {
	t := make(Tokens, count)
	t.Put(count)
	return t
}

// Put gives some back.
func (t Tokens) Put(count int) {
	for range count {
		t <- struct{}{}
	}
}

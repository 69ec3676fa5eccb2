package main

import (
	"context"
	"fmt"
	"time"
)

// patience bounds every wait, so that the run stops by itself.
const patience = 2 * time.Minute

// sleep reports whether ctx is still going.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}

// await repeats try until it succeeds.
func await(ctx context.Context, what string, try func() error) error {
	for giveUp := time.Now().Add(patience); ; {
		switch err := try(); {
		case err == nil:
			return nil
		case time.Now().After(giveUp):
			return fmt.Errorf("gave up waiting until %s: %w", what, err)
		case !sleep(ctx, 100*time.Millisecond):
			return context.Cause(ctx)
		}
	}
}

// within reports whether the condition came to hold in time.
func within(ctx context.Context, limit time.Duration, condition func() bool) bool {
	for giveUp := time.Now().Add(limit); !condition(); {
		if time.Now().After(giveUp) || !sleep(ctx, 20*time.Millisecond) {
			return false
		}
	}
	return true
}

// Package nap sleeps in a way that a context can end.
package nap

import (
	"context"
	"time"
)

// For reports whether the time passed before ctx ended.
func For(ctx context.Context, duration time.Duration) bool {
	if duration > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(duration):
		}
	}
	return ctx.Err() == nil
}

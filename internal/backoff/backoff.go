// Package backoff computes the waits between attempts.
package backoff

import "time"

// Exponential is first, doubled that many times, and never above limit. Negative doublings count as 0.
func Exponential(first, limit time.Duration, doublings int) time.Duration {
	if first <= 0 || doublings <= 0 {
		return min(first, limit)
	}
	// Halving the limit cannot overflow, as doubling first could.
	if first > limit>>doublings {
		return limit
	}
	return first << doublings
}

package sandbox

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"
)

// Faults say how the target misbehaves. A share is 0 to 1.
type Faults struct {
	// Latency is the mean time that a send takes.
	Latency time.Duration
	// LostReplies is the share of sends that are stored, and whose connection is then cut.
	LostReplies float64
	// Errors is the share of sends that get a 500 and are not stored.
	Errors float64
	// Throttling is the share of sends that get a 429, with RetryAfter if that is set.
	Throttling float64
	RetryAfter time.Duration
	// Rejections is the share of documents that get a 422 at every attempt, until their content changes.
	Rejections float64
	// Pending is how long an accepted document has no verdict.
	Pending time.Duration
}

// FaultCounts are the faults that a simulated target has injected since it was opened.
type FaultCounts struct {
	LostReplies, Errors, Throttled atomic.Int64
}

// Disturb delays a send. It returns the status and reason to fail it with, or 0, and may set Retry-After in header.
func (f Faults) Disturb(header http.Header, counts *FaultCounts) (status int, reason string) {
	time.Sleep(f.Latency/2 + rand.N(f.Latency+1))
	switch {
	case happens(f.Throttling, &counts.Throttled):
		if f.RetryAfter > 0 {
			header.Set("Retry-After", fmt.Sprint(math.Ceil(f.RetryAfter.Seconds())))
		}
		return http.StatusTooManyRequests, "too many requests"
	case happens(f.Errors, &counts.Errors):
		return http.StatusInternalServerError, "a simulated failure"
	}
	return 0, ""
}

// Rejects gives the same answer for the same content.
func (f Faults) Rejects(content []byte) bool {
	return float64(crc32.ChecksumIEEE(content))/(1<<32) < f.Rejections
}

// LosesReply reports whether to cut the connection of a send that has been stored.
func (f Faults) LosesReply(counts *FaultCounts) bool {
	return happens(f.LostReplies, &counts.LostReplies)
}

func happens(share float64, count *atomic.Int64) bool {
	if rand.Float64() >= share {
		return false
	}
	count.Add(1)
	return true
}

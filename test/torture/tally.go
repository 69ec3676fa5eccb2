package main

import "sync/atomic"

type fault int

const (
	killed fault = iota
	frozenInTransaction
	frozenBeforeSend
	cutBeforeCommit
	cutAfterCommit
	partitioned
	poolerKilled
	databaseCrashed
	diskFull
	synchronousPromoted
	laggingPromoted
	brokerKilled

	// From here on they are the target's and the sink's, and not process and network faults.
	outage
	retryAfter
	outsider
	sickUnpaid
	sickFailing
	sickHanging
	throttled
	lostReply
	serverError
	slow
	lateLanding
	refusedThenLanded
	readLag
	pendingAccepted
	pendingRejected
	rejected
	rejectionStored
	poison
	duplicate
	garbage
	redirect
	lookupFailed
	sinkFailed

	faultCount
)

func (f fault) String() string {
	return [faultCount]string{
		killed:              "node killed",
		frozenInTransaction: "node frozen inside a transaction",
		frozenBeforeSend:    "node frozen before a send",
		cutBeforeCommit:     "connection cut before COMMIT arrived",
		cutAfterCommit:      "connection cut after COMMIT succeeded",
		partitioned:         "node cut off from the database",
		poolerKilled:        "PgBouncer killed",
		databaseCrashed:     "database crashed",
		diskFull:            "disk full",
		synchronousPromoted: "synchronous standby promoted",
		laggingPromoted:     "lagging standby promoted",
		brokerKilled:        "broker killed",
		outage:              "outage",
		retryAfter:          "429 with Retry-After",
		outsider:            "outsider took a number",
		sickUnpaid:          "sick issuer answered 402",
		sickFailing:         "sick issuer answered 500",
		sickHanging:         "sick issuer left hanging",
		throttled:           "429",
		lostReply:           "lost reply",
		serverError:         "5xx",
		slow:                "slow reply",
		lateLanding:         "late landing",
		refusedThenLanded:   "late landing after a rejected resend",
		readLag:             "read lag",
		pendingAccepted:     "pending, then accepted",
		pendingRejected:     "pending, then rejected",
		rejected:            "rejection, not stored",
		rejectionStored:     "rejection, stored",
		poison:              "5xx at every attempt",
		duplicate:           "duplicate",
		garbage:             "garbage",
		redirect:            "redirect",
		lookupFailed:        "failed lookup",
		sinkFailed:          "failed webhook",
	}[f]
}

// tally counts the faults that were seen to take effect.
type tally [faultCount]atomic.Int64

func (t *tally) add(f fault) { t[f].Add(1) }

func (t *tally) processAndNetwork() (sum int) {
	for f := range outage {
		sum += int(t[f].Load())
	}
	return sum
}

func (t *tally) missed() (faults []fault) {
	for f := range faultCount {
		if t[f].Load() == 0 {
			faults = append(faults, f)
		}
	}
	return faults
}

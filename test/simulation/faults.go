package main

import "math/rand/v2"

// fault is one kind of thing that goes wrong. Its rate is the chance at each opportunity, in a run of middling strength.
type fault struct {
	name string
	rate float64
}

// The opportunity is a call to the target.
var (
	connectionRefused = &fault{"connection refused", 0.02}
	requestLost       = &fault{"request lost", 0.015}
	requestLate       = &fault{"request late", 0.04}
	requestDoubled    = &fault{"request doubled", 0.02}
	serverError       = &fault{"500 with no effect", 0.03}
	throttled         = &fault{"throttled", 0.01}
	answerLost        = &fault{"answer lost", 0.03}
	answerLate        = &fault{"answer late", 0.015}
	answerGarbled     = &fault{"answer garbled", 0.03}
)

// The opportunity is a send, or a new payload.
var (
	lookupsLag        = &fault{"lookups lag", 0.1}
	verdictPending    = &fault{"verdict pending", 0.05}
	rejectedOnce      = &fault{"rejected once", 0.03}
	rejectedResend    = &fault{"resend rejected although an earlier send is stored, or on its way", 0.5}
	rejectedMeanwhile = &fault{"rejected while a node is frozen", 0.2}
	rejectionStored   = &fault{"rejection stored", 0.02}
	documentLost      = &fault{"target forgets a document", 0.015}
	outsiderOvertake  = &fault{"outsider takes the number being sent", 0.005}
	payloadRejected   = &fault{"payload always rejected", 0.03}
	payloadPoisonous  = &fault{"payload always answered 500", 0.015}
)

// The opportunity is a write transaction, or the end of a call.
var (
	nodeDies         = &fault{"node dies", 0.002}
	nodeFreezes      = &fault{"node freezes", 0.008}
	commitRefused    = &fault{"commit refused", 0.015}
	commitAnswerLost = &fault{"commit's answer lost", 0.015}
)

// The opportunity is a second of the run.
var (
	databaseOutage   = &fault{"database outage", 0.01}
	targetOutage     = &fault{"target outage", 0.015}
	targetForgets    = &fault{"target answers 410 for a while", 0.005}
	outsiderIssues   = &fault{"outsider takes a coming number", 0.015}
	outsiderMisdates = &fault{"outsider's date is in the future", 0.3}
	clockForward     = &fault{"clock jumps forward", 0.02}
	clockBack        = &fault{"clock jumps back", 0.01}
	daysPass         = &fault{"all nodes stall until a later midnight", 0.025}
	backupRestored   = &fault{"backup restored", 0.02}
)

// The opportunity is a restore.
var slowBeforeRestore = &fault{"sends are as slow as settle allows, just before a restore", 0.5}

// The opportunity is an operator's look. A move rests on the protocol's assumptions, so only a run within them has one.
var seriesMoves = &fault{"series moves to another target", 0.05}

// The opportunity is an operator's look, and then the writing of a segment.
var (
	seriesArchived    = &fault{"series is archived", 0.3}
	segmentLost       = &fault{"segment is not written", 0.1}
	segmentAnswerLost = &fault{"segment is written, and the answer lost", 0.15}
)

// These break what the protocol assumes. The product must then notice or be told, and a reconcile must mend it.
var (
	beyondSettle     = &fault{"delay beyond settle", 0.3}
	frozenWithAnswer = &fault{"node freezes for as long as lookups miss what it has sent", 0.3}
	copyRestored     = &fault{"unmarked copy restored", 0.03}
)

var (
	ordinaryFaults = []*fault{
		connectionRefused, requestLost, requestLate, requestDoubled, serverError, throttled, answerLost, answerLate, answerGarbled,
		lookupsLag, verdictPending, rejectedOnce, rejectedResend, rejectedMeanwhile, rejectionStored, documentLost, outsiderOvertake, payloadRejected, payloadPoisonous,
		nodeDies, nodeFreezes, commitRefused, commitAnswerLost,
		databaseOutage, targetOutage, targetForgets, outsiderIssues, outsiderMisdates, clockForward, clockBack, daysPass, backupRestored,
		slowBeforeRestore, seriesMoves, seriesArchived, segmentLost, segmentAnswerLost,
	}
	faultsBeyondAssumptions = []*fault{beyondSettle, frozenWithAnswer, copyRestored}
)

// mix is the rate of each fault in one run.
type mix map[*fault]float64

// newMix leaves many kinds out, since one kind of fault often hides what another would have led to.
func newMix(random *rand.Rand, withinAssumptions bool) mix {
	strength := oneOf(random, 0.1, 0.5, 1, 1, 2, 3)
	share := oneOf(random, 0.3, 0.5, 0.7, 1)
	m := mix{}
	for _, f := range ordinaryFaults {
		if random.Float64() < share {
			m[f] = min(0.8, f.rate*strength*oneOf(random, 0.5, 1, 1, 3))
		}
	}
	if !withinAssumptions {
		for _, f := range faultsBeyondAssumptions {
			m[f] = f.rate
		}
	}
	return m
}

// strikes decides whether a fault happens now, and if so counts it. subject names what it happens to.
func (w *world) strikes(f *fault, subject string) bool {
	if w.mix[f] == 0 || w.now < w.calmUntil || !w.chance(w.mix[f]) {
		return false
	}
	w.result.faults[f.name]++
	w.log(subject, "FAULT %s", f.name)
	return true
}

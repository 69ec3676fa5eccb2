package main

import (
	"math/rand/v2"
	"time"
)

// The nodes' settings for the target.
const (
	timeout = 500 * time.Millisecond
	// deadline is when another node may take an attempt over.
	deadline = timeout + 2*time.Second
	settle   = 7 * time.Second
)

// A send starts within timeout, so even the longest freeze and the target's longest delay together end before
// deadline + settle. Beyond that, the product promises nothing.
const (
	// longFreeze outlasts the 5 s after which PostgreSQL ends a frozen transaction.
	longFreeze   = 5500 * time.Millisecond
	shortFreeze  = deadline + 500*time.Millisecond
	longestDelay = 3 * time.Second
)

const nodeCount = 3

// plan is the size of a run. It goes in rounds, each of which ends with the promotion of a standby: a synchronous
// one, then a lagging one, and so on.
type plan struct {
	// The run ends with the first lagging promotion by which the target has the documents and the faults have
	// taken effect.
	documents, faults int
	// The faults of the two kinds of round.
	synchronous, lagging deck
	// pause is the longest that a node rests before a fault.
	pause time.Duration
	// rarity is how many documents there are for each that meets a given misbehaviour of the target.
	rarity int
	// seriesCount includes the five that have a part of their own.
	seriesCount int
}

// deck says how often each fault comes.
type deck map[fault]int

var shortPlan = plan{
	pause: 400 * time.Millisecond, rarity: 100, seriesCount: 40,
	synchronous: deck{
		killed: 3, cutBeforeCommit: 3, cutAfterCommit: 9, partitioned: 1, frozenInTransaction: 1, frozenBeforeSend: 1,
		poolerKilled: 1, databaseCrashed: 1, diskFull: 1, brokerKilled: 1, outage: 1, retryAfter: 1,
	},
	// It halts a series for ten seconds, which can be the same ten as the promotion's.
	lagging: deck{outsider: 1},
}

func longPlan(documents, faults int) plan {
	round := deck{
		killed: 12, cutBeforeCommit: 9, cutAfterCommit: 9, partitioned: 3, frozenInTransaction: 2, frozenBeforeSend: 4,
		poolerKilled: 1, databaseCrashed: 2, diskFull: 1, brokerKilled: 1, outage: 2, retryAfter: 2, outsider: 1,
	}
	return plan{documents: documents, faults: faults, synchronous: round, lagging: round, pause: 5 * time.Second, rarity: 400, seriesCount: 200}
}

// A lane's faults come one after another, and the lanes run side by side. The first nodeCount are the nodes'.
const (
	databaseLane = nodeCount + iota
	poolerLane
	brokerLane
	targetLane
	laneCount
)

type step struct {
	pause time.Duration
	fault
	// turn counts the round's faults of this kind, so that they can take turns at their variants.
	turn int
}

// deal shuffles the deck into lanes, so that each takes about as long.
func (d deck) deal(random *rand.Rand, pause time.Duration) (lanes [laneCount][]step) {
	node := random.IntN(nodeCount)
	for f := range faultCount {
		for turn := range d[f] {
			var lane int
			switch f {
			case databaseCrashed, diskFull:
				lane = databaseLane
			case poolerKilled:
				lane = poolerLane
			case brokerKilled:
				lane = brokerLane
			case outage, retryAfter, outsider:
				lane = targetLane
			default:
				node++
				lane = node % nodeCount
			}
			lanes[lane] = append(lanes[lane], step{fault: f, turn: turn})
		}
	}
	for _, steps := range lanes {
		random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		for i := range steps {
			steps[i].pause = time.Duration(random.Int64N(int64(pause))) * time.Duration(len(lanes[0])) / time.Duration(len(steps))
		}
	}
	return lanes
}

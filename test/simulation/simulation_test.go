package main

import (
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// foundBy are the seeds that have shown a fault in the product. A change of the product or of the simulation gives a seed
// another run, so each fault has a test of its own too.
var foundBy = map[uint64]string{
	39:   "TestARestoredDatabaseIsNotShownAsActiveBeforeAWorkerHasNoticed",
	100:  "TestAReplayDuringTheHaltIsTakenWhateverItsDateOrPrefix",
	224:  "TestOutsidersDatesNeverPutOurOwnOutOfOrder",
	941:  "TestWhatIsLeftOutIsCountedUnderItsOwnCode",
	3961: "TestALookupThatWaitsForTheRateFollowsACorrectedClock",
	4309: "TestAReplayDuringTheHaltIsTakenWhateverItsDateOrPrefix",
}

func TestSeedsThatOnceFailed(t *testing.T) {
	t.Parallel()
	for seed, test := range foundBy {
		if r := simulate(seed, false); r.failure != nil {
			t.Errorf("%s (see also %s)", r.headline(), test)
		}
	}
}

func TestASeedGivesTheSameRunEveryTime(t *testing.T) {
	t.Parallel()
	hashes := func(verbose bool) (all []string) {
		for r := range results(1, 4, verbose) {
			all = append(all, r.hash)
		}
		return all
	}
	first := hashes(false)
	Equal(t, "hashes", hashes(true), first)
	Equal(t, "two seeds differ", first[0] != first[1], true)
}

func TestEveryPatchStillApplies(t *testing.T) {
	t.Parallel()
	for _, p := range patches {
		if _, err := p.Apply("../.."); err != nil {
			t.Errorf("%s: %v", p.name, err)
		}
	}
}

func TestAFailureTellsTheStoryOfItsDocumentsAlone(t *testing.T) {
	t.Parallel()
	s := &series{name: "s00"}
	w := &world{trace: newTrace(false), result: newResult(1), series: []*series{s}}
	for _, subject := range []string{"", "k1", "k1 A00000000001", "k2 A00000000001", "k3 A00000000002", "k10", "s00", "s01"} {
		w.log(subject, "something")
	}
	w.fail(noDuplicate, &document{key: "k1", series: s}, "it is wrong")
	var subjects []string
	for _, l := range w.result.failure.story {
		subjects = append(subjects, l.subject)
	}
	Equal(t, "subjects", strings.Join(subjects, ","), ",k1,k1 A00000000001,k2 A00000000001,s00")
}

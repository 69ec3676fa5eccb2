package attention

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/store"
)

// addDisagreements lists the targets in use that running nodes have under one name and several addresses.
func (s *search) addDisagreements(all []*store.Series) {
	seen := map[string]bool{}
	for _, one := range all {
		if seen[one.Target] {
			continue
		}
		seen[one.Target] = true
		byAddress := map[string][]string{}
		for _, node := range s.nodes {
			if address := node.Targets[one.Target]; address != "" {
				byAddress[address] = append(byAddress[address], node.Name)
			}
		}
		if len(byAddress) < 2 {
			continue
		}
		var groups []string
		for _, address := range slices.Sorted(maps.Keys(byAddress)) {
			groups = append(groups, strings.Join(byAddress[address], ", "))
		}
		which := ": " + strings.Join(groups, " against ")
		if len(s.among) > 0 {
			which = "" // a tenant has no use for the names of hosts
		}
		s.add(Item{Code: client.AttentionNodesDisagree, Target: one.Target},
			"running nodes have different addresses for target %s, so its documents may go to different systems%s", one.Target, which)
	}
}

func (s *search) addDeadLetters(tx *store.Tx) {
	const listed = 5 * perKind
	letters := tx.Letters().List(store.Dead, s.among, 0, listed)
	for _, letter := range letters {
		s.add(Item{Code: client.AttentionDeadLetter, Series: letter.Series, Letter: letter, Since: letter.ReceivedAt, Actions: []string{"replay", "drop"}}, "%s", letter.Cause)
	}
	if len(letters) < listed {
		return
	}
	var total int64
	for name, count := range tx.Letters().Counts(store.Dead) {
		if s.among.Has(name) {
			total += count
		}
	}
	s.leaveOut(len(s.Items)-listed, total-listed)
}

func (s *search) addSinks(tx *store.Tx) {
	for _, sink := range tx.Sinks().Behind() {
		if !(access.Rights{Series: s.among}).OwnsSink(sink.Sink, sink.Series) {
			continue
		}
		if !s.hasLasted(sink.Oldest, sinkLag) && (sink.Error == "" || !s.hasLasted(sink.Oldest, failingAfter)) {
			continue
		}
		item, cause := Item{Code: client.AttentionSinkBehind, Sink: sink.Sink, Since: sink.Oldest}, cmp.Or(sink.Error, "it accepts them too slowly")
		if !sink.Served {
			cause = "no running node delivers to it"
		}
		s.add(item, "%d events wait for sink %s: %s", sink.Pending, sink.Sink, cause)
	}
}

func (s *search) addIntakeFailures() {
	for _, node := range s.nodes {
		for _, failure := range node.Failures {
			if failure.Queue != "" && s.hasLasted(failure.Since, failingAfter) {
				s.add(Item{Code: client.AttentionIntakeFailing, Since: failure.Since}, "node %s receives no messages from queue %s: %s", node.Name, failure.Queue, failure.Cause)
			}
		}
	}
}

// addArchiveFailures lists each series once, however many nodes have failed at it.
func (s *search) addArchiveFailures() {
	bySeries := map[string]store.Failure{}
	for _, node := range s.nodes {
		for _, failure := range node.Failures {
			if failure.Archive && s.among.Has(failure.Series) && s.hasLasted(failure.Since, failingAfter) {
				bySeries[failure.Series] = failure
			}
		}
	}
	from, names := len(s.Items), slices.Sorted(maps.Keys(bySeries))
	for _, name := range names[:min(len(names), perKind)] {
		s.add(Item{Code: client.AttentionArchiveFailing, Series: name, Since: bySeries[name].Since}, "%s", bySeries[name].Cause)
	}
	s.leaveOut(from, int64(len(names)-perKind))
}

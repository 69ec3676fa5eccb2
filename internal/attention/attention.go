// Package attention lists what needs a person and what is failing. The console, the CLI and the metrics all show this
// list, and judge nothing themselves. It changes nothing. See docs/runbook.md.
package attention

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const (
	// failingAfter is how long a failure lasts before it is listed. Most pass sooner.
	failingAfter = 30 * time.Second
	// stuckAfter is the same for a wait in which nothing fails, and sinkLag for events.
	stuckAfter = 5 * time.Minute
	sinkLag    = time.Minute
	// perKind bounds the items of one kind in one series, and maxItems the search as a whole.
	perKind  = 20
	maxItems = 2000
)

// Item is one thing that needs a person, or is failing. Its Code is one of package client's.
type Item struct {
	Code, Series, Message string
	Since                 time.Time
	Actions               []string
	// At most one of these says what it is about, other than its series.
	Document             *protocol.View
	Number, Target, Sink string
	Letter               *store.Letter
	// More counts further ones of its kind in its series, which are not listed.
	More int64
}

// List is one snapshot, the worst first.
type List struct {
	Now   time.Time
	Items []Item
	// Truncated means that there were so many items that some series were not looked at.
	Truncated bool
}

// Service is safe for concurrent use.
type Service struct {
	Store      *store.Store
	Runner     *txn.Runner
	Dispatcher *dispatch.Dispatcher
	Targets    *outbound.Targets
	// Self returns this node as it is now, if it is working. Its row may be a second old.
	Self func() (store.Node, bool)
}

// List covers some series, or with none given all of them and what belongs to none.
func (s *Service) List(ctx context.Context, among series.Set) (List, error) {
	check := s.Store.RecheckWrites
	if _, working := s.Self(); !working {
		check = s.Store.CheckRoom
	}
	writeFailure := check(ctx)
	list, err := txn.Show(ctx, s.Runner, "", func(tx *store.Tx) List {
		search := &search{Service: s, List: List{Now: tx.Now}, nodes: s.runningNodes(tx), among: among}
		search.run(tx)
		return search.List
	})
	if writeFailure != nil {
		list.Items = append(list.Items, Item{
			Code: client.AttentionDatabase, Since: list.Now, Message: "the database accepts no writes, so nothing is stored or sent; its disk may be full, or it may be read-only",
		})
	}
	codes := client.AttentionCodes()
	slices.SortStableFunc(list.Items, func(a, b Item) int { return cmp.Compare(slices.Index(codes, a.Code), slices.Index(codes, b.Code)) })
	return list, err
}

func (s *Service) runningNodes(tx *store.Tx) []store.Node {
	nodes := tx.Nodes().Running()
	if self, working := s.Self(); working {
		nodes = append(slices.DeleteFunc(nodes, func(n store.Node) bool { return n.ID == self.ID }), self)
	}
	return nodes
}

// search is one pass over a snapshot.
type search struct {
	*Service
	List
	nodes []store.Node
	among series.Set
}

func (s *search) run(tx *store.Tx) {
	all := tx.Catalog().List(s.among, "", math.MaxInt32)
	s.addDisagreements(all)
	s.addDeadLetters(tx)
	s.addSinks(tx)
	s.addArchiveFailures()
	if len(s.among) == 0 {
		s.addIntakeFailures()
	}
	signs, counters := tx.Attention().Signs(s.Now.Add(-failingAfter)), tx.Attention().LatestCounters()
	for _, stored := range all {
		if len(s.Items) >= maxItems {
			s.Truncated = true
			return
		}
		one := &seriesSearch{search: s, tx: tx.For(stored), series: stored}
		one.run(signs[stored.ID], counters[stored.ID])
	}
}

func (s *search) add(item Item, format string, args ...any) {
	item.Message = fmt.Sprintf(format, args...)
	item.Since = cmp.Or(item.Since, s.Now)
	s.Items = append(s.Items, item)
}

// leaveOut notes how many more of their kind there are, on the last of the items from an index on.
func (s *search) leaveOut(from int, count int64) {
	if count > 0 && len(s.Items) > from {
		s.Items[len(s.Items)-1].More = count
	}
}

func (s *search) hasLasted(since time.Time, duration time.Duration) bool {
	return !since.IsZero() && s.Now.Sub(since) >= duration
}

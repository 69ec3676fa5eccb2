package store

import (
	"path"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/series"
)

// Subscription is which events a sink wants. An empty list is all.
type Subscription struct {
	Sink string
	// Types may have * as a wildcard.
	Types  []string
	Series series.Set
}

// WantsType reports whether the sink gets events of a type, in its series.
func (s Subscription) WantsType(eventType string) bool {
	return len(s.Types) == 0 || slices.ContainsFunc(s.Types, func(pattern string) bool {
		matches, _ := path.Match(pattern, eventType)
		return matches
	})
}

const selectSubscriptions = `SELECT name, types, series FROM sinks `

func scanSubscription(r row) (s Subscription, err error) {
	var types, series string
	err = r.Scan(&s.Sink, &types, &series)
	s.Types, s.Series = strings.Fields(types), strings.Fields(series)
	return s, err
}

// subscribers finds an event's sinks among thousands. It is immutable.
type subscribers struct {
	version int64
	// byStart has the sinks of all series under "".
	byName, byStart map[string][]*Subscription
}

// subscribers reads the table only when it has changed.
func (s *session) subscribers() *subscribers {
	if s.knownSinks != nil {
		return s.knownSinks
	}
	s.knownSinks = s.store.subscribers.Load()
	if s.knownSinks != nil && s.knownSinks.version == s.sinksVersion {
		return s.knownSinks
	}
	found := &subscribers{version: s.sinksVersion, byName: map[string][]*Subscription{}, byStart: map[string][]*Subscription{}}
	s.knownSinks = found
	for _, one := range query(s, scanSubscription, selectSubscriptions) {
		names, starts := one.Series.Split()
		if len(one.Series) == 0 {
			starts = []string{""}
		}
		for _, name := range names {
			found.byName[name] = append(found.byName[name], &one)
		}
		for _, start := range starts {
			found.byStart[start] = append(found.byStart[start], &one)
		}
	}
	if s.err == nil {
		s.store.subscribers.Store(found)
	}
	return found
}

func (all *subscribers) any() bool { return len(all.byName)+len(all.byStart) > 0 }

func (all *subscribers) of(seriesName string) []*Subscription {
	found := slices.Clone(all.byName[seriesName])
	for length := range len(seriesName) + 1 {
		for _, one := range all.byStart[seriesName[:length]] {
			if !slices.Contains(found, one) {
				found = append(found, one)
			}
		}
	}
	return slices.Compact(found)
}

// route returns, by sink, the events that it wants.
func (all *subscribers) route(events []Event) map[string][]Event {
	bySink := map[string][]Event{}
	var sinks []*Subscription
	for i, e := range events {
		if i == 0 || e.Series != events[i-1].Series {
			sinks = all.of(e.Series)
		}
		for _, one := range sinks {
			if one.WantsType(e.Type) {
				bySink[one.Sink] = append(bySink[one.Sink], e)
			}
		}
	}
	return bySink
}

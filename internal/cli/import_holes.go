package cli

import (
	"context"
	"slices"

	"github.com/gapless/gapless/client"
)

// inheritedHole has the line of the number that follows it.
type inheritedHole struct {
	client.Hole
	Line int `json:"line"`
}

// findHoles gives each hole that the server reports its line. The server reports only those that a counter has
// just passed, so the gaps below continue_from are looked into here.
func (m *importing) findHoles(ctx context.Context, batch []*former, reported []client.Hole) error {
	for _, f := range batch {
		if f.slot.Ordinal == 0 {
			continue
		}
		previous, before := m.latest, m.spell(f, f.slot.Ordinal-1)
		if f.Error == nil {
			m.latest = f.slot
		}
		if i := slices.IndexFunc(reported, func(hole client.Hole) bool { return hole.Last == before }); i >= 0 {
			m.holes, reported = append(m.holes, inheritedHole{reported[i], f.Line}), slices.Delete(reported, i, i+1)
		} else if f.Error == nil && !f.repeat && previous.Ordinal > 0 && previous.CounterID == f.slot.CounterID {
			if err := m.searchGap(ctx, previous.Ordinal+1, f); err != nil {
				return err
			}
		}
	}
	return nil
}

// spell writes another ordinal of a document's counter as the server does, with the document's date.
func (m *importing) spell(f *former, ordinal int64) string {
	return m.rules.Slot(f.slot.Prefix, ordinal, f.document.IssueDate).Number
}

// maxGapLookups bounds the requests for one gap. A wider one is reported whole.
const maxGapLookups = 1000

// searchGap asks about the numbers from first up to a document's, since an earlier file may have had them.
func (m *importing) searchGap(ctx context.Context, first int64, f *former) error {
	if count := f.slot.Ordinal - first; count > maxGapLookups {
		m.holes = append(m.holes, inheritedHole{client.Hole{First: m.spell(f, first), Last: m.spell(f, f.slot.Ordinal-1), Count: count}, f.Line})
		return nil
	}
	inHole := false
	for ordinal := first; ordinal < f.slot.Ordinal; ordinal++ {
		number, err := patiently(ctx, m.session, func() (*client.Number, error) { return m.session.Number(ctx, m.session.series, m.spell(f, ordinal)) })
		if err != nil {
			return err
		}
		missing := number.Fate == "inherited" && number.Document == nil
		if missing && !inHole {
			m.holes = append(m.holes, inheritedHole{client.Hole{First: number.Number}, f.Line})
		}
		if inHole = missing; missing {
			hole := &m.holes[len(m.holes)-1]
			hole.Last, hole.Count = number.Number, hole.Count+1
		}
	}
	return nil
}

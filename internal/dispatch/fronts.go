package dispatch

import (
	"slices"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/store"
)

// frontsLife is how long a document that rejoins a busy lane, as after an amendment, may be overtaken.
const frontsLife = 250 * time.Millisecond

// laneFronts remember where a series' lanes began at its last turn. The entries before that are of documents that have
// left, and while any client keeps a transaction open, PostgreSQL must step over every one of them.
type laneFronts struct {
	ids map[store.Lane]int64
	// since is when the lanes were last read from their start.
	since time.Time
}

func (f *laneFronts) recent(now time.Time) map[store.Lane]int64 {
	if now.Sub(f.since) >= frontsLife {
		*f = laneFronts{since: now}
	}
	return f.ids
}

// note takes the documents that were read from some lanes, in order of arrival. It reports false if a lane had
// nothing from its remembered front on, so that it must be read again from its start.
func (f *laneFronts) note(lanes []store.Lane, read []*document.Document) (complete bool) {
	before := f.ids
	f.ids = make(map[store.Lane]int64, len(lanes))
	complete = true
	for _, lane := range lanes {
		if first := slices.IndexFunc(read, lane.Holds); first >= 0 {
			f.ids[lane] = read[first].ID
		} else if before[lane] != 0 {
			complete = false
		}
	}
	return complete
}

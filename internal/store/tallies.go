package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/document"
)

// The table tallies counts a series' documents in each status that an ordinary one never has, so ordinary work does not
// write to it.

type tallyID struct {
	seriesID int64
	status   document.Status
}

// tallyChange is what to add to a row. changes counts the documents that entered or left the status.
type tallyChange struct{ documents, changes int64 }

func (w *writes) addTally(seriesID int64, status document.Status, documents int64) {
	switch status {
	case "", document.Queued, document.Sending, document.Uncertain, document.Issued:
		return
	}
	if w.tallies == nil {
		w.tallies = map[tallyID]tallyChange{}
	}
	id := tallyID{seriesID, status}
	w.tallies[id] = tallyChange{w.tallies[id].documents + documents, w.tallies[id].changes + 1}
}

// insertTallies sorts the rows, since no other lock orders their writers.
func insertTallies(tallies map[tallyID]tallyChange) bulk {
	var rows [][]any
	for _, id := range slices.SortedFunc(maps.Keys(tallies), func(a, b tallyID) int {
		return cmp.Or(cmp.Compare(a.seriesID, b.seriesID), cmp.Compare(a.status, b.status))
	}) {
		rows = append(rows, []any{id.seriesID, string(id.status), tallies[id].documents, tallies[id].changes})
	}
	return bulk{"tallies", "series_id, status, documents, changes",
		"ON CONFLICT (series_id, status) DO UPDATE SET documents = tallies.documents + excluded.documents, changes = tallies.changes + excluded.changes", rows}
}

// Progress returns, for each series, a number that changes whenever one of its documents comes to rest.
func (tx *Catalog) Progress(names []string) map[string]int64 {
	progress := make(map[string]int64, len(names))
	var name string
	var count int64
	tx.queue(`SELECT name, coalesce((SELECT seq FROM heads WHERE series_id = series.id), 0) +
		(SELECT CAST(coalesce(sum(changes), 0) AS bigint) FROM tallies WHERE series_id = series.id) FROM series WHERE name = ANY($1)`, func(r row) error {
		err := r.Scan(&name, &count)
		progress[name] = count
		return err
	}, names)
	tx.flush()
	return progress
}

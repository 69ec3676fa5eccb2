package store

import (
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/series"
)

// neighbours are the dates of the nearest numbers on one side of a released one: any that has a date, our own that has
// one, and any that is used. Outsiders' dates need not follow their numbers, which is why our own counts too.
type neighbours struct{ dated, own, used string }

// notFound stands for a date where there is no such neighbour.
const notFound = "none"

type releasedRow struct {
	seriesID int64
	series.Released
	below, above neighbours
	// archivedAbove is the date of the next archived number, or empty.
	archivedAbove string
}

// selectReleased looks for neighbours only as far as the next released number, so that it reads no row twice from one side.
var selectReleased = func() string {
	var sides strings.Builder
	for _, side := range []string{`x.ordinal < n.ordinal AND x.ordinal >= n.lowest ORDER BY x.ordinal DESC`, `x.ordinal > n.ordinal AND x.ordinal <= n.highest ORDER BY x.ordinal`} {
		for _, kind := range []string{`x.issue_date <> ''`, `x.issue_date <> '' AND x.holder = 'document'`, `x.holder IN ('document', 'external')`} {
			sides.WriteString(`, coalesce((SELECT x.issue_date FROM numbers x WHERE x.series_id = n.series_id AND x.prefix = n.prefix AND x.period = n.period
				AND ` + kind + ` AND ` + side + ` LIMIT 1), '` + notFound + `')`)
		}
	}
	return `SELECT series_id, prefix, period, ordinal, number` + sides.String() + `,
		coalesce((SELECT x.issue_date FROM archived_numbers x WHERE x.series_id = n.series_id AND x.prefix = n.prefix AND x.period = n.period
			AND x.last_ordinal > n.ordinal ORDER BY x.last_ordinal LIMIT 1), '') FROM (
		SELECT series_id, prefix, period, ordinal, number,
			coalesce(lag(ordinal) OVER counter, 0) AS lowest, coalesce(lead(ordinal) OVER counter, 9223372036854775807) AS highest
		FROM numbers /* INDEXED BY numbers_unusual */ WHERE document_id = 0 AND series_id = ANY($1) AND holder = 'released' AND period >= $2
		WINDOW counter AS (PARTITION BY series_id, holder, prefix, period ORDER BY ordinal)
	) n ORDER BY series_id, prefix, period, ordinal`
}()

func scanReleased(r row) (n releasedRow, err error) {
	err = r.Scan(&n.seriesID, &n.Prefix, &n.Period, &n.Ordinal, &n.Number,
		&n.below.dated, &n.below.own, &n.below.used, &n.above.dated, &n.above.own, &n.above.used, &n.archivedAbove)
	return n, err
}

// completeNeighbours gives each row those that lie beyond the next released number.
func completeNeighbours(rows []releasedRow) {
	adjacent := func(i, j int) bool {
		return j >= 0 && j < len(rows) && rows[i].seriesID == rows[j].seriesID && rows[i].CounterID == rows[j].CounterID
	}
	for i := range rows {
		if adjacent(i, i-1) {
			rows[i].below.complete(rows[i-1].below)
		}
	}
	for i := range slices.Backward(rows) {
		if adjacent(i, i+1) {
			rows[i].above.complete(rows[i+1].above)
		}
	}
}

func (n *neighbours) complete(further neighbours) {
	*n = neighbours{foundOr(n.dated, further.dated), foundOr(n.own, further.own), foundOr(n.used, further.used)}
}

func foundOr(date, otherwise string) string {
	if date == notFound {
		return otherwise
	}
	return date
}

func (r releasedRow) withBounds() series.Released {
	r.NotBefore = max(foundOr(r.below.dated, ""), foundOr(r.below.own, ""))
	r.NotAfter = series.EarlierBound(foundOr(r.above.dated, ""), foundOr(r.above.own, ""))
	r.NotAfter = series.EarlierBound(r.NotAfter, r.archivedAbove)
	r.UndatedBelow = r.below.used == ""
	r.UndatedAbove = r.above.used == ""
	return r.Released
}

package store

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/series"
)

// These are the predicates of partial indexes.
const (
	isMoving = `next_target <> ''`
	hasMoves = `moves <> ''`
)

func (s *session) encodeMoves(moves series.Moves) string {
	if len(moves.Former) == 0 && moves.NextTarget == "" {
		return ""
	}
	return string(s.encode(moves))
}

// WithTarget compiles a series' settings with another target.
func (tx *Catalog) WithTarget(rules *series.Rules, name string) (*series.Rules, error) {
	var settings map[string]jsontext.Value
	if err := json.Unmarshal(rules.JSON, &settings); err != nil {
		return nil, err
	}
	settings["target"] = tx.encode(name)
	return tx.store.compile(rules.Name, tx.encode(settings))
}

// Users returns the series that have a target, are moving to it, or have had it.
func (tx *Catalog) Users(target string) []*Series {
	found := slices.Concat(tx.querySeries(`WHERE target = $2`, target), tx.querySeries(`WHERE `+isMoving+` AND next_target = $2`, target))
	former := tx.querySeries(`WHERE `+hasMoves+` AND moves LIKE $2`, `%"`+target+`"%`)
	return append(found, slices.DeleteFunc(former, func(s *Series) bool { return !slices.Contains(s.Former, target) })...)
}

// AnyOpen reports whether a document of the series holds a number without a final status.
func (tx *Queue) AnyOpen() bool {
	var ids []int64
	for _, statuses := range []string{isUnsettled, isWaiting + ` AND status <> 'revoking'`} {
		collect(tx, &ids, scanOne[int64], `SELECT id FROM live WHERE `+statuses+` AND series_id = $1 LIMIT 1`, tx.Series.ID)
	}
	tx.flush()
	return len(ids) > 0
}

// IsUnused reports whether the series has never had a document or a number.
func (tx *Catalog) IsUnused() bool {
	return !(*Documents)(tx).Any() && len((*Numbers)(tx).NewestCounters(nil, 1)) == 0
}

// Delete removes a series that is unused. It needs the Installation lock and all of its own.
func (tx *Catalog) Delete() {
	tx.exec(`DELETE FROM series WHERE id = $1`, tx.Series.ID)
	for _, table := range []string{"arrivals", "heads", "register", "settings_changes"} {
		tx.exec(`DELETE FROM `+table+` WHERE series_id = $1`, tx.Series.ID)
	}
	id, _ := tx.Series.idRange()
	tx.exec(`DELETE FROM notices WHERE id = $1`, id)
	tx.store.rules.Delete(tx.Series.Name)
}

package store

import "github.com/gapless/gapless/internal/series"

// SaveSettingsChanges adds to the history of the series' settings. It needs the Installation lock.
func (tx *Catalog) SaveSettingsChanges(changes []series.SettingChange, actor string) {
	seq, _ := first(query(tx, scanOne[int64], `SELECT coalesce(max(seq), 0) FROM settings_changes WHERE series_id = $1`, tx.Series.ID))
	rows := make([][]any, len(changes))
	for i, change := range changes {
		seq++
		rows[i] = []any{tx.Series.ID, seq, micros(tx.Now), actor, change.Setting, change.Old, change.New}
	}
	tx.insert(bulk{"settings_changes", "series_id, seq, at, actor, setting, old_value, new_value", "", rows})
}

// SettingsChanges returns a page of that history, oldest first.
func (tx *Catalog) SettingsChanges(after int64, limit int) []series.SettingChange {
	return query(tx, func(r row) (c series.SettingChange, err error) {
		var at int64
		err = r.Scan(&c.Seq, &at, &c.Actor, &c.Setting, &c.Old, &c.New)
		c.At = instant(at)
		return c, err
	}, `SELECT seq, at, actor, setting, old_value, new_value FROM settings_changes WHERE series_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, tx.Series.ID, after, limit)
}

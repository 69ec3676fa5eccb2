package series

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// SettingChange is one line of the history of a series' settings. Old and New are JSON.
type SettingChange struct {
	Setting, Old, New string
	// These are set once it is stored.
	Seq   int64
	At    time.Time
	Actor string
}

// ChangesTo lists the settings that differ, in order of name. If the old ones cannot be read, all do.
func (r *Rules) ChangesTo(next *Rules) (changes []SettingChange) {
	var before, after map[string]jsontext.Value
	_ = json.Unmarshal(r.JSON, &before)
	_ = json.Unmarshal(next.JSON, &after) // it was encoded when it was compiled
	all := map[string]jsontext.Value{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		change := SettingChange{Setting: name, Old: cmp.Or(string(before[name]), "null"), New: cmp.Or(string(after[name]), "null")}
		if change.Old != change.New {
			changes = append(changes, change)
		}
	}
	return changes
}

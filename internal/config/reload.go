package config

import (
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// reloadable are the keys that Reloaded takes from a new file. Any other needs a restart.
var reloadable = []string{"targets", "series", "rules", "events"}

// Reloaded returns what a node that runs with c uses once it has read next.
func (c *Config) Reloaded(next *Config) (*Config, error) {
	if c.databaseLocation() != next.databaseLocation() {
		return nil, errors.New("the file names another database, which needs a restart")
	}
	merged := *c
	merged.Targets, merged.Events, merged.Implicit = next.Targets, next.Events, next.Implicit
	merged.Series, merged.Rules = next.Series, next.Rules
	merged.RuleSets, merged.CompiledRuleSets = next.RuleSets, next.CompiledRuleSets
	// A sink may depend on a broker or a field key that is only in the new file.
	found := newFindings(nil)
	merged.checkSinks(found)
	if len(found.mistakes) > 0 {
		return nil, under("until the node is restarted", found.mistakes[0])
	}
	return &merged, nil
}

// databaseLocation is the same after a change of password or parameters.
func (c *Config) databaseLocation() string {
	if c.Database == "" {
		return c.SQLitePath()
	}
	if address, err := url.Parse(c.Database); err == nil {
		return address.Host + address.Path
	}
	return c.Database
}

// Difference is one between two files. It has no values, since they may be secrets.
type Difference struct {
	// Place is a key, or an entry such as targets.erp.
	Place string
	// What is "added", "removed", or "changed" with the keys that are.
	What         string
	NeedsRestart bool
}

// Diff lists how next differs, in order of place.
func (c *Config) Diff(next *Config) (differences []Difference) {
	before, after := c.entries(), next.entries()
	for _, place := range keysOfBoth(before, after) {
		key, _, _ := strings.Cut(place, ".")
		difference := Difference{Place: place, What: "changed", NeedsRestart: !slices.Contains(reloadable, key)}
		switch was, now := before[place], after[place]; {
		case reflect.DeepEqual(was, now):
			continue
		case was == nil:
			difference.What = "added"
		case now == nil:
			difference.What = "removed"
		case reflect.TypeOf(now).Kind() == reflect.Struct:
			difference.What += ": " + strings.Join(changedKeys(fields(was), fields(now)), ", ")
		}
		differences = append(differences, difference)
	}
	return differences
}

// entries has the value of every key, with each target, series, set of rules and sink on its own.
func (c *Config) entries() map[string]any {
	all := fields(*c)
	for _, key := range reloadable {
		if named := reflect.ValueOf(all[key]); named.Kind() == reflect.Map {
			for name, entry := range named.Seq2() {
				all[key+"."+name.String()] = entry.Interface()
			}
		}
		delete(all, key)
	}
	for _, sink := range c.Events {
		all["events."+sink.Name] = sink
	}
	return all
}

// fields returns a struct's values by their keys in the file.
func fields(structure any) map[string]any {
	byKey := map[string]any{}
	for field, value := range reflect.ValueOf(structure).Fields() {
		if key, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); option == "inline" {
			maps.Copy(byKey, fields(value.Interface()))
		} else if key != "-" && field.IsExported() {
			byKey[key] = value.Interface()
		}
	}
	return byKey
}

func changedKeys(before, after map[string]any) []string {
	return slices.DeleteFunc(keysOfBoth(before, after), func(key string) bool { return reflect.DeepEqual(before[key], after[key]) })
}

func keysOfBoth(a, b map[string]any) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.Sorted(maps.Keys(both))
}

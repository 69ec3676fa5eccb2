package series

import (
	"slices"
	"strings"
)

// Set is some names, and patterns that end in "*", such as acme-*. The empty one is all names.
type Set []string

// nothing is the set without any name, since its one entry is not a valid one.
var nothing = Set{"-"}

// ValidEntry reports whether a text can be in a Set.
func ValidEntry(entry string) bool { return ValidName(strings.TrimSuffix(entry, "*")) }

// Has reports whether a name is in the set, or all names of a pattern are. What belongs to no series, named "", is only
// in the set of all.
func (s Set) Has(name string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(entry string) bool {
		start, isPattern := strings.CutSuffix(entry, "*")
		return entry == name || isPattern && strings.HasPrefix(name, start)
	})
}

// Covers reports whether every name of the other is in the set.
func (s Set) Covers(other Set) bool {
	return len(s) == 0 || len(other) > 0 && !slices.ContainsFunc(other, func(entry string) bool { return !s.Has(entry) })
}

// Split returns the plain names, and what the patterns start with.
func (s Set) Split() (names, starts []string) {
	for _, entry := range s {
		if start, isPattern := strings.CutSuffix(entry, "*"); isPattern {
			starts = append(starts, start)
		} else {
			names = append(names, entry)
		}
	}
	return names, starts
}

// Patterns leaves out the plain names.
func (s Set) Patterns() Set {
	return s.filter(func(entry string) bool { return strings.HasSuffix(entry, "*") })
}

// StartingWith narrows the set.
func (s Set) StartingWith(start string) Set {
	pattern := Set{start + "*"}
	switch {
	case start == "":
		return s
	case !ValidName(start):
		return nothing
	case s.Covers(pattern):
		return pattern
	}
	return s.filter(pattern.Has)
}

func (s Set) filter(keep func(entry string) bool) Set {
	kept := slices.DeleteFunc(slices.Clone(s), func(entry string) bool { return !keep(entry) })
	if len(s) > 0 && len(kept) == 0 {
		return nothing
	}
	return kept
}

package series

import "slices"

// Set is some series, by name. The empty one is all.
type Set []string

// Has reports whether a series is in the set. What belongs to no series, named "", is only in the set of all.
func (s Set) Has(name string) bool { return len(s) == 0 || slices.Contains(s, name) }

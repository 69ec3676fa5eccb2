package config

import (
	"fmt"

	"github.com/gapless/gapless/internal/strictyaml"
)

// findings gathers a file's mistakes. A place is a full name, such as targets.a.timeout.
type findings struct {
	mistakes []error
	// flawed has the places that have a mistake in or below them, and unread those where a value could not even be read.
	flawed, unread map[string]bool
}

func newFindings(unread strictyaml.Mistakes) *findings {
	f := &findings{flawed: map[string]bool{}, unread: map[string]bool{}}
	for _, mistake := range unread {
		f.mistakes = append(f.mistakes, mistake)
		mark(f.flawed, mistake.Place)
		mark(f.unread, mistake.Place)
	}
	return f
}

// add passes over what may only follow from a value that could not be read.
func (f *findings) add(place string, err error) {
	if err != nil && !f.unread[place] {
		f.mistakes = append(f.mistakes, err)
		mark(f.flawed, place)
	}
}

// mark adds a place and those around it.
func mark(places map[string]bool, place string) {
	for i, r := range place + "." {
		if r == '.' || r == '[' {
			places[place[:i]] = true
		}
	}
}

// under puts a place before an error, unless that is nil.
func under(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

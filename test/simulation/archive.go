package main

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/gapless/gapless/internal/objects"
)

// archiveOf is the run's archive, as one node reaches it. A restore does not touch it.
type archiveOf struct{ m *machine }

var errArchive = errors.New("the archive does not answer")

func (a archiveOf) Create(_ context.Context, name string, content []byte) error {
	w := a.m.w
	a.m.mayFail()
	if w.strikes(segmentLost, a.m.name) {
		return errArchive
	}
	if w.segments[name] == nil {
		w.segments[name] = content
	}
	a.m.mayFail()
	if w.strikes(segmentAnswerLost, a.m.name) {
		return errArchive
	}
	return nil
}

func (a archiveOf) Read(_ context.Context, name string, start, size int64) ([]byte, error) {
	content := a.m.w.segments[name]
	switch {
	case content == nil:
		return nil, fs.ErrNotExist
	case size == objects.Whole:
		return content, nil
	}
	return content[start : start+size], nil
}

func (a archiveOf) Folders(context.Context, string) (names []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(a.m.w.segments)) {
		names = append(names, path.Base(path.Dir(name)))
	}
	return slices.Compact(names), nil
}

// mayArchive takes all that no producer's date can reach any more.
func (o *operator) mayArchive() {
	if !o.withinAssumptions || !o.strikes(seriesArchived, o.s.name) {
		return
	}
	before := o.s.date(o.clock().AddDate(0, 0, -o.s.settings.BackdateDays))
	result, err := o.api.Archive(context.Background(), o.s.name, before)
	o.log(o.s.name, "the operator archives up to %s: %s", before, outcomeOf(err))
	if err == nil && result.Documents > 0 {
		o.reached("archive", "documents moved")
	} else if err != nil && !isRefusal(err) {
		o.reached("archive", "run interrupted")
	}
}

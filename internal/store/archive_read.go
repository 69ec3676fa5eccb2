package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gapless/gapless/internal/segment"
)

// openedParts spare a transaction a second read of what it has just read.
type openedParts struct {
	records     map[int64]*segment.Record
	recordBytes int
	entriesOf   int64
	entries     []segment.Entry
}

const (
	maxOpenedBytes = 16 << 20
	// Records share a read if they lie this close together, up to this size.
	maxGap, maxRead = 32 << 10, 4 << 20
	// parallelReads lets a page of scattered documents come from a distant bucket within ReadTimeout.
	parallelReads = 16
)

// recordRead is one read of a segment, for stubs in order of place.
type recordRead struct {
	stored  StoredSegment
	stubs   []stub
	content []byte
	err     error
}

func (r *recordRead) part() segment.Part {
	return segment.Part{Start: r.stubs[0].Start, Size: r.stubs[len(r.stubs)-1].End() - r.stubs[0].Start}
}

func (r *recordRead) reaches(next stub) bool {
	return next.segmentID == r.stored.ID && next.Start-r.part().End() <= maxGap && next.End()-r.part().Start <= maxRead
}

// eachRecord visits those of the documents that are archived, in no order. visit must not use the transaction.
func (s *session) eachRecord(stubs []stub, visit func(*segment.Record)) {
	var unread []stub
	for _, one := range stubs {
		if record := s.opened.records[one.id]; record != nil {
			visit(record)
		} else {
			unread = append(unread, one)
		}
	}
	// The first read goes alone, since only one may try an archive that has been hanging.
	for reads, count := s.planReads(unread), 1; len(reads) > 0 && s.err == nil; reads, count = reads[count:], parallelReads {
		count = min(count, len(reads))
		var reading sync.WaitGroup
		for _, r := range reads[:count] {
			reading.Go(func() { r.content, r.err = s.store.archive.read(s.ctx, r.stored.Name, r.part()) })
		}
		reading.Wait()
		for _, r := range reads[:count] {
			s.openRecords(r, visit)
			r.content = nil
		}
	}
}

func (s *session) planReads(stubs []stub) (reads []*recordRead) {
	if len(stubs) == 0 {
		return nil
	}
	slices.SortFunc(stubs, func(a, b stub) int {
		return cmp.Or(cmp.Compare(a.segmentID, b.segmentID), cmp.Compare(a.Start, b.Start))
	})
	ids, segments := make([]int64, len(stubs)), map[int64]StoredSegment{}
	for i, one := range stubs {
		ids[i] = one.segmentID
	}
	for _, stored := range query(s, scanSegment, selectSegments+`WHERE id = ANY($1)`, slices.Compact(ids)) {
		segments[stored.ID] = stored
	}
	for _, one := range stubs {
		stored, found := segments[one.segmentID]
		switch last := len(reads) - 1; {
		case !found:
			s.fail(SegmentError(fmt.Sprint(one.segmentID), errors.New("its row in table segments is missing")))
		case one.Start < 0 || one.Size <= 0:
			s.fail(SegmentError(stored.Name, one.misfit()))
		case last >= 0 && reads[last].reaches(one):
			reads[last].stubs = append(reads[last].stubs, one)
		default:
			reads = append(reads, &recordRead{stored: stored, stubs: []stub{one}})
		}
	}
	return reads
}

func (s stub) misfit() error {
	return fmt.Errorf("the row of document %d in table archived does not fit it", s.id)
}

func (s *session) openRecords(r *recordRead, visit func(*segment.Record)) {
	whole := r.part()
	s.openPart(r.stored, r.content, r.err, func(key segment.Key, content []byte) error {
		for _, one := range r.stubs {
			if one.End() > whole.End() {
				return one.misfit()
			}
			record, err := key.Record(content[one.Start-whole.Start:one.End()-whole.Start], one.Secret)
			if err != nil {
				return fmt.Errorf("at document %d (number %s), %w", one.id, cmp.Or(one.number, "none"), err)
			}
			if record.ID != one.id {
				return one.misfit()
			}
			s.opened.keep(record)
			visit(record)
		}
		return nil
	})
}

func (o *openedParts) keep(record *segment.Record) {
	if o.records == nil || o.recordBytes > maxOpenedBytes {
		o.records, o.recordBytes = map[int64]*segment.Record{}, 0
	}
	const overhead = 1 << 10
	o.records[record.ID] = record
	for _, revision := range record.Revisions {
		o.recordBytes += overhead + len(revision.Payload) + len(revision.Form)
	}
}

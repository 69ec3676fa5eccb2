package audit

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Payloads counts the documents' current payloads.
type Payloads struct {
	// Checked were opened and match their hashes. Erased are known to have been erased on purpose.
	Checked, Erased int64
}

// payloadPage is small, since each document may have a megabyte.
const payloadPage = 256

// Payloads opens every sealed value of every document, compares each payload with the content hash that Audit compares with
// the register, and adds what is wrong to the report.
func (s *Service) Payloads(ctx context.Context, seriesName string, report *register.Report) (counts Payloads, err error) {
	for listing := (store.Listing{Limit: payloadPage}); ; {
		var page []*document.Document
		err := s.Runner.ShowAtLength(ctx, seriesName, func(tx *store.Tx) error {
			page = tx.Documents().List(listing)
			check := payloadCheck{tx: tx, identifier: s.Identifier, report: report, counts: &counts, changes: tx.Catalog().SettingsChanges(0, math.MaxInt32)}
			check.run(page)
			return nil
		})
		if err != nil || len(page) == 0 {
			return counts, err
		}
		listing.AfterID = page[len(page)-1].ID
	}
}

// payloadCheck is that of one page.
type payloadCheck struct {
	tx         *store.Tx
	identifier document.Identifier
	report     *register.Report
	counts     *Payloads
	// erasedByPerson has the ids of the documents whose history tells of that.
	erasedByPerson map[int64]bool
	changes        []series.SettingChange
}

func (c *payloadCheck) run(page []*document.Document) {
	byID, ids := map[int64]*document.Document{}, []int64{}
	for _, d := range page {
		// Audit has named the others.
		if d.Damage == "" {
			byID[d.ID] = d
			ids = append(ids, d.ID)
		}
	}
	c.erasedByPerson = map[int64]bool{}
	notes, revisions := map[int64]int{}, map[int64]int{}
	c.tx.Audit().EachNote(ids, func(note document.Note, flaw string) {
		d := byID[note.DocumentID]
		if flaw != "" {
			c.problem(d, "%s", flaw)
		}
		if note.Seq >= 1 && note.Seq <= d.NoteCount {
			notes[d.ID]++
		} else {
			c.problem(d, "its history has a note %d, but only %d were written", note.Seq, d.NoteCount)
		}
		c.erasedByPerson[d.ID] = c.erasedByPerson[d.ID] || note.Event == "erase"
	})
	c.tx.Audit().EachRevision(byID, ids, func(revision store.StoredRevision) {
		d := byID[revision.DocumentID]
		if revision.Revision.Revision >= 1 && revision.Revision.Revision <= d.Revision {
			revisions[d.ID]++
		}
		c.checkRevision(d, revision)
	})
	for _, id := range ids {
		if d := byID[id]; notes[id] != d.NoteCount || revisions[id] != d.Revision {
			c.problem(d, "%d of its %d notes and %d of its %d revisions are stored", notes[id], d.NoteCount, revisions[id], d.Revision)
		}
	}
}

func (c *payloadCheck) checkRevision(d *document.Document, stored store.StoredRevision) {
	revision := stored.Revision.Revision
	current := revision == d.Revision
	switch {
	case stored.Flaw != "":
		c.problem(d, "in revision %d, %s", revision, stored.Flaw)
	case !fingerprinted(c.identifier, stored.Revision, d.UUID):
		c.problem(d, "revision %d does not match its fingerprint", revision)
	case len(stored.ContentHash) == 0: // it was imported, or cancelled before it arrived
	case stored.Payload == nil && (stored.HasForm || stored.HasSummary || !c.wasErased(d, revision)):
		c.problem(d, "the payload of revision %d was removed, but no erasure is recorded", revision)
	case stored.Payload == nil:
		if current {
			c.counts.Erased++
		}
	case !c.identifier.Matches(stored.ContentHash, c.tx.Series.Name, d.Key, stored.Payload):
		c.problem(d, "the payload of revision %d does not match its content hash", revision)
	case stored.HasForm != stored.HasSummary && stored.Request.Kind != series.Undecided:
		c.problem(d, "the XML or the summary of revision %d was removed", revision)
	case current:
		c.counts.Checked++
	}
}

// wasErased goes by the sealed mark. The first release set none, so a note or the series' retention counts too.
func (c *payloadCheck) wasErased(d *document.Document, revision int) bool {
	if d.ErasedRevision > 0 {
		return revision <= d.ErasedRevision || revision != d.Revision
	}
	outlived := func(days int, until time.Time) bool {
		return days > 0 && until.Sub(d.CreatedAt) >= time.Duration(days)*24*time.Hour
	}
	return c.erasedByPerson[d.ID] || outlived(c.tx.Series.RetainPayloads, c.tx.Now) || slices.ContainsFunc(c.changes, func(change series.SettingChange) bool {
		days, _ := strconv.Atoi(change.Old)
		return change.Setting == "retain_payloads" && outlived(days, change.At)
	})
}

func (c *payloadCheck) problem(d *document.Document, format string, args ...any) {
	c.report.Problem("%s: "+format, append([]any{nameOf(d.ID, d.Key, d.Number)}, args...)...)
}

func fingerprinted(identifier document.Identifier, r document.Revision, uuid string) bool {
	return bytes.Equal(r.Fingerprint, identifier.Fingerprint(r.ContentHash, r.Request, uuid)) ||
		bytes.Equal(r.Fingerprint, identifier.WithOwnDate(r.ContentHash, r.Request, uuid))
}

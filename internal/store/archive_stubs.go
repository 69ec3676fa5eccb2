package store

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
)

// stub is a row of the table archived: where a document is, and enough to recognise its repeat without the archive.
type stub struct {
	id, keyHash, uuidHash, segmentID int64
	segment.Part
	// day is the issue date as a number, such as 20261230, or 0.
	day    int64
	number string
	// fingerprints has the start of each revision's. It is empty if any payload is a repeat.
	fingerprints []byte
	status       document.Status
}

const (
	stubColumns = `id, key_hash, uuid_hash, segment_id, start, size, issue_day, number, fingerprints, secret`
	// Only an ordinary issued document leaves no row in finished.
	archivedStatus   = `coalesce((SELECT status FROM finished WHERE finished.id = archived.id), 'issued')`
	selectStubs      = `SELECT ` + stubColumns + `, ` + archivedStatus + ` FROM archived `
	fingerprintBytes = 8
)

func scanStub(r row) (s stub, err error) {
	err = r.Scan(&s.id, &s.keyHash, &s.uuidHash, &s.segmentID, &s.Start, &s.Size, &s.day, &s.number, &s.fingerprints, &s.Secret, (*string)(&s.status))
	return s, err
}

func (s stub) row() []any {
	return []any{s.id, s.keyHash, s.uuidHash, s.segmentID, s.Start, s.Size, s.day, s.number, s.fingerprints, s.Secret}
}

// shortHash has 63 bits, so that a series' id can be added to it.
func (s *session) shortHash(text, what string) int64 {
	return int64(binary.BigEndian.Uint64(s.store.Keyring.Hash([]byte(text), "archived", what))) >> 1 //nolint:gosec // any bits will do
}

// keyHash differs by series, and a key's hashes in all series lie side by side in the index.
func (tx *Tx) keyHash(key string) int64 { return tx.shortHash(key, "key") + tx.Series.ID }

func (s *session) uuidHash(uuid string) int64 { return s.shortHash(uuid, "uuid") }

func (tx *Tx) stubOf(r *segment.Record) stub {
	s := stub{id: r.ID, keyHash: tx.keyHash(r.Key), uuidHash: tx.uuidHash(r.UUID), number: r.Text, fingerprints: []byte{}, status: document.Status(r.Status)}
	s.day, _ = strconv.ParseInt(strings.ReplaceAll(r.Date, "-", ""), 10, 32) // it is 0 without a date
	for _, revision := range r.Revisions {
		if len(revision.Fingerprint) < fingerprintBytes {
			s.fingerprints = []byte{}
			break
		}
		s.fingerprints = append(s.fingerprints, revision.Fingerprint[:fingerprintBytes]...)
	}
	return s
}

func (s *session) stubs(ids []int64) []stub {
	if len(ids) == 0 {
		return nil
	}
	return query(s, scanStub, selectStubs+`WHERE id = ANY($1)`, ids)
}

// queueArchivedKeys notes, by id, which of some keys the series has archived.
func (tx *Tx) queueArchivedKeys(keys []string, found map[int64]string) {
	if tx.Series.ArchivedBefore == "" || len(keys) == 0 {
		return
	}
	byHash, hashes := make(map[int64]string, len(keys)), make([]int64, len(keys))
	for i, key := range keys {
		hashes[i] = tx.keyHash(key)
		byHash[hashes[i]] = key
	}
	tx.queue(`SELECT id, key_hash FROM archived WHERE key_hash = ANY($1)`, func(r row) error {
		var id, hash int64
		err := r.Scan(&id, &hash)
		if id>>arrivalBits == tx.Series.ID {
			found[id] = byHash[hash]
		}
		return err
	}, hashes)
}

// queueArchivedUsers adds the series that have archived a document with one of some UUIDs.
func (s *session) queueArchivedUsers(users UUIDUsers, uuids []string) {
	byHash, hashes := make(map[int64]string, len(uuids)), make([]int64, len(uuids))
	for i, uuid := range uuids {
		hashes[i] = s.uuidHash(uuid)
		byHash[hashes[i]] = uuid
	}
	ofSeries := ` FROM series WHERE series.id = archived.id / ` + idsPerSeries + `)`
	s.queue(`SELECT uuid_hash, (SELECT name`+ofSeries+`, (SELECT target`+ofSeries+` FROM archived WHERE uuid_hash = ANY($1)`, func(r row) error {
		var hash int64
		var user uuidUser
		err := r.Scan(&hash, &user.series, &user.target)
		users[byHash[hash]] = append(users[byHash[hash]], user)
		return err
	}, hashes)
}

// archivedDocuments returns those of some ids that are archived.
func (s *session) archivedDocuments(ids []int64) (found []*document.Document) {
	stubs := s.stubs(ids)
	if s.ReadsArchive {
		s.eachRecord(stubs, func(r *segment.Record) { found = append(found, s.documentOf(r)) })
		return found
	}
	for _, one := range stubs {
		d := &document.Document{ID: one.id, Priority: document.Normal, Status: one.status, StoredStatus: one.status, Archived: true, InArchive: true, Partial: true}
		d.Number = one.number
		if one.day > 0 {
			d.Date = fmt.Sprintf("%04d-%02d-%02d", one.day/10000, one.day/100%100, one.day%100)
		}
		found = append(found, d)
	}
	return found
}

// HasUUID also answers for a partial document.
func (tx *Documents) HasUUID(d *document.Document, uuid string) bool {
	if !d.Partial {
		return d.UUID == uuid
	}
	one, found := first(tx.stubs([]int64{d.ID}))
	return found && one.uuidHash == tx.uuidHash(uuid)
}

// complete gives a partial document what follows from its key and its number.
func (tx *Tx) complete(d *document.Document, key string) {
	if !d.Partial {
		return
	}
	d.Key = key
	if slot, printable := tx.Series.Parse(d.Number, d.Date); printable {
		d.CounterID, d.Ordinal = slot.CounterID, slot.Ordinal
	}
}

func (s *session) documentOf(r *segment.Record) *document.Document {
	current := r.Current()
	d := &document.Document{
		ID: r.ID, Key: r.Key, UUID: r.UUID, SharesUUID: r.SharesUUID, Priority: document.Priority(r.Priority), CreatedAt: instant(r.CreatedAt),
		Revision: r.Revision, ContentHash: current.ContentHash, Request: current.Request(), Erased: r.Revision > 0 && current.Payload == nil,
		Status: document.Status(r.Status), StoredStatus: document.Status(r.Status), TargetIndex: r.TargetIndex, Slot: r.Slot(), IssueTime: r.IssueTime,
		Reference: r.Reference, SentAt: instant(r.SentAt), Attempts: r.Attempts, Version: r.Version, NoteCount: r.NoteCount, UpdatedAt: instant(r.UpdatedAt),
	}
	d.CorrelationID, d.Traceparent = r.CorrelationID, r.Traceparent
	var state sealedState
	s.decodeArchived(r, r.State, &state)
	s.decodeArchived(r, current.Summary, &d.Summary)
	state.applyTo(d)
	d.Archived, d.InArchive = true, true
	return d
}

func (s *session) decodeArchived(r *segment.Record, encoded []byte, value any) {
	if len(encoded) > 0 {
		s.fail(unreadable(json.Unmarshal(encoded, value), "the archived document %d", r.ID))
	}
}

// eachArchived visits those of the series' documents that are archived, if the transaction reads the archive.
func (tx *Tx) eachArchived(ids []int64, visit func(*segment.Record)) {
	if tx.ReadsArchive && (tx.Series == nil || tx.Series.ArchivedBefore != "") {
		tx.eachRecord(tx.stubs(ids), visit)
	}
}

func (s *session) notesOf(r *segment.Record) []document.Note {
	notes := make([]document.Note, len(r.Notes))
	for i, stored := range r.Notes {
		s.decodeArchived(r, stored.Note, &notes[i])
		notes[i].DocumentID, notes[i].Seq = r.ID, stored.Seq
	}
	return notes
}

func revisionOf(id int64, v segment.Revision) document.Revision {
	return document.Revision{DocumentID: id, Revision: v.Revision, Fingerprint: v.Fingerprint, ContentHash: v.ContentHash, Request: v.Request()}
}

// archivedRevisions have only the start of each fingerprint, unless the transaction reads the archive.
func (s *session) archivedRevisions(ids []int64) (revisions []document.Revision) {
	stubs := s.stubs(ids)
	if s.ReadsArchive {
		s.eachRecord(stubs, func(r *segment.Record) {
			for _, v := range r.Revisions {
				revisions = append(revisions, revisionOf(r.ID, v))
			}
		})
		return revisions
	}
	for _, one := range stubs {
		if len(one.fingerprints) == 0 {
			revisions = append(revisions, document.Revision{DocumentID: one.id})
		}
		for start := range slices.Chunk(one.fingerprints, fingerprintBytes) {
			revisions = append(revisions, document.Revision{DocumentID: one.id, Fingerprint: start})
		}
	}
	return revisions
}

// eachStoredInArchive is EachDocument's part in the archive.
func (tx *Audit) eachStoredInArchive(visit func(*StoredDocument)) {
	const page = 2000
	after, high := tx.Series.idRange()
	for {
		stubs := query(tx, scanStub, selectStubs+`WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3`, after, high, page)
		if len(stubs) == 0 {
			return
		}
		after = stubs[len(stubs)-1].id
		byID := make(map[int64]stub, len(stubs))
		for _, one := range stubs {
			byID[one.id] = one
		}
		tx.eachRecord(stubs, func(r *segment.Record) {
			current := r.Current()
			d := StoredDocument{
				ID: r.ID, Status: document.Status(r.Status), Slot: r.Slot(), Key: r.Key, UUID: r.UUID,
				ContentHash: current.ContentHash, Fingerprint: current.Fingerprint, Request: series.NumberRequest{Date: current.Date, Prefix: current.Prefix},
			}
			stored, want := byID[r.ID], (*Tx)(tx).stubOf(r)
			if stored.keyHash != want.keyHash || stored.uuidHash != want.uuidHash || stored.day != want.day || stored.number != want.number ||
				stored.status != want.status || !slices.Equal(stored.fingerprints, want.fingerprints) {
				d.Flaw = "its row in table archived or finished differs from the archive"
			}
			visit(&d)
		})
	}
}

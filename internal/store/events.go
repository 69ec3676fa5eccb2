package store

import (
	"encoding/base32"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Events is the table of events that wait for a sink.
type Events Tx

// Events gives access to it.
func (tx *Tx) Events() *Events { return (*Events)(tx) }

const (
	// A transaction's events for one sink are stored as batches of up to this many.
	batchEvents = 256
	// A page is batches with about this many events.
	pageEvents = 1024
)

// Event is one that waits for a sink. Its JSON is stored, and only grows.
type Event struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// Events with the same Series and Subject are delivered in order. Either may be empty.
	Series        string `json:"series,omitempty"`
	Subject       string `json:"subject,omitempty"`
	CorrelationID string `json:"correlation_id,omitempty"`
	Traceparent   string `json:"traceparent,omitempty"`
	// One of these is set, and HaltCode with Halt.
	Document *document.Snapshot `json:"document,omitempty"`
	Halt     string             `json:"halt,omitempty"`
	HaltCode series.State       `json:"halt_code,omitempty"`
	Letter   *Notice            `json:"letter,omitempty"`
	Win      *WinEvent          `json:"win,omitempty"`
	// Revision is the document's.
	Revision RevisionID `json:"revision,omitzero"`
}

// Publish stores events for the sinks that want them. The caller holds a lock that guards their subjects, so a later
// event about one gets a higher id, and only after this one is visible.
func (tx *Events) Publish(events ...Event) { tx.publish(events) }

func (s *session) publish(events []Event) {
	if len(events) == 0 || !s.subscribers().any() {
		return
	}
	stem := base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(s.store.randomBytes())
	for i := range events {
		events[i].ID = stem + "-" + strconv.Itoa(i)
	}
	bySink := s.subscribers().route(events)
	for _, sink := range slices.Sorted(maps.Keys(bySink)) {
		s.published = append(s.published, sink)
		for batch := range slices.Chunk(bySink[sink], batchEvents) {
			s.exec(`INSERT INTO events (sink, at, count, parcel) VALUES ($1, $2, $3, $4)`, sink, micros(s.Now), len(batch), s.sealEvents(sink, s.Now, batch))
		}
	}
}

func eventsPlace(sink string, at int64) []string {
	return []string{"events", sink, strconv.FormatInt(at, 10)}
}

func (s *session) sealEvents(sink string, at time.Time, events []Event) []byte {
	encoded, err := json.Marshal(events, lenientText)
	s.fail(err)
	return s.sealBytes(encoded, eventsPlace(sink, micros(at))...)
}

// OnPublished has listener told of the sinks for which this process has just committed events. It must come before any write.
func (s *Store) OnPublished(listener func(sinks []string)) { s.onPublished = listener }

// EventBatch is events of one transaction for one sink.
type EventBatch struct {
	ID     int64
	At     time.Time
	Events []Event
}

// LastBatch returns the id of a sink's newest batch, or 0.
func (tx *Events) LastBatch(sink string) int64 {
	id, _ := first(query(tx, scanOne[int64], `SELECT id FROM events WHERE sink >= $1 AND sink <= $1 ORDER BY sink DESC, id DESC LIMIT 1`, sink))
	return id
}

// Batches returns a page of a sink's batches with ids above after, up to last.
func (tx *Events) Batches(sink string, after, last int64) []*EventBatch {
	var ids []int64
	var id, count, events int64
	tx.queue(`SELECT id, count FROM events WHERE sink = $1 AND id > $2 AND id <= $3 ORDER BY sink, id LIMIT $4`, func(r row) error {
		err := r.Scan(&id, &count)
		if events < pageEvents {
			ids = append(ids, id)
			events += count
		}
		return err
	}, sink, after, last, pageEvents)
	tx.flush()
	if len(ids) == 0 {
		return nil
	}
	return query(tx, func(r row) (*EventBatch, error) {
		var batch EventBatch
		var at int64
		var content []byte
		err := r.Scan(&batch.ID, &at, &content)
		if err == nil {
			content, err = tx.openBytes(content, eventsPlace(sink, at)...)
		}
		batch.At = instant(at)
		if err == nil {
			err = json.Unmarshal(content, &batch.Events)
		}
		return &batch, err
	}, `SELECT id, at, parcel FROM events WHERE id = ANY($1) ORDER BY id`, ids)
}

// PayloadSizes returns how many bytes of payloads are stored for each document that the batches are about.
func (tx *Events) PayloadSizes(batches []*EventBatch) map[int64]int {
	var ids []int64
	for _, batch := range batches {
		for _, e := range batch.Events {
			ids = append(ids, e.Revision.DocumentID)
		}
	}
	sizes := map[int64]int{}
	var id int64
	var size int
	tx.queue(`SELECT document_id, coalesce(length(payload), 0) FROM revisions WHERE document_id = ANY($1)`, func(r row) error {
		err := r.Scan(&id, &size)
		sizes[id] += size
		return err
	}, ids)
	tx.flush()
	return sizes
}

// SaveBatches stores what is left of batches, and deletes the empty ones. Their times must match too, since after a
// failover an id may be another batch's.
func (tx *Events) SaveBatches(sink string, batches []*EventBatch) {
	var ids, times []int64
	for _, batch := range batches {
		if len(batch.Events) == 0 {
			ids = append(ids, batch.ID)
			times = append(times, micros(batch.At))
		} else {
			tx.exec(`UPDATE events SET count = $3, parcel = $4 WHERE id = $1 AND at = $2`,
				batch.ID, micros(batch.At), len(batch.Events), tx.sealEvents(sink, batch.At, batch.Events))
		}
	}
	if len(ids) > 0 {
		tx.exec(`DELETE FROM events WHERE id = ANY($1) AND at = ANY($2)`, ids, times)
	}
}

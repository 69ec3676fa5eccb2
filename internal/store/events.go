package store

import (
	"crypto/rand"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/document"
)

const (
	// A transaction's events for one sink are stored as parcels of up to this many.
	parcelEvents = 256
	// A page is parcels with about this many events.
	pageEvents = 1024
)

// Event is news that waits for a sink. Its JSON is stored, and only grows.
type Event struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// Events with the same Series and Subject are delivered in order. Either may be empty.
	Series        string `json:"series,omitempty"`
	Subject       string `json:"subject,omitempty"`
	CorrelationID string `json:"correlation_id,omitempty"`
	Traceparent   string `json:"traceparent,omitempty"`
	// One of these is set.
	Document *document.Snapshot `json:"document,omitempty"`
	Halt     string             `json:"halt,omitempty"`
	Letter   *Notice            `json:"letter,omitempty"`
	Win      *Prize             `json:"win,omitempty"`
	// Revision is the document's.
	Revision RevisionID `json:"revision,omitzero"`
}

// Subscription is which events a sink wants. An empty list is all.
type Subscription struct {
	Sink string
	// Types may have * as a wildcard.
	Types, Series []string
}

// Wants reports whether the sink gets events of a type in a series.
func (s Subscription) Wants(eventType, seriesName string) bool {
	return (len(s.Series) == 0 || slices.Contains(s.Series, seriesName)) &&
		(len(s.Types) == 0 || slices.ContainsFunc(s.Types, func(pattern string) bool {
			matches, _ := path.Match(pattern, eventType)
			return matches
		}))
}

func scanSubscription(r row) (s Subscription, err error) {
	var types, series string
	err = r.Scan(&s.Sink, &types, &series)
	s.Types, s.Series = strings.Fields(types), strings.Fields(series)
	return s, err
}

// Publish stores events for the sinks that want them. The caller holds a lock that guards their subjects, so a later
// event about one gets a higher id, and only after this one is visible.
func (tx *Tx) Publish(events ...Event) {
	if len(tx.subscriptions) == 0 || len(events) == 0 {
		return
	}
	stem := rand.Text()
	for i := range events {
		events[i].ID = stem + "-" + strconv.Itoa(i)
	}
	for _, subscription := range tx.subscriptions {
		wanted := slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return !subscription.Wants(e.Type, e.Series) })
		for parcel := range slices.Chunk(wanted, parcelEvents) {
			tx.published = true
			tx.exec(`INSERT INTO events (sink, at, count, parcel) VALUES ($1, $2, $3, $4)`,
				subscription.Sink, micros(tx.Now), len(parcel), tx.sealParcel(subscription.Sink, tx.Now, parcel))
		}
	}
}

func (tx *Tx) publishNews(change *document.Change) {
	if len(tx.subscriptions) == 0 {
		return
	}
	var events []Event
	for _, d := range change.Documents {
		if news := change.News(d); news != "" {
			face := d.Snapshot()
			if change.Rules.Personal != nil {
				face = face.Withheld()
			}
			events = append(events, Event{
				Type: "gapless.document." + news, Series: tx.Series.Name, Subject: d.Key, CorrelationID: d.CorrelationID,
				Traceparent: d.Traceparent, Document: &face, Revision: RevisionID{d.ID, d.Revision},
			})
		}
	}
	tx.Publish(events...)
}

// PublishHalt tells of a series that has just halted.
func (tx *Tx) PublishHalt(s *Series) {
	tx.Publish(Event{Type: "gapless.series.halted", Series: s.Name, Halt: s.Reason})
}

func parcelPlace(sink string, at int64) []string {
	return []string{"events", sink, strconv.FormatInt(at, 10)}
}

func (tx *Tx) sealParcel(sink string, at time.Time, events []Event) []byte {
	encoded, err := json.Marshal(events, lenientText)
	tx.fail(err)
	return tx.sealBytes(encoded, parcelPlace(sink, micros(at))...)
}

// Published returns a channel that is closed when this process next commits an event.
func (s *Store) Published() <-chan struct{} { return *s.published.Load() }

func (s *Store) signalPublished() {
	if old := s.published.Swap(new(make(chan struct{}))); old != nil {
		close(*old)
	}
}

// Parcel is events of one transaction for one sink.
type Parcel struct {
	ID     int64
	At     time.Time
	Events []Event
}

// LastParcel returns the id of a sink's newest parcel, or 0.
func (tx *Tx) LastParcel(sink string) int64 {
	id, _ := first(query(tx, scanOne[int64], `SELECT id FROM events WHERE sink >= $1 AND sink <= $1 ORDER BY sink DESC, id DESC LIMIT 1`, sink))
	return id
}

// Parcels returns a page of a sink's parcels with ids above after, up to last.
func (tx *Tx) Parcels(sink string, after, last int64) []*Parcel {
	var ids []int64
	var id, count, events int64
	tx.queue(`SELECT id, count FROM events WHERE sink = $1 AND id > $2 AND id <= $3 ORDER BY sink, id LIMIT $4`, func(r row) error {
		err := r.Scan(&id, &count)
		if events < pageEvents {
			ids, events = append(ids, id), events+count
		}
		return err
	}, sink, after, last, pageEvents)
	if tx.flush(); len(ids) == 0 {
		return nil
	}
	return query(tx, func(r row) (*Parcel, error) {
		var parcel Parcel
		var at int64
		var content []byte
		err := r.Scan(&parcel.ID, &at, &content)
		if err == nil {
			content, err = tx.store.Keyring.Open(content, parcelPlace(sink, at)...)
		}
		if parcel.At = instant(at); err == nil {
			err = json.Unmarshal(content, &parcel.Events)
		}
		return &parcel, err
	}, `SELECT id, at, parcel FROM events WHERE id = ANY($1) ORDER BY id`, ids)
}

// PayloadSizes returns how many bytes of payloads are stored for each document that the parcels are about.
func (tx *Tx) PayloadSizes(parcels []*Parcel) map[int64]int {
	var ids []int64
	for _, parcel := range parcels {
		for _, e := range parcel.Events {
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

// SaveParcels stores what is left of parcels, and deletes the empty ones. Their times must match too, since after a
// failover an id may be another parcel's.
func (tx *Tx) SaveParcels(sink string, parcels []*Parcel) {
	var ids, times []int64
	for _, parcel := range parcels {
		if len(parcel.Events) == 0 {
			ids, times = append(ids, parcel.ID), append(times, micros(parcel.At))
		} else {
			tx.exec(`UPDATE events SET count = $3, parcel = $4 WHERE id = $1 AND at = $2`,
				parcel.ID, micros(parcel.At), len(parcel.Events), tx.sealParcel(sink, parcel.At, parcel.Events))
		}
	}
	if len(ids) > 0 {
		tx.exec(`DELETE FROM events WHERE id = ANY($1) AND at = ANY($2)`, ids, times)
	}
}

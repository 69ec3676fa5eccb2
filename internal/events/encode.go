package events

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/panics"
	"github.com/gapless/gapless/internal/store"
)

// encoder writes events as CloudEvents.
type encoder struct {
	database     *database
	withPayloads bool
	fieldKeys    []client.FieldKey
	log          *slog.Logger
}

// encode sets the body of each delivery, or else its failure.
func (c encoder) encode(ctx context.Context, batch []*delivery) error {
	payloads, damaged, err := c.payloads(ctx, batch)
	if err != nil {
		return err
	}
	for _, d := range batch {
		if damage := damaged[d.event.Series]; damage != nil && d.event.Document != nil {
			d.failure = &failure{cause: "series " + d.event.Series + " is damaged: " + damage.Error()}
			continue
		}
		if panics.Contain(c.log, "the encoding of an event", func() { d.body, err = c.cloudEvent(d.event, d.at, payloads[d.event.Revision]) }) {
			d.failure = &failure{cause: "event " + d.event.ID + " cannot be encoded; the node's log has the cause"}
		} else if err != nil {
			d.failure = &failure{cause: "event " + d.event.ID + " cannot be encoded: " + err.Error()}
		}
	}
	return nil
}

func (c encoder) cloudEvent(e *store.Event, at time.Time, payload []byte) ([]byte, error) {
	var data any
	switch {
	case e.Document != nil:
		data = export.Document(e.Series, *e.Document)
	case e.Letter != nil:
		data = export.DeadLetter(&store.Letter{ID: e.Letter.ID, Series: e.Series, ReceivedAt: at, LetterHeader: e.Letter.LetterHeader})
	case e.Win != nil:
		data = client.ClaimWon{Resource: e.Win.Resource, Capacity: e.Win.Capacity, Winner: client.Winner(e.Win.Win)}
	default:
		data = client.SeriesHalted{Series: e.Series, State: client.Halted, Reason: e.Halt, HaltCode: string(e.HaltCode)}
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if payload != nil {
		unclosed := encoded[:len(encoded)-1]
		encoded = slices.Concat(unclosed, []byte(`,"payload":`), payload, []byte("}"))
	}
	source := "urn:gapless:" + c.database.store.Installation.String()
	if e.Series != "" {
		source += ":" + e.Series
	}
	return json.Marshal(client.Event{
		SpecVersion: "1.0", ID: e.ID, Source: source, Type: e.Type, Subject: e.Subject, Time: at,
		DataContentType: "application/json", DataSchema: "urn:gapless:schema:" + strings.Split(e.Type, ".")[1] + ":v1",
		CorrelationID: e.CorrelationID, Traceparent: e.Traceparent, Data: encoded,
	}, jsontext.PreserveRawStrings(true))
}

// payloads are read when an event leaves, so that none waits in the database's queue after it was erased.
func (c encoder) payloads(ctx context.Context, batch []*delivery) (map[store.RevisionID][]byte, map[string]*store.Damage, error) {
	payloads := map[store.RevisionID][]byte{}
	damaged := map[string]*store.Damage{}
	keysBySeries := map[string]map[int64]string{}
	for _, d := range batch {
		e := d.event
		if !c.withPayloads || e.Document == nil {
			continue
		}
		if keysBySeries[e.Series] == nil {
			keysBySeries[e.Series] = map[int64]string{}
		}
		keysBySeries[e.Series][e.Revision.DocumentID] = e.Document.Key
		payloads[e.Revision] = nil
	}
	for name, keys := range keysBySeries {
		err := c.database.read(ctx, name, func(tx *store.Tx) (err error) {
			tx.Documents().EachPayload(keys, func(id store.RevisionID, payload []byte) {
				_, wanted := payloads[id]
				if wanted && err == nil {
					payloads[id], err = tx.Series.Personal.Seal(payload, c.sealField)
				}
			})
			return err
		})
		damaged[name] = store.AsDamage(err)
		if err != nil && damaged[name] == nil {
			return nil, nil, err
		}
	}
	return payloads, damaged, nil
}

// withheld stands for a personal field when there is no key to seal it with, as for a series made by API.
const withheld = "withheld: the node has no field_keys"

func (c encoder) sealField(value []byte) (string, error) {
	if len(c.fieldKeys) == 0 {
		return withheld, nil
	}
	return client.SealField(c.fieldKeys[0], value)
}

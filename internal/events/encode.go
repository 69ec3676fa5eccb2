package events

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
)

// outgoing is an event on its way.
type outgoing struct {
	*store.Event
	subject subject
	at      time.Time
	body    []byte
	span    telemetry.Span
	// The sink sets failure, and then hands the event back. The courier sets the rest.
	failure         *failure
	ended, ownFault bool
}

func (c *courier) encode(ctx context.Context, wave []*outgoing) error {
	payloads, err := c.payloads(ctx, wave)
	for i := 0; err == nil && i < len(wave); i++ {
		wave[i].body, err = c.cloudEvent(wave[i].Event, wave[i].at, payloads[wave[i].Revision])
	}
	return err
}

func (c *courier) cloudEvent(e *store.Event, at time.Time, payload []byte) ([]byte, error) {
	var data any
	switch {
	case e.Document != nil:
		data = export.Document(e.Series, *e.Document)
	case e.Letter != nil:
		data = export.DeadLetter(&store.Letter{ID: e.Letter.ID, Series: e.Series, ReceivedAt: at, Cover: e.Letter.Cover})
	case e.Win != nil:
		data = client.ClaimWon{Resource: e.Win.Resource, Capacity: e.Win.Capacity, Winner: client.Winner(e.Win.Win)}
	default:
		data = client.SeriesHalted{Series: e.Series, State: client.Halted, Reason: e.Halt}
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if payload != nil {
		encoded = append(append(append(encoded[:len(encoded)-1], `,"payload":`...), payload...), '}')
	}
	source := "urn:gapless:" + c.store.Installation.String()
	if e.Series != "" {
		source += ":" + e.Series
	}
	return json.Marshal(client.Event{
		SpecVersion: "1.0", ID: e.ID, Source: source, Type: e.Type, Subject: e.Subject, Time: at,
		DataContentType: "application/json", DataSchema: "urn:gapless:schema:" + strings.Split(e.Type, ".")[1] + ":v1",
		CorrelationID: e.CorrelationID, Traceparent: e.Traceparent, Data: encoded,
	}, jsontext.PreserveRawStrings(true))
}

// payloads are read when an event leaves, so that none waits in a parcel after it was erased.
func (c *courier) payloads(ctx context.Context, events []*outgoing) (map[store.RevisionID][]byte, error) {
	payloads, keys := map[store.RevisionID][]byte{}, map[string]map[int64]string{}
	for _, e := range events {
		if c.Payload && e.Document != nil {
			if keys[e.Series] == nil {
				keys[e.Series] = map[int64]string{}
			}
			keys[e.Series][e.Revision.DocumentID], payloads[e.Revision] = e.Document.Key, nil
		}
	}
	for name, byID := range keys {
		if err := c.read(ctx, name, func(tx *store.Tx) (err error) {
			tx.EachPayload(byID, func(id store.RevisionID, payload []byte) {
				if _, wanted := payloads[id]; wanted && err == nil {
					payloads[id], err = tx.Series.Personal.Seal(payload, c.sealField)
				}
			})
			return err
		}); err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

// withheld stands for a personal field when there is no key to seal it with, as for a series made by API.
const withheld = "withheld: the node has no field_keys"

func (c *courier) sealField(value []byte) (string, error) {
	if len(c.options.FieldKeys) == 0 {
		return withheld, nil
	}
	return client.SealField(c.options.FieldKeys[0], value)
}

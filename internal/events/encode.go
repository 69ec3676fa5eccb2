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
	payloads, err := c.payloads(ctx, batch)
	if err != nil {
		return err
	}
	for _, d := range batch {
		if cause, failed := payloads.failures[d.event.Revision.DocumentID]; failed {
			d.failure = &failure{cause: cause}
			continue
		}
		if panics.Contain(c.log, "the encoding of an event", func() { d.body, err = c.cloudEvent(d.event, d.at, payloads.sealed[d.event.Revision]) }) {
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

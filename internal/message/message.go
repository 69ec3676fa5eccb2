// Package message reads what producers put on an intake queue; see docs/rabbitmq.md.
package message

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/strictjson"
)

// Envelope is what the broker says about a message.
type Envelope struct {
	Queue         string `json:"queue"`
	MessageID     string `json:"message_id,omitempty"`
	CorrelationID string `json:"correlation_id,omitempty"`
	Traceparent   string `json:"traceparent,omitempty"`
	Interactive   bool   `json:"interactive,omitempty"`
	// Actor is set, in place of Queue, for a request to the API that is kept for later.
	Actor string `json:"actor,omitempty"`
}

// Message is one delivery.
type Message struct {
	Envelope
	Body []byte
}

// The actions.
const (
	Submit = "submit"
	Cancel = "cancel"
	Revoke = "revoke"
)

// Order is what a message asks for.
type Order struct {
	Action, Series, Reason string
	document.Submission
}

type text = strictjson.Text

type body struct {
	Action        text           `json:"action"`
	Series        text           `json:"series"`
	Key           text           `json:"key"`
	Payload       jsontext.Value `json:"payload"`
	Priority      text           `json:"priority"`
	IssueDate     text           `json:"issue_date"`
	Prefix        text           `json:"prefix"`
	UUID          text           `json:"uuid"`
	CorrelationID text           `json:"correlation_id"`
	Traceparent   text           `json:"traceparent"`
	Reason        text           `json:"reason"`
	// Ahead is what the HTTP route takes. Here a cancel is always ahead if need be.
	Ahead bool `json:"ahead"`
}

var byteOrderMark = []byte("\uFEFF")

// Read returns the order. With an error, it still has the series and the key if they could be read.
func (m Message) Read() (Order, error) {
	var given body
	err := strictjson.Decode(bytes.TrimPrefix(m.Body, byteOrderMark), &given)
	order := Order{
		Action: strings.ToLower(cmp.Or(string(given.Action), Submit)), Series: string(given.Series), Reason: string(given.Reason),
		Submission: document.Submission{
			Key: cmp.Or(string(given.Key), m.MessageID), Payload: given.Payload, UUID: string(given.UUID),
			Priority:      document.Priority(strings.ToLower(string(given.Priority))),
			Request:       series.NumberRequest{Date: string(given.IssueDate), Prefix: string(given.Prefix)},
			CorrelationID: string(given.CorrelationID), Traceparent: cmp.Or(string(given.Traceparent), m.Traceparent),
		},
	}
	// Some frameworks fill the property with bytes of their own, which must not cost an invoice.
	if order.CorrelationID == "" && document.CheckKey(m.CorrelationID) == nil {
		order.CorrelationID = m.CorrelationID
	}
	if order.Priority == "" && m.Interactive {
		order.Priority = document.Interactive
	}
	// PHP writes an empty array and an empty object alike.
	if given.Payload.Kind() == '[' && len(bytes.TrimSpace(given.Payload[1:])) == 1 {
		order.Payload = []byte("{}")
	}
	return order, cmp.Or(err, order.check())
}

func (o Order) check() error {
	switch {
	case o.Series == "":
		return fault.New(fault.Invalid, "series is required")
	case o.Action != Submit && o.Action != Cancel && o.Action != Revoke:
		return fault.New(fault.Invalid, "action must be cancel or revoke, or be left out to submit")
	case o.Key == "":
		return fault.New(fault.Invalid, "key is required, in the message or as its message id")
	}
	return document.CheckKey(o.Key)
}

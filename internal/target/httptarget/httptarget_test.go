package httptarget_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/httptarget"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
)

var document = target.Document{Number: "1", UUID: "abc", Payload: []byte("{}")}

func TestNeverConnectedIsNotTakenAndHidesTheURL(t *testing.T) {
	t.Parallel()
	server := NewTarget()
	server.Close()
	answer := httptarget.New(server.URL+"/secret-path", nil, wire.NewClient(1)).Send(t.Context(), document)
	Equal(t, answer.Detail, []any{answer.Outcome, strings.Contains(answer.Detail, "secret")}, []any{target.NotTaken, false})
}

func TestPostIsNotReplayedEvenWithAnIdempotencyHeader(t *testing.T) {
	t.Parallel()
	server := NewTarget()
	defer server.Close()
	remote := httptarget.New(server.URL, map[string]string{"Idempotency-Key": "x"}, wire.NewClient(1))
	Equal(t, "the call that opens the connection", remote.Send(t.Context(), document).Outcome, target.Stored)
	server.Script(func(Call) *Reply { return &Reply{} })
	Equal(t, "outcome and sends", []any{remote.Send(t.Context(), document).Outcome, len(server.Calls(Send))}, []any{target.NoAnswer, 2})
}

func TestRepliesAsAdaptersWriteThem(t *testing.T) {
	t.Parallel()
	server := NewTarget()
	defer server.Close()
	remote := httptarget.New(server.URL, nil, wire.NewClient(1))
	inAnHour := time.Now().Add(time.Hour + time.Minute).UTC().Format(http.TimeFormat)
	server.Script(func(Call) *Reply {
		return &Reply{Status: 200, Header: http.Header{"Retry-After": {inAnHour}}, Body: `{"uuid":"ABC","number":"1","status":"accepted","reference":42,"reason":null,"more":1}`}
	})
	answer := remote.Send(t.Context(), document)
	Equal(t, "answer", []any{answer.Outcome, answer.Record.UUID, answer.Record.Reference, answer.RetryAfter.Round(time.Hour)}, []any{target.Stored, "abc", "42", time.Hour})
}

func TestLookupsAreReadLenientlyAndAWrongTypeIsNamed(t *testing.T) {
	t.Parallel()
	server := NewTarget()
	defer server.Close()
	remote := httptarget.New(server.URL, nil, wire.NewClient(1))
	lookUp := func(body string) target.Answer {
		server.Script(func(Call) *Reply { return &Reply{Status: 200, Body: body} })
		return remote.Lookup(t.Context(), target.Query{UUID: "abc"})
	}
	answer := lookUp(`{"Documents":[{"UUID":"abc","Number":"0","number":"1","Status":"rejected","reason":"a` + "\xfd" + `"}]}`)
	Equal(t, "answer", []any{answer.Outcome, answer.Record.Number, answer.Reason}, []any{target.Stored, "1", "a\ufffd"})
	Equal(t, "a null list", lookUp(`{"documents":null}`).Outcome, target.NoAnswer)
	Contains(t, lookUp(`{"documents":[{"Number":1}]}`).Detail, "with the wrong JSON type for documents.number")
}

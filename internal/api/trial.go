package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/conform"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/target/wire"
)

type trialInput[T any] struct {
	ByName
	JSONBody[T]
}

func (h *Handler) sampleOf(ctx context.Context, target string, sample client.Sample) conform.Sample {
	_ = h.Definitions.Follow(ctx) // another node may just have made the target; without it, it is not found
	return conform.Sample{Target: target, Series: sample.Series, Payload: sample.Payload, By: visitOf(ctx).Rights}
}

func (h *Handler) previewTarget(ctx context.Context, in *trialInput[client.PreviewRequest]) (*reply[client.Preview], error) {
	body, err := in.decodeWithPayload(h.Intake.MaxPayloadBytes())
	if err != nil {
		return nil, err
	}
	d, err := h.Conform.Document(ctx, h.sampleOf(ctx, in.Name, body.Sample))
	if err != nil {
		return nil, err
	}
	var sample *wire.Reply
	if given := body.Reply; given != nil {
		sample = &wire.Reply{Status: given.Status, Header: http.Header{}, Body: []byte(given.Body)}
		for name, value := range given.Headers {
			sample.Header.Set(name, value)
		}
	}
	shown, err := h.Definitions.Preview(ctx, in.Name, visitOf(ctx).Rights, cmp.Or(body.Call, "send"), d, sample)
	request, record := shown.Request, shown.Answer.Record
	preview := client.Preview{
		Method: request.Method, URL: request.URL, Headers: map[string]string{}, Body: strings.ToValidUTF8(string(request.Body), "\uFFFD"), Rule: shown.Rule, Outcome: shown.Outcome,
		Taken: map[string]string{
			"number": record.Number, "uuid": record.UUID, "issue_date": record.IssueDate, "content_hash": record.ContentHash, "reference": record.Reference,
			"reason": shown.Answer.Explanation(),
		},
	}
	for name := range request.Header {
		preview.Headers[name] = request.Header.Get(name)
	}
	for name, value := range record.Details {
		preview.Taken["details."+name] = value
	}
	for place, cause := range shown.Unread {
		preview.Taken[place] = "WARNING: left out, since it cannot be evaluated: " + cause
	}
	maps.DeleteFunc(preview.Taken, func(_, value string) bool { return value == "" })
	return &reply[client.Preview]{preview}, err
}

func (h *Handler) conformTarget(ctx context.Context, in *trialInput[client.ConformRequest]) (*reply[client.Conformance], error) {
	const defaultWait, maxWait = 60, 900
	body, err := in.decodeWithPayload(h.Intake.MaxPayloadBytes())
	switch {
	case err != nil:
		return nil, err
	case !body.CreateDocuments:
		return nil, fault.New(fault.Invalid, "create_documents must be true: the test leaves documents at the target, so use a test account")
	case body.WaitSeconds < 0 || body.WaitSeconds > maxWait:
		return nil, fault.New(fault.Invalid, "wait_seconds must be 1 to %d", maxWait)
	}
	h.Log.Warn("test documents are being sent to a target", "target", in.Name, "actor", visitOf(ctx).Name)
	report, err := h.Conform.Run(ctx, h.sampleOf(ctx, in.Name, body.Sample), time.Duration(cmp.Or(body.WaitSeconds, defaultWait))*time.Second)
	if err != nil {
		return nil, err
	}
	answer := client.Conformance{OK: report.OK(), Documents: report.Documents, LagSeconds: report.Lag.Seconds(), Trials: converted(report.Trials, func(t conform.Trial) client.Trial {
		return client.Trial{Verdict: string(t.Verdict), Tried: t.Tried, Got: t.Got, Guarantee: t.Guarantee}
	})}
	if report.Settle > 0 {
		answer.Settle = report.Settle.String()
	}
	return &reply[client.Conformance]{answer}, nil
}

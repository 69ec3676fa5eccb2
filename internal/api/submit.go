package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/strictjson"
)

func (h *Handler) addSubmitRoutes() {
	add(h, route{
		method: http.MethodPost, path: seriesPath + "/documents", id: "submit", scope: access.Submit, status: http.StatusAccepted, also: http.StatusOK,
		summary: "Submit a document: 202 if it is new, 200 if it is a repeat",
	}, h.submit)
	add(h, route{method: http.MethodPost, path: seriesPath + "/batches", id: "submit-batch", scope: access.Submit, summary: "Submit documents in order"}, h.submitBatch)
}

type submitInput struct {
	InSeries
	Waiting
	JSONBody[client.Submission]
}

func (h *Handler) submit(ctx context.Context, in *submitInput) (*replyWithStatus[*client.Document], error) {
	timeout, err := in.timeout()
	if err != nil {
		return nil, err
	}
	body, err := in.readWithPayload(h.Intake.MaxPayloadBytes())
	if err != nil {
		return nil, err
	}
	submission, err := ReadSubmission(body)
	if err != nil {
		return nil, err
	}
	receipts, err := h.Intake.Submit(ctx, in.Series, []document.Submission{fromWire(ctx, submission)})
	if err != nil {
		return nil, err
	}
	receipt := receipts[0]
	if receipt.Err == nil {
		receipt.View = h.await(ctx, receipt.View, timeout)
	}
	result := h.result(ctx, receipt)
	if result.Error != nil {
		return nil, &problemResponse{*result.Error}
	}
	return &replyWithStatus[*client.Document]{result.Status, result.Document}, nil
}

type batchInput struct {
	InSeries
	DryRun bool `query:"dry_run" doc:"Check the request and return the answer that it would get, but store nothing."`
	JSONBody[client.Batch]
}

// batchItems refuses a batch at the first item past the limit, rather than after holding millions.
type batchItems []jsontext.Value

var errBatchTooLong = fault.New(fault.Invalid, "documents has more than the limit of %d", client.MaxBatchDocuments)

func (items *batchItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if opening, err := decoder.ReadToken(); err != nil {
		return err
	} else if opening.Kind() != '[' {
		return fault.New(fault.Invalid, "documents must be an array")
	}
	for *items = (batchItems{}); decoder.PeekKind() != ']'; {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		*items = append(*items, item.Clone())
		if len(*items) > client.MaxBatchDocuments {
			return errBatchTooLong
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (h *Handler) submitBatch(ctx context.Context, in *batchInput) (*reply[client.BatchResult], error) {
	body, err := in.read(client.MaxBatchBytes, "the limit for a batch is 32 MiB")
	if err != nil {
		return nil, err
	}
	var batch struct {
		Documents batchItems `json:"documents"`
	}
	if err := strictjson.Decode(body, &batch, strictjson.Tolerant); err != nil {
		return nil, err
	} else if batch.Documents == nil {
		return nil, fault.New(fault.Invalid, "documents is required")
	}
	results := make([]client.Result, len(batch.Documents))
	var submissions []document.Submission
	var places []int
	for i, item := range batch.Documents {
		submission, err := ReadSubmission(item)
		if err != nil {
			results[i] = h.result(ctx, intake.Receipt{Err: fault.New(fault.Invalid, "%v", err)})
			continue
		}
		submissions, places = append(submissions, fromWire(ctx, submission)), append(places, i)
	}
	submit := h.Intake.Submit
	if in.DryRun {
		submit = h.Intake.DryRun
	}
	receipts, err := submit(ctx, in.Series, submissions)
	if err != nil {
		return nil, err
	}
	for i, receipt := range receipts {
		results[places[i]] = h.result(ctx, receipt)
	}
	return &reply[client.BatchResult]{client.BatchResult{Results: results}}, nil
}

// ReadSubmission reads one as producers write it. With an error, it still has what came before the fault.
func ReadSubmission(data []byte) (client.Submission, error) {
	var given struct {
		client.Submission
		Key           strictjson.Text `json:"key"`
		CorrelationID strictjson.Text `json:"correlation_id"`
	}
	err := strictjson.Decode(data, &given)
	given.Submission.Key = string(given.Key)
	given.Submission.CorrelationID = string(given.CorrelationID)
	return given.Submission, err
}

func fromWire(ctx context.Context, s client.Submission) document.Submission {
	return document.Submission{
		Key: s.Key, Payload: s.Payload, Priority: document.Priority(s.Priority), UUID: s.UUID, CorrelationID: s.CorrelationID,
		Request: series.NumberRequest{Date: s.IssueDate, Prefix: s.Prefix}, Traceparent: cmp.Or(s.Traceparent, visitOf(ctx).traceparent),
		Visible: visitOf(ctx).Series,
	}
}

func (h *Handler) result(ctx context.Context, receipt intake.Receipt) client.Result {
	result := client.Result{Status: http.StatusOK, Document: wireDocument(receipt.View)}
	if receipt.Err != nil {
		result.Error = &h.problemFor(ctx, "submit", receipt.Err).Problem
		result.Status = result.Error.Status
		result.Document = wireOthersDocument(ctx, receipt.View)
		result.Error.Document = result.Document
	} else if receipt.Created {
		result.Status = http.StatusAccepted
	}
	return result
}

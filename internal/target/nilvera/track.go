package nilvera

import (
	"cmp"
	"context"
	"net/http"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

type progress struct{ Code, Description, DetailDescription string }

// status is the union of the three services' replies.
type status struct {
	InvoiceProfile                string
	InvoiceStatus, DespatchStatus progress
	Answer                        struct{ AnswerCode, AnswerNote string }
	EnvelopeInfo                  struct {
		GIBCode        int
		GIBDescription string
	}

	StatusCode, StatusDetail, ReportStatus string
	CancelStatus                           *bool
}

var (
	statusStages = map[string]target.Stage{
		"unknown": target.AtIntegrator, "waiting": target.AtIntegrator, "succeed": target.AtBuyer, "error": target.Undelivered,
	}
	answerStages = map[string]target.Stage{
		"approved": target.AcceptedByBuyer, "documentAnsweredAutomatically": target.AcceptedByBuyer, "rejected": target.RejectedByBuyer,
	}
)

// Track implements target.Integrator.
func (t *Target) Track(ctx context.Context, query target.Query) (target.Delivery, target.Answer) {
	kind := edoc.OnlyService(query)
	service, known := services[kind]
	if !known {
		return target.Delivery{}, edoc.UnknownKind(kind)
	}
	var state status
	answer := t.get(ctx, service.document(query.UUID, "Status"), nil, &state)
	if answer.Outcome != target.Stored {
		return target.Delivery{}, answer
	}
	delivery := state.enveloped(kind)
	if kind == ubltr.EArchive {
		delivery = state.archived()
	}
	if delivery.Stage == "" {
		answer = edoc.Unclear("has an unknown status")
		answer.Reason = delivery.Code
		return target.Delivery{}, answer
	}
	return delivery, answer
}

func (s status) enveloped(kind ubltr.Kind) target.Delivery {
	own := cmp.Or(s.InvoiceStatus, s.DespatchStatus)
	report := edoc.Status{
		Stage: statusStages[own.Code], Code: own.Code, Envelope: s.EnvelopeInfo.GIBCode,
		Message: sentences(own.Description, own.DetailDescription, s.EnvelopeInfo.GIBDescription, s.Answer.AnswerNote),
	}
	if kind == ubltr.EInvoice {
		report.Stage = cmp.Or(answerStages[s.Answer.AnswerCode], report.Stage)
		report.AnswerDue = s.Answer.AnswerCode == "waitingForApproval" || edoc.Answerable(s.InvoiceProfile)
	}
	return report.Delivery()
}

func (s status) archived() target.Delivery {
	delivery := target.Delivery{Code: wire.Text(s.StatusCode), Message: wire.Text(s.StatusDetail)}
	switch stage := statusStages[s.StatusCode]; {
	case s.CancelStatus != nil && *s.CancelStatus:
		delivery.Stage, delivery.Final = target.CancelledOutside, true
	case stage == target.Undelivered:
		delivery.Stage, delivery.Final = stage, true
	case s.ReportStatus == "Reported":
		delivery.Stage, delivery.Final = target.Reported, s.StatusCode == "succeed"
	case stage != "":
		delivery.Stage = target.AtIntegrator
	}
	return delivery
}

var fileParts = map[target.File]string{target.PDF: "pdf", target.SignedXML: "xml"}

// Fetch implements target.Integrator.
func (t *Target) Fetch(ctx context.Context, query target.Query, file target.File) ([]byte, target.Answer) {
	service, known := services[edoc.OnlyService(query)]
	if !known {
		return nil, edoc.UnknownKind(edoc.OnlyService(query))
	}
	request := t.request(http.MethodGet, service.document(query.UUID, fileParts[file]), nil)
	request.Expects = wire.File
	body, answer := t.do(ctx, request)
	if answer.Outcome != target.Stored {
		return nil, edoc.Only(answer, target.Absent, target.NotTaken)
	}
	return edoc.Unwrap(body, file, query.UUID)
}

package api

import (
	"context"
	"net/http"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/importer"
	"github.com/gapless/gapless/internal/intake"
)

func (h *Handler) importDocuments(ctx context.Context, seriesName string, body client.Import) (*reply[client.ImportResult], error) {
	if len(body.Documents) > client.MaxBatchDocuments {
		return nil, errBatchTooLong
	} else if body.Documents == nil {
		return nil, fault.New(fault.Invalid, "documents is required")
	}
	report, err := h.Importer.Import(ctx, seriesName, visitOf(ctx).Rights, converted(body.Documents, func(d client.FormerDocument) importer.Former {
		return importer.Former{Key: d.Key, Number: d.Number, UUID: d.UUID, Date: d.IssueDate}
	}))
	return &reply[client.ImportResult]{client.ImportResult{
		Results: converted(report.Receipts, func(receipt intake.Receipt) client.Result {
			result := h.result(ctx, receipt)
			if receipt.Created {
				result.Status = http.StatusCreated
			}
			return result
		}),
		Holes: converted(report.Holes, func(hole importer.Hole) client.Hole { return client.Hole(hole) }), Notes: report.Notes,
	}}, err
}

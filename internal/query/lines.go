package query

import (
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/store"
)

// Lines returns a document's lines, as they are sent.
func (s *Service) Lines(ctx context.Context, seriesName, key string) ([]document.Line, error) {
	var reader format.LineReader
	var xml []byte
	err := s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) (err error) {
		var hasLines bool
		if reader, hasLines = tx.Series.PayloadFormat.(format.LineReader); !hasLines {
			return fault.New(fault.NotFound, "series %s has no lines, since its encoding is %s", seriesName, tx.Series.Encoding)
		}
		xml, err = stamped(tx, d)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reader.Lines(xml)
}

package intake_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAPanicInACheckFailsThatSubmissionAlone(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	withoutKeyring := document.Identifier{MaxPayloadBytes: 100}
	checker := intake.NewChecker(withoutKeyring, nil, nil, intake.NewRuleSets(nil, time.Now), slog.New(slog.NewTextHandler(&log, nil)))
	rules := Must(series.Compile("s", series.Settings{}, nil))(t)
	for range 100 { // more than may be checked at once
		checked := checker.Check(t.Context(), rules, document.Submission{Key: "k", Payload: []byte(`{}`)})
		Equal(t, "code", []any{checked.Malformed != nil, fault.CodeOf(checked.Malformed)}, []any{true, fault.Internal})
	}
	Contains(t, log.String(), "a panic was contained", "check.go")
}

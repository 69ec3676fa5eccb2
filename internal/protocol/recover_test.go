package protocol_test

import (
	"testing"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
)

func archivedThatIs(description string) *document.Document {
	d := documentThatIs(description)
	d.Archived = true
	return d
}

func TestARecoveredDocumentCountsAsArchivedOnlyIfItDidAndKeepsItsStatus(t *testing.T) {
	for name, c := range map[string]struct {
		stored *document.Document
		want   bool
	}{
		"lost": {&document.Document{ID: 1}, false}, "not yet archived": {documentThatIs("revoked"), false},
		"archived in an earlier status": {archivedThatIs("issued"), false}, "archived": {archivedThatIs("revoked"), true},
	} {
		changeIn(t, series.Active, series.Settings{}).Recover(c.stored, archivedThatIs("revoked"), true, "ayşe")
		Equal(t, name, []any{c.stored.Status, c.stored.Archived}, []any{document.Revoked, c.want})
	}
}

func TestLateNewsOfADeliveryLeavesAnArchivedDocumentAlone(t *testing.T) {
	for d, changed := range map[*document.Document]int{documentThatIs("issued"): 1, archivedThatIs("issued"): 0} {
		change := changeIn(t, series.Active, series.Settings{})
		change.Deliver(d, nil, target.Delivery{Stage: target.Undelivered, Final: true})
		Equal(t, "changed documents", len(change.Documents), changed)
	}
}

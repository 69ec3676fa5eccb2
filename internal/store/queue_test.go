package store

import (
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/document"
)

// A status in neither would hide its numbers from the audit, from reconcile and from the poll.
func TestEachLiveStatusWithANumberIsInOneIndex(t *testing.T) {
	for _, status := range document.Statuses() {
		want := 0
		if status.Live() && status != document.Queued {
			want = 1
		}
		if got := strings.Count(isUnsettled+isWaiting, "'"+string(status)+"'"); got != want {
			t.Errorf("%s is in %d of isUnsettled and isWaiting, want %d", status, got, want)
		}
	}
}

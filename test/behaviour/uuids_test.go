package behaviour_test

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
	. "github.com/gapless/gapless/internal/testenv"
)

// keysThatOpenAGroup are those whose derived UUID starts a new group in the index.
func (w *world) keysThatOpenAGroup(count int) (keys []string) {
	db := w.database()
	defer db.Close()
	var installation string
	Check(w.t, db.QueryRowContext(w.ctx, "SELECT uuid FROM installation").Scan(&installation))
	identifier := document.Identifier{Installation: uuid.MustParse(installation)}
	for i := 0; len(keys) < count; i++ {
		if key := fmt.Sprint("k", i); identifier.DerivedUUID(inv, key) < "00008" {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestADerivedUUIDIsFoundInEveryGroupOfTheIndex(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		keys := []string{"first", w.keysThatOpenAGroup(1)[0], "last"}
		for _, key := range keys {
			w.issue(order(key))
		}
		Equal(t, "documents in each group", []int{w.count("documents WHERE uuid LIKE '~000000:%'"), w.count("documents WHERE uuid LIKE '~000001:%'")}, []int{1, 2})
		for _, key := range keys {
			other := order("other")
			other.UUID = w.get(key).UUID
			refused(t, w.refusal(other), client.CodeInvalid, "belongs to a document with another key")
		}
		Equal(t, "what a reconcile takes for someone else's", w.reconcile(client.ReconcileRequest{}).External, 0)
		w.agreesWithTarget()
	})
}

package behaviour_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/store"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/vault"
)

func TestPayloadsAndTargetMessagesAreSealed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.target.Script(func(call Call) *Reply {
			return map[Kind]*Reply{Send: {Status: 422, Body: `{"reason":"no buyer MARKED-4540536920"}`}}[call.Kind]
		})
		w.submit(client.Submission{Key: "findable-key", Payload: []byte(`{"tax_id":"MARKED-4540536920"}`)})
		Contains(t, w.awaitHeld("findable-key", "rejected").Error.Message, "MARKED")
		stored := w.dump()
		Contains(t, stored, "findable-key")
		if all := stored + w.log.String(); strings.Contains(all, "MARKED") || strings.Contains(all, fmt.Sprintf("%x", "MARKED")) {
			t.Fatal("the marked value is readable in the database or the log")
		}
	})
}

// dump is all that the database holds, as its files or as pg_dump writes it.
func (w *world) dump() string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), "dump")
	if w.databaseURL == "" {
		Check(w.t, store.Backup(w.ctx, w.storeOptions().SQLitePath, path))
	} else {
		path = servers.Postgres(w.t).Path(rand.Text())
		Check(w.t, servers.Postgres(w.t).Run("pg_dump", "--file", path, w.databaseURL))
	}
	return string(Must(os.ReadFile(path))(w.t))
}

func TestPayloadMovedToAnotherDocumentIsNotSent(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		w.pause()
		w.submit(order("b"))
		w.tamper(`UPDATE revisions SET payload = (SELECT payload FROM revisions ORDER BY document_id LIMIT 1)`)
		w.resume()
		w.awaitHalt("payload of number 2", "cannot be decrypted")
		Equal(t, "sends", len(w.target.Calls(Send)), 1)
	})
}

func TestARowThatDoesNotOpenIsNoOutageAndHoldsUpNoOtherSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		const damaged = "a-damaged-one"
		w.start(client.Settings{})
		w.put(damaged, client.Settings{Format: "D-{n}"})
		w.onKeys(rejection(), "held")
		w.submitTo(damaged, order("held"))
		Eventually(t, "it is held", func() bool { return Must(w.Get(w.ctx, damaged, "held", 0))(t).Status == client.Held })
		w.pause()
		in.publish(`{"series":"`+damaged+`","key":"held","action":"revoke","reason":"no"}`, submitting("returned"), asking("revoke", "returned"))
		w.tamper(`UPDATE live SET trouble = (SELECT payload FROM revisions WHERE document_id = live.id) WHERE status = 'held'`)

		refused(t, errOf(w.Get(w.ctx, damaged, "held", 0)), client.CodeInternal)
		Contains(t, w.log.String(), "the trouble of document", "cannot be decrypted")
		w.resume()
		w.await("returned", client.Revoked)
	})
}

func TestNodeWithoutTheRightKeyringRefusesToStart(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		options := w.storeOptions()
		options.KeyringPath += ".other"
		Contains(t, fmt.Sprint(errOf(store.Open(w.ctx, options))), "is missing")
		Check(t, vault.Create(options.KeyringPath))
		Contains(t, fmt.Sprint(errOf(store.Open(w.ctx, options))), "is not the one")
	})
}

func TestNodesStartTogetherOnAnEmptyDatabase(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		installations := make([]string, 6)
		var starters sync.WaitGroup
		for i := range installations {
			starters.Go(func() {
				s, err := store.Open(w.ctx, w.storeOptions())
				if err != nil {
					t.Error(err)
					return
				}
				installations[i] = s.Installation.String()
				s.Close()
			})
		}
		starters.Wait()
		Equal(t, "installations", len(slices.Compact(installations)), 1)
	})
}

package behaviour_test

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) reseal() {
	w.t.Helper()
	for next := new(""); next != nil; {
		next = Must(w.Reseal(w.ctx, *next))(w.t).Next
	}
}

func TestRotatingUnderLoadOnTwoNodesLosesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hook, in := w.withWebhooks("payload: true")[0], w.withQueue()
		w.settings += fieldKeys
		hook.Script(func(Heard) int { return 503 })
		w.start(client.Settings{})
		nodes := []*node{w.node, w.addNode()}
		// Something of every kind that is sealed.
		w.onKeys(rejection(), "held", "voided")
		w.submit(order("held"), order("voided"))
		w.awaitCount(client.Held, 2)
		Must(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "no"}))(t)
		w.put("turkish", turkishSettings("local"))
		w.submitTo("turkish", invoice("xml", company, `"profile": "TEMELFATURA"`))
		w.submit(orders("before", 1, 120)...)
		nodes[1].stop()
		in.publish("hopeless")
		nodes[1] = w.addNode()

		var submitted atomic.Int64
		var enough atomic.Bool
		var producers sync.WaitGroup
		defer producers.Wait()
		defer enough.Store(true)
		for _, n := range nodes {
			producers.Go(func() {
				for !enough.Load() {
					if _, _, err := n.Submit(w.ctx, inv, order(fmt.Sprint("k", submitted.Add(1))), time.Minute); err != nil {
						t.Error(err)
					}
				}
			})
		}
		Equal(t, "the new key", Must(w.RotateKey(w.ctx))(t).Keys[0].State, "sealing")
		Eventually(t, "more is issued", func() bool { return submitted.Load() > 20 })
		w.advance(time.Minute) // so that retiring need not wait for late writers
		refused(t, errOf(w.RetireKey(w.ctx, 1)), client.CodeWrongStatus, "reseal first")
		refused(t, errOf(w.RetireKey(w.ctx, 2)), client.CodeWrongStatus, "newest")
		w.reseal()
		Equal(t, "keys", len(Must(w.RetireKey(w.ctx, 1))(t).Keys), 1)
		enough.Store(true)
		producers.Wait()

		nodes[1].stop()
		w.restart()
		hook.Script(nil)
		w.awaitCount(client.Issued, 120+submitted.Load())
		w.awaitDelivered("hook0")
		Contains(t, fmt.Sprint(hook.Heard()), `"payload":{"key":"before1"}`)
		Contains(t, fmt.Sprint(w.get("held").Error, w.get("voided").Error, Must(w.History(w.ctx, inv, "voided"))(t)), "the buyer is unknown")
		Contains(t, string(Must(w.XML(w.ctx, "turkish", "xml"))(t)), company)
		Equal(t, "the letter", string(Must(w.DeadLetterMessage(w.ctx, w.deadLetters()[0].ID))(t)), "hopeless")
		for _, key := range []string{"before120", "k1", fmt.Sprint("k", submitted.Load())} {
			Equal(t, "payload", Must(w.Payload(w.ctx, inv, key))(t), order(key).Payload)
		}
	})
}

func TestNewKeyIsNotUsedUntilEveryNodeHasIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Must(servers.Postgres(t).NewDatabase())(t))
	w.freezeClock("2026-06-15T09:00:00Z")
	w.start(client.Settings{Target: "local"})
	original := w.storeOptions().KeyringPath
	copyTo := func(path string) { Check(t, os.WriteFile(path, Must(os.ReadFile(original))(t), 0o600)) }
	copyTo(original + ".stale")
	w.keyring = original + ".copy"
	copyTo(w.keyring)
	other := w.addNode()
	Eventually(t, "both nodes are known", func() bool { return w.count("nodes") == 2 })

	refused(t, errOf(w.RotateKey(w.ctx)), client.CodeWrongStatus, "key 2", "Copy the keyring")
	w.issue(order("a"))
	Must(other.Payload(w.ctx, inv, "a"))(t)
	copyTo(w.keyring)
	keys := Must(w.RotateKey(w.ctx))(t).Keys
	Equal(t, "keys", []any{len(keys), keys[0].ID, keys[0].State, keys[1].State}, []any{2, 2, "sealing", "old"})
	w.issue(order("b"))
	Must(other.Payload(w.ctx, inv, "b"))(t)

	w.keyring = original + ".stale"
	Contains(t, fmt.Sprint(errOf(w.open())), "does not have key 2")
}

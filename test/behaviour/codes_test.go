package behaviour_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestActionsAndCodesFollowTheState(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Max: 2})
		w.holdRejected(order("held"))
		w.issue(order("issued"))
		codes := func(key string) string {
			d := w.get(key)
			return strings.TrimSpace(fmt.Sprint(d.Actions.List(), " ", d.BlockedCode))
		}
		_, body := w.raw("GET", documentsPath+"/held", "")
		Contains(t, body, `"actions":["amend","retry","release","void"]`, `"blocked_code":null`)
		_, body = w.raw("GET", "/v1/series/"+inv, "")
		Contains(t, body, `"halt_code":null`)
		Equal(t, "issued", codes("issued"), "[revoke erase]")

		w.pause()
		w.submit(order("queued"))
		Equal(t, "paused", []string{codes("queued"), w.series().Actions.List()[0]}, []string{"[amend cancel] paused", "resume"})
		w.resume()
		w.awaitHalt("exhausted")
		Equal(t, "exhausted", []string{codes("queued"), *w.series().HaltCode}, []string{"[amend cancel] halted", client.HaltExhausted})
		Must(w.Release(w.ctx, inv, "held", "no"))(t)
		Equal(t, "a released number", Must(w.Number(w.ctx, inv, "1"))(t).Actions.List(), []string{"void"})

		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		Equal(t, "diverged", []string{codes("queued"), codes("issued"), *w.series().HaltCode}, []string{"[cancel] halted", "[]", client.HaltDiverged})
		Equal(t, "its actions", len(Must(w.Number(w.ctx, inv, "1"))(t).Actions.List()), 0)
		refused(t, errOf(w.Erase(w.ctx, inv, "issued", "")), client.CodeHalted)
	})
}

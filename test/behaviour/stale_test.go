package behaviour_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// actAt does something to the document as it was seen.
func (w *world) actAt(seen *client.Document, action string) error {
	if action == "amend" {
		return errOf(w.Amend(w.ctx, inv, seen.Key, client.Amendment{Payload: order(seen.Key).Payload, Version: &seen.Version}))
	}
	return errOf(w.Act(w.ctx, inv, seen.Key, action, client.Action{Reason: "why", Version: &seen.Version}))
}

func TestTheSecondOfTwoPeopleIsToldThatTheDocumentHasChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.holdRejected(order("held0"), order("held1"), order("held2"))
		w.pause()
		w.submit(order("queued"))
		for key, actions := range map[string][2]string{
			"held0": {"amend", "amend"}, "held1": {"release", "amend"}, "held2": {"amend", "void"}, "queued": {"cancel", "amend"},
		} {
			seen := w.get(key)
			Check(t, w.actAt(seen, actions[0]))
			after := w.get(key)
			for _, action := range []string{actions[1], "retry", "release", "confirm", "cancel", "revoke", "erase", "acknowledge"} {
				err := w.actAt(seen, action)
				refused(t, err, client.CodeStale, fmt.Sprintf("at version %d, not %d", after.Version, seen.Version))
				problem, _ := errors.AsType[*client.Problem](err)
				Equal(t, "the answer", []any{problem.Status, problem.Document.Version, problem.Document.Status}, []any{409, after.Version, after.Status})
			}
			Equal(t, "the document afterwards", w.get(key).Version, after.Version)
		}
	})
}

func TestARepeatedPauseOrCancelKeepsItsReason(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		for _, reason := range []string{"year end", "", "stocktaking", "audit"} {
			Must(w.Pause(w.ctx, inv, reason))(t)
		}
		Equal(t, "reason", *w.series().Reason, "paused by ayşe: year end; again paused by ayşe: audit")

		w.submit(order("a"))
		for _, reason := range []string{"a mistake", "a mistake", "", "the customer called"} {
			Equal(t, "version", Must(w.Cancel(w.ctx, inv, "a", client.Cancellation{Reason: reason}))(t).Version, 2)
		}
		var reasons []string
		for _, event := range Must(w.History(w.ctx, inv, "a"))(t).History[1:] {
			reasons = append(reasons, event.Reason)
		}
		Equal(t, "reasons", reasons, []string{"a mistake", "the customer called"})
	})
}

func TestResumeClaimsNoSuccessWhileNoNumberIsLeft(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Max: 1})
		w.submit(order("a"), order("b"))
		w.awaitHalt("exhausted")
		refused(t, errOf(w.Resume(w.ctx, inv)), client.CodeHalted, "still exhausted")
		w.pause()
		Equal(t, "after a pause", Must(w.Resume(w.ctx, inv))(t).State, client.Halted)
		w.put(inv, client.Settings{Max: 2})
		w.resume()
		w.await("b", client.Issued)
	})
}

package behaviour_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) conform() (report *client.Conformance, failed string) {
	w.t.Helper()
	report = Must(w.Conform(w.ctx, "remote", client.ConformRequest{CreateDocuments: true, WaitSeconds: 1}))(w.t)
	for _, trial := range report.Trials {
		if trial.Verdict == "fails" {
			failed += trial.Tried + "; "
		}
	}
	Equal(w.t, "ok", report.OK, failed == "")
	return report, failed
}

// acceptingWhen has a target acknowledge a send that it should refuse, if it is like a stored document in one way.
func acceptingWhen(alike func(sent, stored Record) bool) func(*Target) func(Call) *Reply {
	return func(outside *Target) func(Call) *Reply {
		return func(call Call) *Reply {
			for _, stored := range outside.Ledger() {
				if call.Kind == Send && alike(call.Record, stored) {
					call.Status, call.Reference = "accepted", "second-copy"
					return &Reply{Status: http.StatusCreated, Body: call.Record}
				}
			}
			return nil
		}
	}
}

func onKind(kind Kind, reply *Reply) func(*Target) func(Call) *Reply {
	return func(*Target) func(Call) *Reply {
		return func(call Call) *Reply {
			if call.Kind == kind {
				return reply
			}
			return nil
		}
	}
}

// withoutALock checks for a duplicate and stores in two steps, so it fails only when sends race.
func withoutALock(outside *Target) func(Call) *Reply {
	var racing sync.WaitGroup
	const alone, rivals = 4, 6
	racing.Add(rivals)
	var sends atomic.Int64
	return func(call Call) *Reply {
		if call.Kind != Send {
			return nil
		}
		if nth := sends.Add(1); nth <= alone || nth > alone+rivals {
			return nil
		}
		racing.Done()
		racing.Wait()
		outside.Behave(call)
		call.Status = "accepted"
		return &Reply{Status: http.StatusCreated, Body: call.Record}
	}
}

func TestConformNamesTheOneRuleThatATargetBreaks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script func(*Target) func(Call) *Reply
		fails  string
	}{
		"a second copy":  {acceptingWhen(func(a, b Record) bool { return a.UUID == b.UUID && a.Number == b.Number }), "send the same document again"},
		"a number twice": {acceptingWhen(func(a, b Record) bool { return a.UUID != b.UUID && a.Number == b.Number }), "send the same number under another UUID"},
		"a UUID twice":   {acceptingWhen(func(a, b Record) bool { return a.UUID == b.UUID && a.Number != b.Number }), "send the same UUID under another number"},
		"a race":         {withoutALock, "send one number under 6 UUIDs at once"},
		"never found":    {onKind(ByUUID, Absent()), "look it up by UUID"},
		"never absent":   {onKind(ByUUID, status(http.StatusNotFound)), "look up a UUID that was never sent"},
		"no numbers":     {onKind(ByNumber, Absent()), "look it up by number"},
		"no revocation":  {onKind(Revoke, status(http.StatusNotFound)), "revoke the first document"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.start(client.Settings{})
			w.target.Script(c.script(w.target))
			_, failed := w.conform()
			first, _, _ := strings.Cut(failed, "; ")
			Equal(t, "the first trial to fail", first, c.fails)
		})
	}
}

func TestConformPassesASoundTargetAndTouchesNoSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		refused(t, errOf(w.Conform(w.ctx, "remote", client.ConformRequest{})), client.CodeInvalid, "create_documents")
		Equal(t, "sends without consent", len(w.target.Calls(Send)), 0)
		report, failed := w.conform()
		Equal(t, "failures and documents", []any{failed, report.Documents}, []any{"", len(w.target.Ledger())})
		Equal(t, "the series' first number", w.issue(order("a")), "1")
	})
}

func TestConformFindsALagThatIsLongerThanSettle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.policy.Settle = time.Millisecond
	w.start(client.Settings{})
	var lookups atomic.Int64
	w.target.Script(func(call Call) *Reply {
		if ledger := w.target.Ledger(); call.Kind == ByUUID && len(ledger) > 0 && ledger[0].UUID == call.UUID && lookups.Add(1) == 1 {
			return Absent()
		}
		return nil
	})
	report := Must(w.Conform(w.ctx, "remote", client.ConformRequest{CreateDocuments: true}))(t)
	last := report.Trials[len(report.Trials)-1]
	Equal(t, last.Got, []any{last.Verdict, report.LagSeconds > 0, report.Settle != ""}, []any{"fails", true, true})
}

func TestConformPassesBothIntegrators(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, _ *vendor) {
		w.start(turkishSettings("vendor"))
		report := Must(w.Conform(w.ctx, "vendor", client.ConformRequest{CreateDocuments: true}))(t)
		for _, trial := range report.Trials {
			Equal(t, trial.Tried+": "+trial.Got, trial.Verdict != "fails", true)
		}
	})
}

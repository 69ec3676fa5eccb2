package conformance_test

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func TestConcurrentCallsShareOneLoginAndOneRenewal(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Izibiz, sandbox.Faults{}, func(t *testing.T, w *world) {
		for round, expire := range []func(){func() {}, w.simulator.ExpireSessions, func() { w.wait(8 * time.Hour) }} {
			expire()
			answers := make([]target.Answer, 20)
			var sends sync.WaitGroup
			for i := range answers {
				sends.Go(func() { answers[i] = w.Send(t.Context(), sample(w.own(kinds)[i%len(w.own(kinds))], 100*round+i+1)) })
			}
			sends.Wait()
			for _, answer := range answers {
				expect(t, "a send", answer, target.Stored)
			}
			Equal(t, "logins", int(w.simulator.Logins.Load()), round+1)
		}
	})
}

func TestASessionIsRenewedOncePerCall(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Izibiz, sandbox.Faults{}, func(t *testing.T, w *world) {
		w.script(func(exchange) { w.simulator.ExpireSessions() })
		expect(t, "the send", w.Send(t.Context(), sample(ubltr.EInvoice, 1)), target.NotTaken)
		Equal(t, "sends and documents", []int{w.sends(), len(w.ledger())}, []int{2, 0})
	})
}

func TestADoubtfulSessionErrorIsNotSentAgain(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Izibiz, sandbox.Faults{}, func(t *testing.T, w *world) {
		w.respond("SendInvoice", tags("REQUEST_RETURN/RETURN_CODE", 0), tags("ERROR_TYPE", izibizError(10004)))
		Equal(t, "outcome and sends", []any{w.Send(t.Context(), sample(ubltr.EInvoice, 1)).Outcome, w.sends()}, []any{target.NoAnswer, 1})
	})
}

func TestAFailedLoginSendsNothing(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Izibiz, sandbox.Faults{}, func(t *testing.T, w *world) {
		d := sample(ubltr.EInvoice, 1)
		for name, fail := range map[string]func(){
			"lost":       func() { w.script(func(exchange) { panic(http.ErrAbortHandler) }) },
			"no session": func() { w.rewrite("SESSION_ID", "OTHER") },
		} {
			fail()
			expect(t, name, w.Send(t.Context(), d), target.NotTaken)
		}
		ctx, giveUp := context.WithCancel(t.Context())
		w.script(func(x exchange) {
			giveUp()
			<-x.request.Context().Done()
		})
		expect(t, "given up", w.Send(ctx, d), target.NotTaken)
		Equal(t, "sends", w.sends(), 0)
		w.script(nil)
		Eventually(t, "a login works again", func() bool { return w.Send(t.Context(), d).Outcome == target.Stored })
	})
}

func TestAWrongPasswordIsNotTriedAgainAtOnce(t *testing.T) {
	t.Parallel()
	withEachClient(t, integrator.Izibiz, sandbox.Faults{}, func(t *testing.T, w *world) {
		stranger := w.connect(integrator.WrongSecret)
		for n := range 5 {
			Contains(t, stranger.Send(t.Context(), sample(ubltr.EInvoice, n+1)).Detail, map[bool]string{false: "refuses the username or the password", true: "check the credentials"}[w.mapped])
		}
		Equal(t, "logins", w.simulator.Logins.Load(), 1)
	})
}

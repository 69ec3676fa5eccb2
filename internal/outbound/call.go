package outbound

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/panics"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// Call makes a call that the dispatcher has not stamped on a document. It waits for a sender and for the rate.
func (t *Target) Call(ctx context.Context, call func(context.Context) target.Answer) target.Answer {
	if !t.all.env.Receive(ctx, t.outside) {
		return target.Answer{Outcome: target.NoAnswer, Detail: ctx.Err().Error()}
	}
	defer t.outside.Put(1)
	if !t.all.env.Receive(ctx, t.senders) {
		return target.Answer{Outcome: target.NoAnswer, Detail: ctx.Err().Error()}
	}
	defer t.all.Freed.Send()
	defer t.ReturnSenders(1)
	if err := t.awaitPermit(ctx); err != nil {
		return target.Answer{Outcome: target.NoAnswer, Detail: err.Error()}
	}
	timely, cancel := t.all.env.WithTimeout(ctx, t.Policy.Timeout)
	defer cancel()
	answer := t.Contain(func() target.Answer { return call(timely) })
	t.ObeyRetryAfter(ctx, answer)
	return answer
}

// Contain takes a panic in a call for no answer, since the request may have left. It also hides the secrets that a reply quotes.
func (t *Target) Contain(call func() target.Answer) (answer target.Answer) {
	if panics.Contain(t.all.log, "a call to target "+t.Name, func() { answer = call() }) {
		return target.Answer{Outcome: target.NoAnswer, Detail: "the node failed in the call or its reply; its log has the cause"}
	}
	if t.secrets != nil && answer.Detail+answer.Reason != "" {
		answer.Detail = t.secrets.Replace(answer.Detail)
		answer.Reason = t.secrets.Replace(answer.Reason)
	}
	return answer
}

// longestSleep is short, since what is waited for is judged by the database's clock.
const longestSleep = time.Second

func (t *Target) awaitPermit(ctx context.Context) error {
	for {
		if err := t.bookPermit(ctx); err != nil {
			return err
		}
		// A Retry-After may have come meanwhile. After a long one, the permit is stale.
		for stale := false; !stale; {
			wait, err := t.retryAfter(ctx)
			if err != nil || wait <= 0 {
				return err
			}
			if !t.all.env.Sleep(ctx, min(wait, longestSleep)) {
				return ctx.Err()
			}
			stale = wait <= longestSleep
		}
	}
}

// bookPermit books a call ahead, so that a busy dispatcher cannot take every permit first, and sleeps until then.
func (t *Target) bookPermit(ctx context.Context) error {
	if t.Policy.Rate == 0 {
		return nil
	}
	var now, booked time.Time
	err := t.all.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		gate := tx.Gates().Lock(t.Name)
		now, booked = tx.Now, gate.Opens(tx.Now)
		gate.Spend(tx.Now, t.Policy.Rate, 1)
		tx.Gates().Save(gate)
		return nil
	})
	for err == nil {
		wait := booked.Sub(now)
		if !t.all.env.Sleep(ctx, min(wait, longestSleep)) {
			return ctx.Err()
		}
		if wait <= longestSleep {
			return nil
		}
		err = t.all.store.Read(ctx, "", func(tx *store.Tx) error {
			now = tx.Now
			return nil
		})
	}
	return err
}

// retryAfter is how much is left of one that any node has seen.
func (t *Target) retryAfter(ctx context.Context) (wait time.Duration, err error) {
	ctx, cancel := t.all.env.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	err = t.all.store.Read(ctx, "", func(tx *store.Tx) error {
		wait = tx.Gates().Read(t.Name).NotBefore.Sub(tx.Now)
		return nil
	})
	return max(wait, t.QuietUntil().Sub(t.all.env.Now())), err
}

// LookUp asks for one of a series' UUIDs or numbers.
func (t *Target) LookUp(ctx context.Context, rules *series.Rules, query target.Query) target.Answer {
	query.Issuer = rules.Issuer
	query.Kinds = rules.KindsOf(query.Number)
	return t.Call(ctx, func(ctx context.Context) target.Answer { return t.Client.Lookup(ctx, query) })
}

// parallelism leaves at least half of the senders, and three quarters of the rate, to issuing and to other series.
func (t *Target) parallelism() int {
	share := 2
	if t.Shared() {
		share = 4
	}
	limit := min(32, max(1, (t.Policy.Concurrency+1)/share))
	if t.Policy.Rate > 0 {
		limit = min(limit, 1+int(t.Policy.Rate/4))
	}
	return limit
}

// InParallel runs work that makes calls with Call.
func (t *Target) InParallel(count int, work func(i int)) {
	t.all.env.Parallel(count, t.parallelism(), work)
}

// Pause comes between the rounds of LookUpAll, and ends it with an error. failedRounds counts the last ones in which no
// lookup was answered, and cause is the latest failure.
type Pause func(failedRounds int, cause string) error

// LookUpAll repeats each lookup until it is answered.
func (t *Target) LookUpAll(ctx context.Context, rules *series.Rules, queries []target.Query, pause Pause) ([]target.Answer, error) {
	const roundSize = 128
	answers := make([]target.Answer, len(queries))
	unanswered := make([]int, len(queries))
	for i := range unanswered {
		unanswered[i] = i
	}
	for failedRounds := 0; len(unanswered) > 0; {
		round := unanswered[:min(len(unanswered), roundSize)]
		var failures atomic.Int64
		t.InParallel(len(round), func(i int) {
			// In an outage, each would otherwise wait for its timeout in turn.
			if failures.Load() >= int64(t.parallelism()) {
				return
			}
			answers[round[i]] = t.LookUp(ctx, rules, queries[round[i]])
			if answers[round[i]].Failed() {
				failures.Add(1)
			}
		})
		cause, before := answers[round[0]].Detail, len(unanswered)
		unanswered = slices.DeleteFunc(unanswered, func(i int) bool { return answers[i].Outcome != "" && !answers[i].Failed() })
		failedRounds++
		if len(unanswered) < before {
			failedRounds = 0
		}
		if err := cmp.Or(ctx.Err(), pause(failedRounds, cause)); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

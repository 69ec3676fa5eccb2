// Package conform tests whether a target keeps the rules that our guarantees rest on. It creates documents there.
package conform

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/prepare"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
)

// Service is safe for concurrent use.
type Service struct {
	Runner   *txn.Runner
	Targets  *outbound.Targets
	Checker  *intake.Checker
	Preparer *prepare.Service
}

// Verdict is that on one trial.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Fails   Verdict = "fails"
	Skipped Verdict = "skipped"
)

// Trial is what was tried, what came back, and which guarantee depends on it.
type Trial struct {
	Verdict               Verdict
	Tried, Got, Guarantee string
}

// Report is the result of a test.
type Report struct {
	Trials []Trial
	// Documents is how many the target has acknowledged.
	Documents int
	// Lag is the longest that one took to show in a lookup. Settle is the setting to suggest, or 0 if none showed.
	Lag, Settle time.Duration
}

// OK reports whether no trial fails.
func (r *Report) OK() bool {
	return !slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Verdict == Fails })
}

const (
	noDuplicate = "no duplicate: a send is repeated when its reply is lost"
	agreement   = "agreement with the target: a lookup finds the result of a send whose reply is lost"
	noGap       = "no gap: only a number that is known to be absent is sent again, voided or released"
	outsideUse  = "no duplicate: a number that someone else has used is noticed"
	revocation  = "agreement with the target: a revocation is repeated when its reply is lost"
)

// test is one run. After an error, which is ours and not the target's, it sends nothing more.
type test struct {
	*samples
	Report
	ctx    context.Context //nolint:containedctx // it lives within one call
	target *outbound.Target
	wait   time.Duration
	used   int
	err    error
}

// Run waits so long for a document to show in a lookup.
func (s *Service) Run(ctx context.Context, wanted Sample, wait time.Duration) (*Report, error) {
	made, err := s.samplesFor(ctx, wanted)
	if err != nil {
		return nil, err
	}
	t := &test{samples: made, ctx: ctx, target: s.Targets.Get(wanted.Target), wait: wait}
	first := t.fresh()
	if t.err == nil && t.tryUnsent(first) && t.tryFirst(first) {
		t.trySecondCopies(first)
		t.tryAtOnce()
		t.tryRevocation(first)
		t.suggestSettle()
	}
	return &t.Report, cmp.Or(t.err, ctx.Err())
}

func (t *test) note(verdict Verdict, guarantee, tried, format string, args ...any) bool {
	t.Trials = append(t.Trials, Trial{Verdict: verdict, Tried: tried, Got: fmt.Sprintf(format, args...), Guarantee: guarantee})
	return verdict != Fails
}

func okIf(holds bool) Verdict {
	if holds {
		return OK
	}
	return Fails
}

func (t *test) make(nth int, uuid string) target.Document {
	d, err := t.document(t.ctx, nth, uuid)
	t.err = cmp.Or(t.err, err)
	return d
}

// fresh has a number and a UUID of its own.
func (t *test) fresh() target.Document {
	t.used++
	return t.make(t.used, "")
}

// patiently repeats a call that has got nowhere, since a passing fault breaks no rule.
func (t *test) patiently(call func(context.Context) target.Answer) (answer target.Answer) {
	for try := range 5 {
		if t.err != nil {
			break
		}
		if answer = t.target.Call(t.ctx, call); !answer.Failed() || !sleep.For(t.ctx, min(time.Second, t.target.Policy.Retry.Min<<try)) {
			break
		}
	}
	return answer
}

func (t *test) send(d target.Document) target.Answer {
	return t.patiently(func(ctx context.Context) target.Answer { return t.target.Client.Send(ctx, d) })
}

func (t *test) lookUp(d target.Document, byNumber bool) target.Answer {
	query := target.Query{Issuer: d.Issuer, UUID: d.UUID, OurNumber: d.Number}
	if byNumber {
		query = target.Query{Issuer: d.Issuer, Number: d.Number}
	}
	if d.Route.Kind != "" {
		query.Kinds = []series.Kind{d.Route.Kind}
	}
	return t.patiently(func(ctx context.Context) target.Answer { return t.target.Client.Lookup(ctx, query) })
}

// awaitLookup asks until the document shows, and notes how long that took.
func (t *test) awaitLookup(d target.Document, byNumber bool, since time.Time) target.Answer {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		asked := time.Since(since)
		answer := t.lookUp(d, byNumber)
		if answer.Outcome == target.Stored {
			t.Lag = max(t.Lag, asked)
		}
		if answer.Outcome != target.Absent || asked > t.wait || !sleep.For(t.ctx, pause) {
			return answer
		}
	}
}

func alive(answer target.Answer) bool {
	return answer.Outcome == target.Stored && answer.Record.Verdict != target.Rejected
}

func describe(answer target.Answer) string {
	if answer.Outcome == target.Stored && answer.Record.Number != "" {
		return fmt.Sprintf("%s, as number %s", answer.Record.Verdict, answer.Record.Number)
	}
	words := map[target.Outcome]string{target.Refused: "rejected", target.NoAnswer: "no clear answer", target.Stored: "done", target.NotTaken: "not taken"}
	text := cmp.Or(words[answer.Outcome], string(answer.Outcome))
	if answer.Explanation() == "" || answer.Outcome == target.Absent {
		return text
	}
	return fmt.Sprintf("%s (%.200s)", text, answer.Explanation())
}

func (t *test) tryUnsent(d target.Document) bool {
	byUUID := t.lookUp(d, false)
	if !t.note(okIf(byUUID.Outcome == target.Absent), noGap, "look up a UUID that was never sent", "%s", describe(byUUID)) {
		return !byUUID.Failed()
	}
	const tried = "look up a number that was never sent"
	if byNumber := t.lookUp(d, true); byNumber.Outcome == target.Unsupported {
		t.note(Skipped, outsideUse, tried, "the target has no lookup by number, so a person must give reconcile the last numbers")
	} else {
		t.note(okIf(byNumber.Outcome == target.Absent), outsideUse, tried, "%s", describe(byNumber))
	}
	return true
}

func (t *test) tryFirst(d target.Document) bool {
	sent := t.send(d)
	at := time.Now()
	// A duplicate follows a lost reply.
	if !t.note(okIf(alive(sent) || sent.Outcome == target.Duplicate), agreement, "send number "+d.Number, "%s", describe(sent)) {
		return false
	}
	t.Documents++
	for _, byNumber := range []bool{false, true} {
		found, tried := t.awaitLookup(d, byNumber, at), map[bool]string{false: "look it up by UUID", true: "look it up by number"}[byNumber]
		record := found.Record
		agrees := record.UUID == d.UUID && record.Number == d.Number && cmp.Or(record.IssueDate, d.IssueDate) == d.IssueDate && cmp.Or(record.ContentHash, d.ContentHash) == d.ContentHash
		switch {
		case found.Outcome == target.Unsupported:
		case found.Outcome == target.Absent:
			t.note(Fails, agreement, tried, "still absent after %s", t.wait)
			return false
		case alive(found) && !agrees:
			t.note(Fails, agreement, tried, "%s, UUID %s, date %q, content hash %q: not what was sent", describe(found), record.UUID, record.IssueDate, record.ContentHash)
		default:
			t.note(okIf(alive(found)), agreement, tried, "%s", describe(found))
		}
	}
	return true
}

// letLookupsCatchUp comes before a lookup whose "absent" is to be believed.
func (t *test) letLookupsCatchUp() { sleep.For(t.ctx, min(t.wait, 2*t.Lag)) }

func (t *test) trySecondCopies(first target.Document) {
	original := t.lookUp(first, false).Record
	again := t.send(first)
	// Answering a repeat with the first copy's record is as good as refusing it.
	secondCopy := alive(again) && original.Reference != "" && cmp.Or(again.Record.Reference, original.Reference) != original.Reference
	got := describe(again)
	if secondCopy {
		got += ", under another reference: it has a second copy"
	}
	t.note(okIf(!secondCopy), noDuplicate, "send the same document again", "%s", got)

	sameNumber := t.make(1, "")
	t.expectOne("send the same number under another UUID", []target.Document{first, sameNumber}, []target.Answer{t.send(sameNumber)}, true)
	t.used++
	sameUUID := t.make(t.used, first.UUID)
	t.expectOne("send the same UUID under another number", []target.Document{first, sameUUID}, []target.Answer{t.send(sameUUID)}, true)
}

// expectOne judges documents of which the target may hold only one, by its answers and by its lookups. With hasFirst, it
// is known to hold the first.
func (t *test) expectOne(tried string, rivals []target.Document, answers []target.Answer, hasFirst bool) {
	t.letLookupsCatchUp()
	held := map[[2]string]bool{}
	if hasFirst {
		held[[2]string{rivals[0].UUID, rivals[0].Number}] = true
	}
	before := len(held)
	counts := map[string]int{}
	for _, answer := range answers {
		if alive(answer) {
			held[[2]string{answer.Record.UUID, answer.Record.Number}] = true
		}
		text, _, _ := strings.Cut(describe(answer), ", as number")
		if len(answers) > 1 {
			text, _, _ = strings.Cut(text, " (")
		}
		counts[text]++
	}
	for _, d := range rivals {
		if found := t.lookUp(d, false); alive(found) {
			held[[2]string{found.Record.UUID, found.Record.Number}] = true
			if found.Rival != "" {
				held[[2]string{found.Record.UUID, found.Rival}] = true
			}
		}
	}
	t.Documents += len(held) - before
	var got []string
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		got = append(got, strings.TrimPrefix(fmt.Sprint(counts[text], " × ", text), "1 × "))
	}
	verdict := okIf(len(held) == 1)
	if len(held) == 0 {
		verdict = Skipped
	}
	t.note(verdict, noDuplicate, tried, "%s; the target holds %d", strings.Join(got, ", "), len(held))
}

// connections is how many sends race. They pass over the target's concurrency and rate, which would put them in a queue.
const connections = 6

func (t *test) tryAtOnce() {
	for _, sharesUUID := range []bool{false, true, false, true} {
		rivals, tried := []target.Document{t.fresh()}, fmt.Sprintf("send one number under %d UUIDs at once", connections)
		for len(rivals) < connections && !sharesUUID {
			rivals = append(rivals, t.make(t.used, ""))
		}
		for len(rivals) < connections {
			t.used++
			rivals, tried = append(rivals, t.make(t.used, rivals[0].UUID)), fmt.Sprintf("send one UUID under %d numbers at once", connections)
		}
		if t.err != nil {
			return
		}
		answers := make([]target.Answer, len(rivals))
		ctx, cancel := context.WithTimeout(t.ctx, t.target.Policy.Timeout)
		var sends sync.WaitGroup
		for i, d := range rivals {
			sends.Go(func() { answers[i] = t.target.Contain(func() target.Answer { return t.target.Client.Send(ctx, d) }) })
		}
		sends.Wait()
		cancel()
		if i := slices.IndexFunc(answers, alive); i >= 0 {
			t.awaitLookup(rivals[i], false, time.Now())
		}
		t.expectOne(tried, rivals, answers, false)
	}
}

func (t *test) tryRevocation(first target.Document) {
	revoke := func() target.Answer {
		return t.patiently(func(ctx context.Context) target.Answer {
			return t.target.Client.Revoke(ctx, target.Revocation{UUID: first.UUID, Number: first.Number, Kind: first.Route.Kind, Reason: "a test document"})
		})
	}
	switch answer := revoke(); answer.Outcome {
	case target.Stored:
		t.note(OK, revocation, "revoke the first document", "%s", describe(answer))
	case target.Refused:
		t.note(Skipped, revocation, "revoke the first document", "%s", describe(answer))
		return
	default:
		t.note(Fails, revocation, "revoke the first document", "%s; a revocation would be repeated forever", describe(answer))
		return
	}
	again := revoke()
	t.note(okIf(again.Outcome == target.Stored), revocation, "revoke it again", "%s", describe(again))
	other := t.make(1, "")
	taken := t.send(other)
	t.letLookupsCatchUp()
	t.note(okIf(!alive(taken) && !alive(t.lookUp(other, false))), "no duplicate: a revoked number stays used", "send its number under another UUID", "%s", describe(taken))
}

// suggestSettle leaves wide room, since a few documents on a quiet account say little about a busy hour.
func (t *test) suggestSettle() {
	t.Settle = max(time.Minute, (20*t.Lag + t.target.Policy.Timeout).Round(time.Minute))
	const noticeable = 10 * time.Millisecond
	t.note(okIf(t.Lag <= max(t.target.Policy.Settle, noticeable)), noGap, "measure how long a document takes to appear in a lookup",
		"up to %s; settle is %s, and we suggest at least %s", t.Lag.Round(time.Millisecond), t.target.Policy.Settle, t.Settle)
}

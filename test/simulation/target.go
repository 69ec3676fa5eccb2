package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// target is the outside system, with its books. It keeps the two rules of docs/target-adapter.md and no others.
type target struct {
	w    *world
	name string
	// successor is the one that its series may move to.
	successor *target
	latency   time.Duration
	// byNumber means that it can be asked by number, and terse that its records have no date and no content hash.
	byNumber, terse bool
	// It refuses connections until backAt, and answers every lookup 410 until remembersAt.
	backAt, remembersAt time.Duration

	// The rest is shared with its successor, so that what both have is seen.
	recordByUUID map[string]*record
	// forgotten are the UUIDs about which it can never tell, whether it has them or not.
	forgotten map[string]bool
	// inTransit counts the sends of a UUID that have left, and have not yet taken effect.
	inTransit map[string]int
}

// record is a document that the target has stored.
type record struct {
	call
	// document is nil for an outsider's.
	document *document
	// onlyAt is the target that has it, or nil if both of a series' targets have.
	onlyAt *target
	// It is pending until decidedAt, and lookups miss it until visibleAt.
	verdict              string
	decidedAt, visibleAt time.Duration
	storedAt             int
	irrevocable, revoked bool
}

const (
	accepted = "accepted"
	pending  = "pending"
	rejected = "rejected"
)

func (r *record) status(now time.Duration) string {
	if now < r.decidedAt {
		return pending
	}
	return r.verdict
}

func (r *record) isAt(t *target) bool { return r != nil && (r.onlyAt == nil || r.onlyAt == t) }

// serve is the moment when a call takes effect. It returns nil if the call hangs.
func (t *target) serve(c *call) *reply {
	switch c.kind {
	case send:
		return t.receive(c)
	case lookup:
		return t.lookUp(c)
	}
	r := t.recordByUUID[c.UUID]
	if r != nil && !r.isAt(t) {
		t.w.fail(sendsAsPromised, r.document, "its revocation goes to %s, and %s has it", t.name, r.onlyAt.name)
	}
	if r == nil || r.irrevocable {
		return &reply{status: http.StatusUnprocessableEntity, body: `{"reason":"it cannot be revoked"}`}
	}
	r.revoked = true
	return &reply{status: http.StatusOK}
}

func (t *target) receive(c *call) *reply {
	w, d := t.w, t.w.documentIn(c.Payload)
	s, faulty := d.series, w.mix != nil
	rejection := &reply{status: http.StatusUnprocessableEntity, body: `{"reason":"it is wrong"}`}
	w.checkArrival(d, c)
	w.checkNotElsewhere(t, d, c)
	if s.sickness != nil {
		return s.sickness.reply
	}
	if s.records[c.Number] == nil && s.mayTake(c.Number) && w.strikes(outsiderOvertake, c.subject) {
		t.storeForOutsider(s, c.Number, c.IssueDate)
	}
	switch {
	case (t.inTransit[c.UUID] > 1 || t.recordByUUID[c.UUID] != nil) && !c.doubled && w.strikes(rejectedResend, c.subject):
		return rejection
	case s.records[c.Number] != nil || t.recordByUUID[c.UUID] != nil:
		return &reply{status: http.StatusConflict}
	case faulty && strings.Contains(string(c.Payload), poisonous):
		return &reply{status: http.StatusInternalServerError}
	case strings.Contains(string(c.Payload), invalid), w.strikes(rejectedOnce, c.subject):
		return rejection
	case slices.ContainsFunc(w.machines, (*machine).frozen) && w.strikes(rejectedMeanwhile, c.subject):
		return rejection
	}
	forgets := w.strikes(documentLost, c.subject)
	if forgets {
		t.forgotten[c.UUID] = true
		if w.chance(0.5) {
			return &reply{}
		}
	}
	r := t.store(c, d)
	if forgets {
		return &reply{}
	}
	return &reply{status: http.StatusCreated, body: t.describe(r)}
}

func (t *target) store(c *call, d *document) *record {
	w := t.w
	r := &record{call: *c, document: d, onlyAt: t, verdict: accepted, storedAt: w.steps, irrevocable: w.chance(0.2)}
	if w.strikes(rejectionStored, c.subject) {
		r.verdict = rejected
	}
	if w.strikes(verdictPending, c.subject) {
		r.decidedAt = w.now + w.between(0, 2*w.policy.Settle)
	}
	if c.slow {
		r.visibleAt = w.now + w.longestAssumedDelay()
	} else if w.strikes(lookupsLag, c.subject) {
		r.visibleAt = w.now + w.delay(c.subject)
	}
	w.log(c.subject, "%s stores it, dated %s, %s", t.name, c.IssueDate, r.status(w.now))
	w.checkStored(r)
	t.add(d.series, r)
	return r
}

func (t *target) storeForOutsider(s *series, number, date string) {
	t.w.log(number, "the target stores it for an outsider, dated %s", date)
	s.mayDiverge = true
	t.add(s, &record{call: call{UUID: t.w.newUUID(), Number: number, IssueDate: date}, verdict: accepted, storedAt: t.w.steps})
}

func (t *target) add(s *series, r *record) {
	t.recordByUUID[r.UUID] = r
	s.records[r.Number] = r
	s.recordsInOrder = append(s.recordsInOrder, r)
	s.used(r.Number)
}

func (t *target) lookUp(c *call) *reply {
	w, r, uuid := t.w, t.recordByUUID[c.UUID], c.UUID
	var s *series
	if d := w.documentByUUID[c.UUID]; d != nil {
		s = d.series
	}
	if c.UUID == "" {
		s = w.seriesOf(c.Number)
		if r = s.records[c.Number]; r != nil {
			uuid = r.UUID
		}
	}
	cannotTell := func(status int) *reply {
		if s != nil {
			s.leftInTheDark = true
		}
		return &reply{status: status}
	}
	switch {
	case c.UUID == "" && !t.byNumber:
		return cannotTell(http.StatusNotImplemented)
	case w.now < t.remembersAt || t.forgotten[uuid]:
		return cannotTell(http.StatusGone)
	case !r.isAt(t) || w.now < r.visibleAt:
		return &reply{status: http.StatusOK, body: `{"documents":[]}`}
	}
	return &reply{status: http.StatusOK, body: `{"documents":[` + t.describe(r) + `]}`}
}

func (t *target) describe(r *record) string {
	members := map[string]string{"uuid": r.UUID, "number": r.Number, "status": r.status(t.w.now)}
	if !t.terse {
		members["issue_date"] = r.IssueDate
		members["content_hash"] = r.ContentHash
	}
	encoded, err := json.Marshal(members)
	must(err)
	return string(encoded)
}

// sickness is how the target treats every send of one series, until all other series have finished.
type sickness struct {
	name  string
	reply *reply
}

var sicknesses = []*sickness{
	{"out of credit", &reply{status: http.StatusPaymentRequired}},
	{"answered 500", &reply{status: http.StatusInternalServerError}},
	{"left hanging", nil},
}

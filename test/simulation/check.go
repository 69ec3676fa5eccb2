package main

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"github.com/gapless/gapless/client"
)

// The checks in this file run as things happen. They know only the API's answers and the target's books.

// rule is what a failure breaks.
type rule string

const (
	noDuplicate       rule = "guarantee 1, no duplicate"
	noGap             rule = "guarantee 2, no gap"
	oneKeyOneDocument rule = "guarantee 3, one key, one document"
	nothingLost       rule = "guarantee 4, nothing acknowledged is lost"
	agreement         rule = "guarantee 5, agreement with the target"
	datesInOrder      rule = "guarantee 6, dates follow numbers"
	serverDecides     rule = "guarantee 7, the server decides"
	nothingStuck      rule = "guarantee 8, nothing is silently stuck"
	failsAlone        rule = "guarantee 9, a series fails alone"
	sendsAsPromised   rule = "what is sent"
	noFalseAlarm      rule = "no false alarm"
)

// document is what the world knows about one key.
type document struct {
	series     *series
	key, uuid  string
	submission client.Submission
	payloads   int

	// status and version are the latest seen.
	status  client.Status
	version int
	// issuedAs is the number that any answer has called issued.
	issuedAs string
	// acknowledgedAt and amendedAt are steps. The second is notYet while an amendment is under way.
	acknowledgedAt, amendedAt int
	created                   bool
	// withdrawn is the status that promises that the target has nothing alive, from when it is seen until an amendment.
	withdrawn client.Status
	// attested means that a person has given up a number although the target has the UUID. confirmed is the opposite.
	attested, confirmed bool
	lastSend            *call
}

// noteRestore forgets what a restore may undo.
func (w *world) noteRestore() {
	w.restoredAt = w.steps
	w.restoredClock = w.latest
	for _, s := range w.series {
		s.mayDiverge = true
		s.trustedSince = notYet
		for _, d := range s.documents {
			d.status, d.version = "", 0
			d.acknowledgedAt = 0
			d.created = false
			d.withdrawn = ""
			if s.target == nil {
				d.issuedAs = "" // nothing can tell which document had a lost number
			}
		}
	}
}

// checkReceipt takes the answer to a submission. Here and below, began is the step at which the request was made.
func (w *world) checkReceipt(d *document, result client.Result, began int) {
	w.log(d.key, "submitted, with date %q and prefix %q: %d", d.submission.IssueDate, d.submission.Prefix, result.Status)
	if began <= w.restoredAt {
		return
	}
	known := d.acknowledgedAt != 0 && d.acknowledgedAt < began
	switch {
	case result.Status == http.StatusAccepted && known:
		w.fail(nothingLost, d, "a key that was acknowledged is taken as new")
	case result.Status == http.StatusAccepted && d.created:
		w.fail(oneKeyOneDocument, d, "two answers say that the document is new")
	case result.Status == http.StatusConflict || result.Error != nil && (known || d.submission.IssueDate == "" && d.submission.Prefix == "" && d.series.settings.Max == 0):
		w.fail(oneKeyOneDocument, d, "the submission is refused: %s", result.Error.Detail)
	case result.Error == nil:
		d.created = d.created || result.Status == http.StatusAccepted
		if d.acknowledgedAt == 0 {
			d.acknowledgedAt = w.steps
		}
		w.checkDocument(result.Document, began)
	}
}

func (w *world) checkAction(d *document, action string, shown *client.Document, began int) {
	w.checkDocument(shown, began)
	// These are refused until a restored series is reconciled, so they must be right even if nobody has seen that end.
	if withdraws := action == "void" || action == "release" || action == "cancel" && shown.Status == client.Cancelled && shown.UpdatedAt.After(w.restoredClock); withdraws && w.withinAssumptions {
		w.checkWithdrawn(d, shown, began)
	}
}

// checkDocument takes a document from any answer.
func (w *world) checkDocument(shown *client.Document, began int) {
	d := w.documentByKey[shown.Key]
	s := d.series
	w.checkUUID(d, shown.UUID)
	if began <= w.restoredAt {
		return
	}
	if shown.Version > d.version {
		d.status, d.version = shown.Status, shown.Version
		w.log(d.key+" "+shown.Number, "is shown as %s%s", shown.Status, describeError(shown))
	}
	for _, stamp := range []time.Time{shown.CreatedAt, shown.UpdatedAt} {
		if stamp.After(w.latest) || stamp.Before(w.earliest.Truncate(time.Microsecond)) {
			w.fail(serverDecides, d, "it is stamped %s, which the database's clock has never shown", stamp)
		}
	}
	switch shown.Status {
	case client.Issued, client.Revoking, client.Revoked:
		w.checkIssued(d, shown)
	case client.Voided, client.Cancelled, client.Failed:
		if began > s.trustedSince {
			w.checkWithdrawn(d, shown, began)
		}
	default:
	}
}

func describeError(shown *client.Document) string {
	if shown.Error == nil {
		return ""
	}
	return ", " + shown.Error.Code + ": " + shown.Error.Message
}

func (w *world) checkUUID(d *document, uuid string) {
	if d.uuid != "" && d.uuid != uuid {
		w.fail(oneKeyOneDocument, d, "it has the UUIDs %s and %s", d.uuid, uuid)
	}
	d.uuid = uuid
	w.documentByUUID[uuid] = d
}

func (w *world) checkIssued(d *document, shown *client.Document) {
	s := d.series
	if other := s.issuedTo[shown.Number]; other != nil && other != d {
		w.fail(noDuplicate, d, "number %s is issued to %s too", shown.Number, other.key)
	}
	if d.issuedAs != "" && d.issuedAs != shown.Number {
		w.fail(noDuplicate, d, "it is issued as %s and as %s", d.issuedAs, shown.Number)
	}
	s.issuedTo[shown.Number] = d
	d.issuedAs = shown.Number
	if s.target == nil {
		s.used(shown.Number)
		return
	}
	switch r := s.records[shown.Number]; {
	case r == nil || r.UUID != d.uuid:
		w.fail(agreement, d, "it is issued as %s, which the target does not have under its UUID", shown.Number)
	case r.status(w.now) != accepted:
		w.fail(agreement, d, "it is issued, and the target has it %s", r.status(w.now))
	case shown.IssueDate != "" && shown.IssueDate != r.IssueDate && w.canCompare(d):
		w.fail(agreement, d, "it is dated %s, and at the target %s", shown.IssueDate, r.IssueDate)
	case shown.Status == client.Revoked && !r.revoked:
		w.fail(agreement, d, "it is revoked, but not at the target")
	}
}

// canCompare reports whether a node could know the date and the content that the target has.
func (w *world) canCompare(d *document) bool {
	return w.restoredAt == 0 && w.withinAssumptions || !d.series.target.terse && !d.confirmed
}

func (w *world) checkWithdrawn(d *document, shown *client.Document, began int) {
	if began <= max(d.amendedAt, w.restoredAt) || d.series.target == nil {
		return
	}
	d.withdrawn = shown.Status
	if r := d.series.target.recordByUUID[d.uuid]; r != nil && r.status(w.now) != rejected && !w.isExcused(r) {
		w.fail(agreement, d, "it is %s, and the target has it %s as %s", shown.Status, r.status(w.now), r.Number)
	}
}

// isExcused reports whether a node could not know of a record: the target would not tell of one that the database had lost.
func (w *world) isExcused(r *record) bool {
	lost := w.restoredAt > 0 || !w.withinAssumptions
	return r.document.attested || lost && r.document.series.leftInTheDark
}

// checkSend takes a send as it leaves.
func (w *world) checkSend(c *call) {
	d := w.documentIn(c.Payload)
	s, last := d.series, d.lastSend
	w.checkUUID(d, c.UUID)
	d.lastSend = c
	counter, ordinal := split(c.Number)
	s.highestSent[counter] = max(s.highestSent[counter], ordinal)
	switch {
	case w.now > w.current.committedAt+w.policy.Timeout:
		w.fail(sendsAsPromised, d, "it leaves %s after its attempt was stored, which is beyond the timeout", w.now-w.current.committedAt)
	case s.settings.Max > 0 && ordinal > s.settings.Max:
		w.fail(sendsAsPromised, d, "number %s is beyond max", c.Number)
	case s.formerNumbers[c.Number] && !s.leftInTheDark && s.target.byNumber:
		w.fail(sendsAsPromised, d, "number %s was used before the series began, as a lookup would have shown", c.Number)
	case last != nil && w.restoredAt == 0 && last.Number == c.Number && bytes.Equal(last.Payload, c.Payload) && !bytes.Equal(last.body, c.body):
		w.fail(sendsAsPromised, d, "two attempts at one revision differ:\n%s\n%s", last.body, c.body)
	}
}

// checkArrival does not rely on the target's refusal of a second document, which would hide what a reconcile has missed.
func (w *world) checkArrival(d *document, c *call) {
	if r := d.series.records[c.Number]; r != nil && r.document != nil && r.document != d && w.withinAssumptions && !w.isExcused(r) {
		w.fail(noDuplicate, d, "it is sent as %s, which the target has for %s", c.Number, r.document.key)
	}
}

// checkNotElsewhere takes a send that arrives at one of a series' two targets, neither of which could refuse what the other has.
func (w *world) checkNotElsewhere(t *target, d *document, c *call) {
	for _, r := range []*record{d.series.records[c.Number], t.recordByUUID[c.UUID]} {
		if r == nil || r.isAt(t) {
			continue
		}
		if !w.isExcused(r) && (r.verdict != rejected || r.Number == c.Number) {
			w.fail(noDuplicate, d, "it is sent to %s as %s, and %s has %s for %s", t.name, c.Number, r.onlyAt.name, r.Number, r.document.key)
		}
		r.onlyAt = nil
	}
}

// checkStored takes a record that the target is about to add to its books.
func (w *world) checkStored(r *record) {
	d := r.document
	if d.withdrawn != "" && !d.attested {
		w.fail(agreement, d, "it is %s, and now the target stores it", d.withdrawn)
	}
	if !w.withinAssumptions {
		return
	}
	w.checkAwaited(r)
	if !d.series.mayTake(r.Number) {
		w.fail(sendsAsPromised, d, "the series is ordered, and %s is not the next number at the target", r.Number)
	}
	counter, _ := split(r.Number)
	for _, other := range d.series.recordsInOrder {
		if other.document != nil && strings.HasPrefix(other.Number, counter) {
			w.checkDates(d, r.Number, r.IssueDate, other.Number, other.IssueDate)
		}
	}
}

// checkAwaited takes a record that no lookup could have found yet.
func (w *world) checkAwaited(r *record) {
	if d := r.document; d != nil && r.leftAt <= w.restoredAt && d.series.trustedSince != notYet {
		w.fail(agreement, d, "it was sent as %s before the restore, and the reconcile has ended before a lookup could find it", r.Number)
	}
}

// checkDates takes two numbers of one counter.
func (w *world) checkDates(d *document, number, date, otherNumber, otherDate string) {
	if strings.Compare(number, otherNumber)*strings.Compare(date, otherDate) < 0 {
		w.fail(datesInOrder, d, "%s is dated %s, and %s is dated %s", number, date, otherNumber, otherDate)
	}
}

// checkSeries takes the series as an operator sees it. No restore comes between that request and this.
func (w *world) checkSeries(s *series, shown *client.Series, began int) {
	code := ""
	if shown.HaltCode != nil {
		code = *shown.HaltCode
	}
	w.countSeriesPaths(s, shown)
	switch {
	case code == client.HaltDamaged, code == client.HaltExhausted && s.settings.Max == 0,
		code == client.HaltDiverged && !s.mayDiverge && !strings.Contains(*shown.Reason, "asked for a reconcile"):
		w.fail(noFalseAlarm, nil, "series %s has halted: %s", s.name, *shown.Reason)
	case code != client.HaltDiverged && s.trustedSince == notYet && w.withinAssumptions:
		s.trustedSince = w.steps
		for _, r := range s.recordsInOrder {
			if r.visibleAt > w.now {
				w.checkAwaited(r)
			}
		}
	}
	if s.trustedSince != notYet {
		w.checkNothingIsBeyond(s, shown.Counters, began)
	}
}

// checkNothingIsBeyond looks for a document of ours that the target has under a number which its counter has yet to give.
func (w *world) checkNothingIsBeyond(s *series, counters []client.Counter, began int) {
	for _, counter := range counters {
		if counter.LastNumber == "" {
			continue
		}
		name, _ := split(counter.LastNumber)
		for _, r := range s.recordsInOrder {
			if r.document != nil && r.storedAt < began && strings.HasPrefix(r.Number, name) && r.Number > counter.LastNumber && !w.isExcused(r) {
				w.fail(noGap, r.document, "the target has it as %s, and its counter is only at %s", r.Number, counter.LastNumber)
			}
		}
	}
}

// readBack returns all of a series' documents, among which must be each that was acknowledged.
func (w *world) readBack(s *series) map[string]*client.Document {
	began, byKey := w.steps, map[string]*client.Document{}
	for _, shown := range w.list(s, "") {
		byKey[shown.Key] = &shown
	}
	for _, d := range s.documents {
		if d.acknowledgedAt != 0 && d.acknowledgedAt < began && byKey[d.key] == nil {
			w.fail(nothingLost, d, "it was acknowledged, and is not listed")
		}
	}
	return byKey
}

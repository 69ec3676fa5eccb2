package mapped

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types/ref"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
)

// meaning is what an outcome in the settings stands for. The verdict is set if the target has the document.
type meaning struct {
	outcome target.Outcome
	verdict target.Verdict
}

const uncertain = "uncertain"

var (
	accepted = meaning{target.Stored, target.Accepted}
	pending  = meaning{target.Stored, target.Pending}
	stored   = meaning{target.Stored, target.Rejected}
	unknown  = meaning{outcome: target.NoAnswer}

	meanings = map[string]map[string]meaning{
		sendCall: {
			"accepted": accepted, "pending": pending, "rejected": {outcome: target.Refused}, "duplicate": {outcome: target.Duplicate},
			"not_taken": {outcome: target.NotTaken}, uncertain: unknown,
		},
		lookupCall: {"accepted": accepted, "pending": pending, "rejected": stored, "absent": {outcome: target.Absent}, "forgotten": {outcome: target.Forgotten}, uncertain: unknown},
		byNumberCall: {
			"accepted": accepted, "pending": pending, "rejected": stored, "absent": {outcome: target.Absent}, "forgotten": {outcome: target.Forgotten},
			"unsupported": {outcome: target.Unsupported}, uncertain: unknown,
		},
		revokeCall: {"accepted": {outcome: target.Stored}, "rejected": {outcome: target.Refused}, "not_taken": {outcome: target.NotTaken}, uncertain: unknown},
	}
)

// rule is a compiled Reply.
type rule struct {
	place, name string
	meaning
	when, number, uuid, date, hash, reference, reason *expression
	details                                           map[string]*expression
}

func (c *compiler) rule(place, call string, given Reply) rule {
	s := scope{call: call, ofReply: true}
	field := func(key, text string) *expression { return c.expression(place+"."+key, source{scope: s, text: text}) }
	r := rule{
		place: place, name: given.Outcome, meaning: meanings[call][given.Outcome], when: c.expression(place+".when", source{s, given.When, true}),
		number: field("number", given.Number), uuid: field("uuid", given.UUID), date: field("issue_date", given.IssueDate), hash: field("content_hash", given.Hash),
		reference: field("reference", given.Reference), reason: field("reason", given.Reason), details: map[string]*expression{},
	}
	for _, name := range slices.Sorted(maps.Keys(given.Details)) {
		r.details[name] = field("details."+name, given.Details[name])
	}
	if given.NumberUsed {
		r.meaning = stored
	}
	switch {
	case r.when == nil:
		c.fail(place, "when is required")
	case meanings[call][given.Outcome] == meaning{}:
		c.fail(place+".outcome", "use one of %s", strings.Join(slices.Sorted(maps.Keys(meanings[call])), ", "))
	case given.NumberUsed && (call == revokeCall || given.Outcome != "rejected"):
		c.fail(place+".number_used", "it is only for a rejection that the target has stored")
	case call == lookupCall && r.meaning == accepted && r.number == nil:
		c.fail(place, "number is required, since a document is issued only under the number that the target has")
	case call == byNumberCall && r.verdict != "" && r.uuid == nil:
		c.fail(place, "uuid is required, because it distinguishes our document from someone else's")
	case len(r.details) > wire.MaxDetails:
		c.fail(place+".details", "the limit is %d", wire.MaxDetails)
	}
	return r
}

// withReply returns the variables of the rules: the document's, and the reply's.
func withReply(ctx context.Context, document variables, reply wire.Reply) variables {
	headers := map[string]string{}
	for name := range reply.Header {
		headers[strings.ToLower(name)] = reply.Header.Get(name)
	}
	v := variables{
		"reply.status": reply.Status, "reply.headers": headers, "reply.text": strings.ToValidUTF8(string(reply.Body), "\uFFFD"),
		"reply.json": sync.OnceValue(func() ref.Val { return fromJSON(reply.Body, wholeOrExact) }),
		"reply.xml":  sync.OnceValue(func() ref.Val { return fromXML(ctx, reply.Body) }),
	}
	maps.Copy(v, document)
	return v
}

// subject is the document that a call is about. A reply may name another number than ours, but only to a lookup.
type subject struct {
	uuid, number, ourNumber string
}

// judge returns the answer, and the rule that gave it, if one did.
func judge(ctx context.Context, rules []rule, v variables, reply wire.Reply, about subject) (target.Answer, *rule) {
	answer := reply.Answer
	for i := range rules {
		r := &rules[i]
		holds, err := r.when.holds(ctx, v)
		if err == nil && !holds {
			continue
		}
		if err == nil {
			err = r.apply(ctx, v, about, &answer)
		}
		if failed, is := errors.AsType[*evaluationError](err); is {
			return unexplained(reply, fmt.Sprintf("%s cannot be evaluated", failed.place), failed.cause.Error()+"; the reply was: "), nil
		}
		return answer, r
	}
	return unexplained(reply, "no rule matches that reply", ""), nil
}

// outages are statuses below 500 that say nothing about one document.
var outages = []int{http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooManyRequests}

func unexplained(reply wire.Reply, why, cause string) target.Answer {
	answer := reply.Answer
	answer.Detail += ", and " + why
	answer.Reason = wire.Text(cause + string(reply.Body[:min(len(reply.Body), 500)]))
	if reply.Status < http.StatusInternalServerError && !slices.Contains(outages, reply.Status) {
		answer.UnknownCode = strconv.Itoa(reply.Status)
	}
	return answer
}

// apply lets a missing reference, reason or detail pass, since the verdict does not rest on those.
func (r *rule) apply(ctx context.Context, v variables, about subject, answer *target.Answer) error {
	optional := func(e *expression) string {
		text, _ := e.text(ctx, v)
		return text
	}
	answer.Outcome, answer.Reason = r.outcome, wire.Text(optional(r.reason))
	if r.verdict == "" {
		return nil
	}
	number, badNumber := r.number.identifier(ctx, v)
	uuid, badUUID := r.uuid.identifier(ctx, v)
	date, badDate := r.date.text(ctx, v)
	hash, badHash := r.hash.text(ctx, v)
	if err := cmp.Or(badNumber, badUUID, badDate, badHash); err != nil {
		return err
	}
	record := target.Record{
		UUID: strings.ToLower(cmp.Or(uuid, about.uuid)), Number: cmp.Or(number, about.number, about.ourNumber), Verdict: r.verdict,
		IssueDate: date, ContentHash: strings.ToLower(hash), Reference: wire.Text(optional(r.reference)),
	}
	details := map[string]string{}
	for name, e := range r.details {
		details[name] = optional(e)
	}
	record.Details = wire.Details(details)
	if flaw := about.flawIn(record); flaw != "" {
		answer.Outcome, answer.Detail = target.NoAnswer, answer.Detail+", but by "+r.place+" "+flaw
		return nil
	}
	answer.Record, answer.Detail = record, ""
	return nil
}

// identifier is text for a number or a UUID, which cannot be empty if it is asked for.
func (e *expression) identifier(ctx context.Context, v variables) (string, error) {
	text, err := e.text(ctx, v)
	if e != nil && err == nil && (text == "" || text != wire.Text(text)) {
		err = e.failure(errors.New("it is empty, or is not plain text"))
	}
	return text, err
}

func (s subject) flawIn(record target.Record) string {
	switch {
	case s.uuid != "" && !strings.EqualFold(record.UUID, s.uuid):
		return "it is about another UUID"
	case s.number != "" && !strings.EqualFold(record.Number, s.number):
		return "it is about another number"
	case record.Number == "":
		return "it does not contain the number"
	case record.IssueDate != "" && !series.ValidDate(record.IssueDate):
		return "its issue_date is not YYYY-MM-DD"
	}
	return ""
}

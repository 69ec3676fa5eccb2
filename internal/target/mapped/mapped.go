package mapped

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/session"
	"github.com/gapless/gapless/internal/target/wire"
)

// Target is safe for concurrent use.
type Target struct {
	client  wire.Client
	secrets map[string]string
	headers http.Header
	// sessionHeaders go with every call but the login.
	sessionHeaders map[string]template
	// calls has, by name, a call and those that it also asks.
	calls map[string][]call
	// login is set if there is a session, and oauth2 if that is how it is opened.
	login   *login
	oauth2  *clientcredentials.Config
	session session.Shared
}

type call struct {
	*request
	rules []rule
}

// New compiles every expression. headers go with every call.
func New(baseURL string, headers map[string]string, o Options, client wire.Client) (*Target, error) {
	t := &Target{client: client, secrets: o.Secrets, headers: http.Header{}, sessionHeaders: map[string]template{}, calls: map[string][]call{}}
	c := &compiler{secrets: o.Secrets, hasLogin: o.Login != nil || o.OAuth2 != nil}
	if o.Send == nil || o.Lookup == nil {
		return nil, errors.New("send and lookup are required, since a document whose reply is lost must be looked up")
	}
	c.addAuthentication(t, baseURL, headers, o)
	for i, given := range []*Call{o.Send, o.Lookup, o.LookupByNumber, o.Revoke} {
		if name := []string{sendCall, lookupCall, byNumberCall, revokeCall}[i]; given != nil {
			t.calls[name] = c.calls(name, baseURL, given)
		}
	}
	return t, c.err
}

const maxAlso = 8

func (c *compiler) calls(name, base string, given *Call) (calls []call) {
	switch {
	case len(given.Replies) == 0:
		c.fail(name, "replies is required")
	case len(given.Also) > maxAlso || len(given.Also) > 0 && name != lookupCall && name != byNumberCall:
		c.fail(name+".also", "only a lookup can have it, with at most %d calls", maxAlso)
	}
	for i, one := range append([]Call{*given}, given.Also...) {
		place := name
		if i > 0 {
			place = fmt.Sprintf("%s.also[%d]", name, i-1)
		}
		if i > 0 && len(one.Also) > 0 {
			c.fail(place, "an entry of also cannot have its own also")
		}
		compiled := call{request: c.request(place, name, base, one.Request)}
		for j, reply := range one.Replies {
			compiled.rules = append(compiled.rules, c.rule(fmt.Sprintf("%s.replies[%d]", place, j), name, reply))
		}
		if i > 0 && len(one.Replies) == 0 {
			compiled.rules = calls[0].rules
		}
		calls = append(calls, compiled)
	}
	return calls
}

func sendVariables(d target.Document) variables {
	return variables{
		"document.series": d.Series, "document.issuer": d.Issuer, "document.number": d.Number, "document.uuid": d.UUID, "document.issue_date": d.IssueDate,
		"document.content_hash": d.ContentHash, "document.correlation_id": d.CorrelationID, "document.xml": string(d.Content), "document.kind": string(d.Route.Kind),
		"document.sender_tax_id": d.Route.SenderTaxID, "document.recipient_tax_id": d.Route.RecipientTaxID, "document.alias": d.Route.Alias, "document.email": d.Route.Email,
		"document.payload": sync.OnceValue(func() ref.Val { return fromJSON(d.Payload, parseExact) }),
	}
}

// Send implements target.Target. A document that its request cannot be built from is at fault.
func (t *Target) Send(ctx context.Context, d target.Document) target.Answer {
	return t.make(ctx, t.calls[sendCall][0], sendVariables(d), subject{uuid: d.UUID, number: d.Number}, d.Trace, target.Refused)
}

// Lookup implements target.Target.
func (t *Target) Lookup(ctx context.Context, query target.Query) target.Answer {
	calls, about := t.calls[lookupCall], subject{uuid: query.UUID, ourNumber: query.OurNumber}
	if query.UUID == "" {
		calls, about = t.calls[byNumberCall], subject{number: query.Number}
	}
	answer := target.Answer{Outcome: target.Unsupported, Detail: "the target's settings have no lookup_by_number"}
	for _, c := range calls {
		v := variables{"document.issuer": query.Issuer, "document.uuid": query.UUID, "document.number": query.Number}
		if answer = t.make(ctx, c, v, about, target.Trace{}, target.NoAnswer); answer.Outcome != target.Absent {
			break
		}
	}
	if answer.Outcome == target.NotTaken {
		answer.Outcome = target.NoAnswer
	}
	return answer
}

// WhyIrrevocable implements target.RevocationLimiter.
func (t *Target) WhyIrrevocable(series.Kind) string {
	if t.calls[revokeCall] == nil {
		return "its target's settings have no revoke call"
	}
	return ""
}

// Revoke implements target.Target.
func (t *Target) Revoke(ctx context.Context, r target.Revocation) target.Answer {
	if why := t.WhyIrrevocable(r.Kind); why != "" {
		return target.Answer{Outcome: target.Refused, Detail: why}
	}
	v := variables{"document.uuid": r.UUID, "document.number": r.Number, "document.kind": string(r.Kind), "reason": r.Reason}
	return t.make(ctx, t.calls[revokeCall][0], v, subject{}, target.Trace{}, target.Refused)
}

func (t *Target) build(ctx context.Context, r *request, document variables, token string) (wire.Request, error) {
	v := variables{"secrets": t.secrets, "session": token}
	maps.Copy(v, document)
	common := t.headers.Clone()
	ofSession, err := fillAll(ctx, v, t.sessionHeaders, writeHeader)
	if err != nil {
		return wire.Request{}, err
	}
	for name, values := range ofSession {
		if r != t.login.request {
			common.Set(name, values[0])
		}
	}
	built, err := r.build(ctx, v, common)
	if err == nil && t.oauth2 != nil {
		built.Header.Set("Authorization", "Bearer "+token)
	}
	return built, err
}

// make sends a call once, or twice if the first reply says that the session has ended. unbuilt is the outcome if there is no request to send.
func (t *Target) make(ctx context.Context, c call, document variables, about subject, trace target.Trace, unbuilt target.Outcome) (answer target.Answer) {
	attempt := func(token string) (expired bool) {
		built, err := t.build(ctx, c.request, document, token)
		if failed, is := errors.AsType[*evaluationError](err); is {
			answer = target.Answer{Outcome: unbuilt, Detail: "nothing was sent, since " + failed.place + " cannot be evaluated", Reason: wire.Text(failed.cause.Error())}
			if ctx.Err() != nil {
				answer.Outcome = target.NotTaken
			}
			return false
		}
		built.Trace = trace
		reply := t.client.Do(ctx, built)
		if answer = reply.Answer; reply.Status == 0 {
			return false
		}
		v := withReply(ctx, document, reply)
		if t.login != nil {
			if expired, _ = t.login.expired.holds(ctx, v); expired {
				answer.Outcome, answer.Detail = target.NotTaken, answer.Detail+", and does not accept the session"
				return true
			}
		}
		answer, _ = judge(ctx, c.rules, v, reply, about)
		if token != "" {
			answer.Reason = strings.ReplaceAll(answer.Reason, token, hidden)
		}
		return false
	}
	if t.login == nil {
		attempt("")
	} else if failure := t.session.Call(ctx, t.logIn, attempt); failure != nil {
		return *failure
	}
	return answer
}

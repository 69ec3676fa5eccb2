package mapped

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
)

const hidden = "[secret]"

// Preview is a call's request and, for a sample reply, what that means.
type Preview struct {
	Request wire.Request
	// Rule is the place of the one that the reply meets, and is empty if none does.
	Rule, Outcome string
	Answer        target.Answer
	// Unread says, by its place, why an optional value cannot be taken from the reply.
	Unread map[string]string
}

// withoutSecrets is built from stand-ins, so that not even an encoding or a hash of a secret shows.
func withoutSecrets(baseURL string, headers map[string]string, o Options) (*Target, error) {
	hide := func(texts map[string]string) map[string]string {
		texts = maps.Clone(texts)
		for name := range texts {
			texts[name] = hidden
		}
		return texts
	}
	o.Secrets, headers = hide(o.Secrets), hide(headers)
	t, err := New(baseURL, headers, o, wire.Client{})
	if err == nil && o.Basic != nil {
		t.headers.Set("Authorization", "Basic "+hidden)
	}
	return t, err
}

// Show makes no call. name is a call's in the settings, and reply may be nil.
func Show(ctx context.Context, baseURL string, headers map[string]string, o Options, name string, d target.Document, reply *wire.Reply) (Preview, error) {
	t, err := withoutSecrets(baseURL, headers, o)
	if err != nil {
		return Preview{}, fault.New(fault.Invalid, "%v", err)
	}
	var c call
	switch {
	case name == loginCall && o.Login != nil:
		c.request = t.login.request
	case t.calls[name] != nil:
		c = t.calls[name][0]
	default:
		return Preview{}, fault.New(fault.Invalid, "the target has no call %.40q; the calls are send, lookup, lookup_by_number, revoke and login", name)
	}
	v := sendVariables(d)
	v["reason"] = "a sample reason"
	var preview Preview
	if preview.Request, err = t.build(ctx, c.request, v, hidden); err != nil {
		return Preview{}, fault.New(fault.Invalid, "the request cannot be built from this document: %v", err)
	}
	if reply == nil {
		return preview, nil
	}
	about := map[string]subject{sendCall: {uuid: d.UUID, number: d.Number}, lookupCall: {uuid: d.UUID, ourNumber: d.Number}, byNumberCall: {number: d.Number}}[name]
	reply.Outcome, reply.Detail = target.NoAnswer, "the target answered "+strconv.Itoa(reply.Status)
	v = withReply(ctx, v, *reply)
	if name == loginCall {
		preview.Rule, preview.Outcome = t.login.preview(ctx, v, reply.Status)
		return preview, nil
	}
	if t.login != nil {
		if expired, _ := t.login.expired.holds(ctx, v); expired {
			preview.Rule, preview.Outcome, preview.Answer.Detail = "login.expired", "not_taken", "the call is repeated once, after a new login"
			return preview, nil
		}
	}
	answer, met := judge(ctx, c.rules, v, *reply, about)
	met = cmp.Or(met, &rule{})
	preview.Rule, preview.Outcome, preview.Answer = met.place, met.name, answer
	if answer.Outcome == target.NoAnswer {
		preview.Outcome = uncertain
	}
	preview.Unread = map[string]string{}
	for _, e := range append(slices.Collect(maps.Values(met.details)), met.reference, met.reason) {
		if _, err := e.text(ctx, v); err != nil {
			preview.Unread[e.place] = strings.TrimPrefix(err.Error(), e.place+": ")
		}
	}
	return preview, nil
}

func (l *login) preview(ctx context.Context, v variables, status int) (rule, outcome string) {
	if refused, _ := l.refused.holds(ctx, v); refused {
		return "login.refused", "refused"
	}
	if token, _ := l.token.text(ctx, v); token != "" && status < http.StatusBadRequest {
		return "login.token", "logged in"
	}
	return "", "no token"
}

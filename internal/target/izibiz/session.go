package izibiz

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
)

// session is shared by all calls.
type session struct {
	id     atomic.Pointer[string]
	logins singleflight.Group
}

// call makes an operation in a session. It repeats it once, and only if İzibiz refused the session.
func (t *Target) call(ctx context.Context, op operation) response {
	for repeated := false; ; repeated = true {
		id, failure := t.sessionID(ctx)
		if id == nil {
			failure.Outcome, failure.Detail = target.NotTaken, "the login failed: "+failure.Detail
			return response{Answer: failure}
		}
		reply := t.post(ctx, op, *id)
		if !slices.Contains(sessionCodes, reply.code) {
			return reply
		}
		t.session.id.CompareAndSwap(id, nil) // another call may have renewed it already
		if repeated || reply.Outcome != target.NotTaken {
			return reply
		}
	}
}

// login has an id, or else the reason why not.
type login struct {
	id      *string
	failure target.Answer
}

func (t *Target) sessionID(ctx context.Context) (*string, target.Answer) {
	if id := t.session.id.Load(); id != nil {
		return id, target.Answer{}
	}
	select {
	case shared := <-t.session.logins.DoChan("", func() (any, error) { return t.logIn(ctx), nil }):
		result, _ := shared.Val.(login)
		return result.id, result.failure
	case <-ctx.Done():
		return nil, target.Answer{Detail: "no reply in time"}
	}
}

func (t *Target) logIn(ctx context.Context) login {
	if id := t.session.id.Load(); id != nil {
		return login{id: id} // a login ended just before this one began
	}
	const noSession = "-1"
	reply := t.post(ctx, operation{service: t.auth, name: "Login", fields: []element{
		field("USER_NAME", t.options.Username), field("PASSWORD", t.options.Password),
	}}, noSession)
	id := reply.body.text("SESSION_ID")
	switch {
	case reply.Outcome != target.Stored:
		return login{failure: reply.Answer}
	case id == "" || id == noSession:
		return login{failure: edoc.Unclear("has no session")}
	}
	t.session.id.Store(&id)
	return login{id: &id}
}

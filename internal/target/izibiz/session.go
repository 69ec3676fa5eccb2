package izibiz

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/session"
)

// call makes an operation in a session. It repeats it once, and only if İzibiz refused the session.
func (t *Target) call(ctx context.Context, op operation) (reply response) {
	if failure := t.session.Call(ctx, t.logIn, func(id string) bool {
		reply = t.post(ctx, op, id)
		return slices.Contains(sessionCodes, reply.code) && reply.Outcome == target.NotTaken
	}); failure != nil {
		return response{Answer: *failure}
	}
	return reply
}

func (t *Target) logIn(ctx context.Context) session.Login {
	const noSession = "-1"
	reply := t.post(ctx, operation{service: t.auth, name: "Login", fields: []element{
		field("USER_NAME", t.options.Username), field("PASSWORD", t.options.Password),
	}}, noSession)
	id := reply.body.text("SESSION_ID")
	switch {
	case slices.Contains(sessionCodes, reply.code):
		reply.Detail = "İzibiz refuses the username or the password"
		return session.Login{Failure: reply.Answer, Refused: true}
	case reply.Outcome != target.Stored:
		return session.Login{Failure: reply.Answer, Refused: reply.code != 0 && reply.Outcome == target.NotTaken}
	case id == "" || id == noSession:
		return session.Login{Failure: edoc.Unclear("has no session")}
	}
	return session.Login{Token: id}
}

package console

import (
	"errors"
	"net/http"
	"regexp"

	"github.com/gapless/gapless/client"
)

// refusal is the console's own. Like a problem's, its code selects the words "refusal.CODE".
type refusal struct {
	status int
	code   string
}

func (r refusal) Error() string { return r.code }

var (
	errNoPage       = refusal{http.StatusNotFound, client.CodeNotFound}
	errNoReason     = refusal{http.StatusUnprocessableEntity, "no_reason"}
	errSessionEnded = refusal{http.StatusUnauthorized, "session_ended"}
)

// explanation is a refusal in the reader's language, with the API's own message, which is in English.
type explanation struct{ Words, Detail string }

// refuse has the page that is rendered next explain an error.
func (v *visit) refuse(err error) { v.Refusal, v.status = v.explain(err) }

func (v *visit) explain(err error) (_ *explanation, status int) {
	code, detail := client.CodeInternal, ""
	if own, isOwn := errors.AsType[refusal](err); isOwn {
		status, code = own.status, own.code
	} else if problem, isProblem := errors.AsType[*client.Problem](err); isProblem {
		if status, detail = problem.Status, problem.Detail; v.Language.has("refusal." + problem.Code) {
			code = problem.Code
		}
	} else if status = http.StatusInternalServerError; v.ctx().Err() == nil {
		// The pattern, since a key in the address may be personal.
		v.log.Error("a page of the console failed", "page", v.r.Pattern, "error", err)
	}
	if code == client.CodeUnauthorized {
		detail = "" // it speaks of headers
	}
	return &explanation{v.Language.say("refusal." + code), detail}, status
}

func hasCode(err error, code string) bool {
	problem, refused := errors.AsType[*client.Problem](err)
	return refused && problem.Code == code
}

var flagAside = regexp.MustCompile(` \(--[a-z]+ [^)]*\)`)

// withoutFlags drops the asides in which a stored message of the API names the command line's flags.
func withoutFlags(message string) string { return flagAside.ReplaceAllString(message, "") }

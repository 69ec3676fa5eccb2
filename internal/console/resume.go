package console

import (
	"net/url"
	"strings"
)

// signInPage leads to the address Next or, for an interrupted form, posts that form again with the token.
type signInPage struct {
	Next        string
	Interrupted url.Values
}

// maxInterrupted is how many forms of people without a session are read at once.
const maxInterrupted = 4

// resume lets a person whose session has ended sign in over a form, and reports whether they have. The form is then shown
// as it was typed, and is not carried out until they send it again.
func (h *Handler) resume(v *visit) (bool, error) {
	if err := h.interrupted.Acquire(v.ctx(), 1); err != nil {
		return false, err
	}
	defer h.interrupted.Release(1)
	if err := v.readForm(editorForm); err != nil {
		return false, err
	}
	if v.r.PostForm.Has("token") {
		if v.Resumed = h.startSession(v, strings.TrimSpace(v.field("token"))); v.Resumed {
			return true, nil
		}
		v.r.PostForm.Del("token")
	} else {
		v.refuse(errSessionEnded)
	}
	return false, v.render("sign-in", signInPage{Interrupted: v.r.PostForm})
}

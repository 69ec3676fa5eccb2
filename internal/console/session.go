package console

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/gapless/gapless/client"
)

// The session is the token itself, so any node can serve it, and revoking the token ends it.
const (
	sessionCookie = "gapless_session"
	sessionLength = 12 * time.Hour
)

// setCookie removes the cookie if life is negative. Lax lets a link from a terminal or an alert arrive signed in; no
// GET changes any stored data.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // Secure would lock out a console without TLS
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func sessionToken(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	token, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // the API refuses what is left of a damaged one
	return string(token)
}

// signedIn serves a page to a person whose token is valid now, and sends anyone else to sign in.
func (h *Handler) signedIn(serve func(*visit) error) http.Handler {
	return h.public(func(v *visit) error {
		err := v.identify(h.Client(sessionToken(v.r)))
		switch ended := hasCode(err, client.CodeUnauthorized); {
		case ended && v.r.Method == http.MethodPost && strings.HasPrefix(v.r.URL.Path, root+"act/"):
			if resumed, err := h.resume(v); !resumed {
				return err
			}
		case ended:
			return v.redirect(link(root+"sign-in", "next", strings.TrimPrefix(v.Here(), "/")))
		case err != nil:
			return err
		}
		if err := v.loadNavigation(); err != nil {
			return err
		}
		if name := v.r.PathValue("series"); name != "" {
			if err := v.enter(name); err != nil {
				return err
			}
		}
		v.takeAnnouncement()
		return serve(v)
	})
}

func (v *visit) identify(api *client.Client) (err error) {
	v.api = api
	v.Rights, err = api.WhoAmI(v.ctx())
	return err
}

// Invite returns the path of a link that signs in with a token. The link does not contain the token, and dies with
// the process. Call it before serving.
func (h *Handler) Invite(token string) string {
	code := rand.Text()
	h.invitations[code] = token
	return link(root+"sign-in", "code", code)
}

func (h *Handler) showSignIn(v *visit) error {
	if code := v.query("code"); code != "" {
		if token, invited := h.invitations[code]; invited {
			return h.enter(v, token)
		}
		v.refuse(refusal{http.StatusUnauthorized, "old_link"})
	}
	return v.render("sign-in", signInPage{Next: v.query("next")})
}

func (h *Handler) signIn(v *visit) error {
	if err := v.readForm(smallForm); err != nil {
		return err
	}
	return h.enter(v, strings.TrimSpace(v.field("token")))
}

func (h *Handler) enter(v *visit, token string) error {
	if !h.startSession(v, token) {
		return v.render("sign-in", signInPage{Next: v.field("next")})
	}
	return v.redirect(withinConsole("/" + v.field("next")))
}

// startSession reports whether it could, or else has the next page explain why not.
func (h *Handler) startSession(v *visit, token string) bool {
	err := v.identify(h.Client(token))
	if err == nil && !v.Can(client.ScopeRead) {
		err = refusal{http.StatusForbidden, "cannot_read"}
	}
	if err != nil {
		v.Rights = nil
		v.refuse(err)
		return false
	}
	v.setCookie(sessionCookie, base64.RawURLEncoding.EncodeToString([]byte(token)), sessionLength)
	return true
}

func signOut(v *visit) error {
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect(root + "sign-in")
}

// withinConsole keeps a form from sending a person elsewhere. Browsers read a backslash as a slash.
func withinConsole(address string) string {
	path, _, _ := strings.Cut(address, "?")
	if !strings.HasPrefix(path, root) || strings.Contains(path, `\`) || strings.ContainsFunc(address, unicode.IsControl) {
		return "/"
	}
	return address
}

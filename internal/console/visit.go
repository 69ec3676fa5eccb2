package console

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/gapless/gapless/client"
)

const (
	smallForm = 32 << 10
	// editorForm has room for a payload of 1 MiB, indented and percent-encoded.
	editorForm = 8 << 20

	pageSize = 50
	// navigationLength is how many series the navigation names.
	navigationLength = 20
)

// visit is one request. Templates see its exported fields and methods.
type visit struct {
	Language *language
	// Rights and Navigation are nil until a person is signed in, and Series on a page about none.
	Rights     *client.Rights
	Navigation *client.SeriesPage
	Series     *client.Series
	// Page names the template, and Data is its own.
	Page    string
	Data    any
	Refusal *explanation
	// Done confirms the action that led here. Resumed means that the person has just signed in over an interrupted form.
	Done    string
	Resumed bool

	// attention is nil until loadAttention.
	attention *client.Attention

	w      http.ResponseWriter
	r      *http.Request
	api    *client.Client
	log    *slog.Logger
	zone   *time.Location
	status int
}

// public serves a page to anyone, and turns its error into one.
func (h *Handler) public(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Language: h.languageOf(r), w: w, r: r, log: h.log, zone: time.UTC, status: http.StatusOK}
		err := serve(v)
		if err == nil {
			return
		}
		if v.refuse(err); v.render("refusal", nil) != nil {
			http.Error(w, v.Refusal.Words, v.status)
		}
	})
}

func (v *visit) ctx() context.Context { return v.r.Context() }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// field is empty until readForm has run.
func (v *visit) field(name string) string { return v.r.PostForm.Get(name) }

func (v *visit) readForm(limit int64) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	return v.formRead(v.r.ParseForm())
}

// formRead takes the result of parsing a form.
func (v *visit) formRead(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal{http.StatusRequestEntityTooLarge, client.CodeTooLarge}
	} else if err != nil {
		return refusal{http.StatusBadRequest, client.CodeUnreadable}
	}
	// Left in place, the deadline would end a long audit.
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Time{})
	return nil
}

func (v *visit) page() client.Page { return client.Page{Limit: pageSize, After: v.query("after")} }

// loadNavigation leaves the attention list's count out where there are many series, since finding it means looking at each.
func (v *visit) loadNavigation() (err error) {
	v.Navigation, err = v.api.ListSeries(v.ctx(), client.Page{Limit: navigationLength})
	if err != nil || v.Navigation.Next != nil {
		return err
	}
	return v.loadAttention()
}

func (v *visit) loadAttention() (err error) {
	if v.attention == nil {
		v.attention, err = v.api.Attention(v.ctx())
	}
	return err
}

func (v *visit) seriesNamed(name string) (*client.Series, error) {
	if i := slices.IndexFunc(v.Navigation.Series, func(s client.Series) bool { return s.Name == name }); i >= 0 {
		return &v.Navigation.Series[i], nil
	}
	return v.api.Series(v.ctx(), name)
}

// enter makes the visit one about a series.
func (v *visit) enter(name string) (err error) {
	v.Series, err = v.seriesNamed(name)
	if err != nil {
		return err
	}
	if zone, err := time.LoadLocation(v.Series.Timezone); err == nil {
		v.zone = zone
	}
	return nil
}

// render sends nothing unless the whole page is ready.
func (v *visit) render(page string, data any) error {
	v.Page, v.Data = page, data
	var html bytes.Buffer
	if err := v.Language.pages[page].ExecuteTemplate(&html, "layout", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(v.status)
	_, _ = html.WriteTo(v.w) // if the browser has gone, no one is left to tell
	return nil
}

func (v *visit) redirect(address string) error {
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}

// Can reports whether the token has a scope. It only spares people a refusal: the API decides.
func (v *visit) Can(scope string) bool {
	return slices.Contains(v.Rights.Scopes, scope) || slices.Contains(v.Rights.Scopes, client.ScopeAdmin)
}

// SeesResources reports whether the token may list them, which belong to no series.
func (v *visit) SeesResources() bool {
	return len(v.Rights.Series) == 0 || slices.Contains(v.Rights.Scopes, client.ScopeClaim)
}

// Here is the page's address. Every page that a form leads to can also be fetched under it.
func (v *visit) Here() string { return v.r.URL.RequestURI() }

// After is the address of the list's next page.
func (v *visit) After(cursor string) string {
	query := v.r.URL.Query()
	query.Set("after", cursor)
	return v.r.URL.EscapedPath() + "?" + query.Encode()
}

// When prints a moment in the series' zone, or else in UTC.
func (v *visit) When(moment time.Time) string {
	return moment.In(v.zone).Format(v.Language.say("format.time"))
}

// Age prints how long ago a moment was, by the database's clock.
func (v *visit) Age(moment time.Time) string {
	return v.Language.duration(v.Navigation.Now.Sub(moment))
}

// Package nilvera delivers to Nilvera's REST API; see docs/integrators.md.
package nilvera

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

// DefaultPoll is the pace of status polls. Nilvera names no limit, so this one is our choice.
const DefaultPoll = 5 * time.Minute

// Options are the settings of a target of this kind.
type Options struct {
	APIKey string `yaml:"api_key"`
	// TemplateUUID names the stylesheet that Nilvera adds. Without it, the account's default applies.
	TemplateUUID string `yaml:"template_uuid"`
}

// Check reports a setting that cannot work.
func (o Options) Check() error {
	switch {
	case o.APIKey == "":
		return errors.New("api_key is required")
	case strings.ContainsFunc(o.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("api_key must be the key alone: printable ASCII, with no space or line break")
	case o.TemplateUUID != "" && !edoc.IsUUID(o.TemplateUUID):
		return errors.New("template_uuid must be a UUID")
	}
	return nil
}

// service is the part of the API for one kind of document.
type service struct {
	root, documents string
	// userType is its name in GİB's list of users, if it has such a list.
	userType string
}

var services = map[ubltr.Kind]service{
	ubltr.EInvoice: {"/einvoice", "/einvoice/Sale", "Invoice"},
	ubltr.EArchive: {"/earchive", "/earchive/Invoices", ""},
	ubltr.Despatch: {"/edespatch", "/edespatch/Sale", "DespatchAdvice"},
}

func (s service) document(uuid, part string) string {
	return s.documents + "/" + url.PathEscape(uuid) + "/" + part
}

// Target is one account at Nilvera.
type Target struct {
	edoc.Revocations
	base     string
	template string
	header   http.Header
	client   wire.Client
	// searchable has the services whose search has been seen to find a number.
	searchable sync.Map
}

var _ target.Integrator = (*Target)(nil)

// New returns a target that calls through client.
func New(baseURL string, options Options, client wire.Client) *Target {
	return &Target{
		base: strings.TrimRight(baseURL, "/"), template: options.TemplateUUID, client: client,
		header: http.Header{"Authorization": {"Bearer " + options.APIKey}, "Accept": {"application/json"}, "User-Agent": {"gapless"}},
	}
}

func (t *Target) request(method, path string, query url.Values) wire.Request {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return wire.Request{Method: method, URL: t.base + path, Header: t.header}
}

// do answers Stored for a 200, whatever its body.
func (t *Target) do(ctx context.Context, request wire.Request) ([]byte, target.Answer) {
	reply := t.client.Do(ctx, request)
	if reply.Status != http.StatusOK {
		answer, _ := failure(reply)
		return nil, answer
	}
	return reply.Body, target.Answer{Outcome: target.Stored}
}

func (t *Target) decode(ctx context.Context, request wire.Request, into any) target.Answer {
	body, answer := t.do(ctx, request)
	if answer.Outcome == target.Stored && compatjson.Unmarshal(body, into) != nil {
		return edoc.Unclear("is not the JSON expected")
	}
	return answer
}

// get answers Stored, Absent, NotTaken or NoAnswer.
func (t *Target) get(ctx context.Context, path string, query url.Values, into any) target.Answer {
	return edoc.Only(t.decode(ctx, t.request(http.MethodGet, path, query), into), target.Stored, target.Absent, target.NotTaken)
}

// Package izibiz delivers to İzibiz's SOAP services; see docs/integrators.md.
package izibiz

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/session"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

// DefaultPoll is the pace of status polls: İzibiz asks for four hours between two about one document.
const DefaultPoll = 4 * time.Hour

// Options are the settings of a target of this kind.
type Options struct {
	Username string `yaml:"username"`
	Password string `yaml:"password"`
	// SenderAlias is the account's sending unit (GB). Without it, İzibiz chooses.
	SenderAlias string `yaml:"sender_alias"`
	// XSLTName names the stylesheet that İzibiz adds to a document without one. It defaults to DEFAULT.
	XSLTName string `yaml:"xslt_name"`
	// Each of these replaces the base URL and the usual path for one service.
	AuthURL     string `yaml:"auth_url"`
	EInvoiceURL string `yaml:"efatura_url"`
	EArchiveURL string `yaml:"earsiv_url"`
	DespatchURL string `yaml:"irsaliye_url"`
}

// Check reports a setting that cannot work.
func (o Options) Check() error {
	switch {
	case o.Username == "" || o.Password == "":
		return errors.New("username and password are required")
	case strings.ContainsFunc(o.Username+o.Password, unicode.IsControl):
		return errors.New("username and password must have no line break or other control character")
	case o.SenderAlias != "" && !strings.HasPrefix(o.SenderAlias, "urn:"):
		return errors.New("sender_alias must be an alias, such as urn:mail:defaultgb@example.com")
	}
	for _, setting := range [][2]string{
		{"auth_url", o.AuthURL}, {"efatura_url", o.EInvoiceURL}, {"earsiv_url", o.EArchiveURL}, {"irsaliye_url", o.DespatchURL},
	} {
		if setting[1] != "" && !isHTTP(setting[1]) {
			return fmt.Errorf("%s must be a whole http or https URL", setting[0])
		}
	}
	return nil
}

func isHTTP(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

type service struct{ url, namespace string }

// Target is one account at İzibiz.
type Target struct {
	edoc.Revocations
	options  Options
	auth     service
	services map[ubltr.Kind]service
	client   wire.Client
	session  session.Shared
}

var _ interface {
	target.Integrator
	target.BatchTracker
} = (*Target)(nil)

// New returns a target that calls through client. It logs in when it is first used.
func New(baseURL string, options Options, client wire.Client) *Target {
	const namespace = "http://schemas.i2i.com/ei/wsdl"
	base := strings.TrimRight(baseURL, "/")
	return &Target{
		options: options, client: client,
		auth: service{cmp.Or(options.AuthURL, base+"/AuthenticationWS"), namespace},
		services: map[ubltr.Kind]service{
			ubltr.EInvoice: {cmp.Or(options.EInvoiceURL, base+"/EInvoiceWS"), namespace},
			ubltr.EArchive: {cmp.Or(options.EArchiveURL, base+"/EIArchiveWS/EFaturaArchive"), namespace + "/archive"},
			ubltr.Despatch: {cmp.Or(options.DespatchURL, base+"/EIrsaliyeWS/EIrsaliye"), namespace},
		},
	}
}

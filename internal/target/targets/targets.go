// Package targets is the table of the kinds of target. Only those who put a process together, or take settings, import it.
package targets

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/httptarget"
	"github.com/gapless/gapless/internal/target/izibiz"
	"github.com/gapless/gapless/internal/target/mapped"
	"github.com/gapless/gapless/internal/target/nilvera"
	"github.com/gapless/gapless/internal/target/wire"
)

// The kinds.
const (
	HTTP    = "http"
	Mapped  = "mapped"
	Nilvera = "nilvera"
	Izibiz  = "izibiz"
)

// Settings say how to reach a target.
type Settings struct {
	Kind          string            `yaml:"kind"`
	URL           string            `yaml:"url"`
	Headers       map[string]string `yaml:"headers"`
	TLS           wire.TLS          `yaml:"tls,omitempty"`
	Mapped        mapped.Options    `yaml:",inline"`
	Nilvera       nilvera.Options   `yaml:",inline"`
	Izibiz        izibiz.Options    `yaml:",inline"`
	target.Policy `yaml:",inline"`
}

type kind struct {
	name string
	// encoding is the only one that it takes, or empty for any. poll is 0 for the usual default.
	encoding string
	poll     time.Duration
	// keys names its own settings, and given reports whether any is set.
	keys  string
	given func(Settings) bool
	check func(Settings) error
	open  func(Settings, wire.Client) target.Target
	// takesHeaders means that it sends the setting headers.
	takesHeaders bool
	// account, unless it is nil, returns what else than url decides whose documents it reaches, and moreURLs where else it calls.
	account  func(Settings) string
	moreURLs func(Settings) []string
}

var table = []kind{{
	name: HTTP, takesHeaders: true,
	given: func(Settings) bool { return false },
	check: func(Settings) error { return nil },
	open:  func(s Settings, c wire.Client) target.Target { return httptarget.New(s.URL, s.Headers, c) },
}, {
	name: Mapped, keys: "send, lookup, secrets and the other calls", takesHeaders: true,
	given: func(s Settings) bool { return s.Mapped.Given() },
	check: func(s Settings) error {
		_, err := mapped.New(s.URL, s.Headers, s.Mapped, wire.Client{})
		return err
	},
	open: func(s Settings, c wire.Client) target.Target {
		opened, _ := mapped.New(s.URL, s.Headers, s.Mapped, c) // it has passed check
		return opened
	},
	moreURLs: func(s Settings) []string { return s.Mapped.URLs() },
}, {
	name: Nilvera, keys: "api_key and template_uuid", encoding: "ubl-tr", poll: nilvera.DefaultPoll,
	given: func(s Settings) bool { return s.Nilvera != nilvera.Options{} },
	check: func(s Settings) error { return s.Nilvera.Check() },
	open:  func(s Settings, c wire.Client) target.Target { return nilvera.New(s.URL, s.Nilvera, c) },
}, {
	name: Izibiz, keys: "username, password and the account's other keys", encoding: "ubl-tr", poll: izibiz.DefaultPoll,
	given:   func(s Settings) bool { return s.Izibiz != izibiz.Options{} },
	check:   func(s Settings) error { return s.Izibiz.Check() },
	open:    func(s Settings, c wire.Client) target.Target { return izibiz.New(s.URL, s.Izibiz, c) },
	account: func(s Settings) string { return s.Izibiz.Username },
	moreURLs: func(s Settings) []string {
		return []string{s.Izibiz.AuthURL, s.Izibiz.EInvoiceURL, s.Izibiz.EArchiveURL, s.Izibiz.DespatchURL}
	},
}}

// kind is the zero value if the table has none of that name.
func (s Settings) kind() kind {
	for _, k := range table {
		if k.name == cmp.Or(s.Kind, HTTP) {
			return k
		}
	}
	return kind{}
}

// Address tells one outside system from another.
func (s Settings) Address() string { return s.kind().name + " " + strings.TrimRight(s.URL, "/") }

// URLs are all that the target is called at. Those of services that are not set are empty.
func (s Settings) URLs() []string {
	if more := s.kind().moreURLs; more != nil {
		return append(more(s), s.URL)
	}
	return []string{s.URL}
}

// SameSystem reports whether both reach the same documents, as far as settings can tell.
func (s Settings) SameSystem(other Settings) bool {
	account := s.kind().account
	distinct := func(urls []string) []string {
		for i := range urls {
			urls[i] = strings.TrimRight(urls[i], "/")
		}
		return slices.Compact(slices.Sorted(slices.Values(urls)))
	}
	return s.kind().name == other.kind().name && slices.Equal(distinct(s.URLs()), distinct(other.URLs())) && (account == nil || account(s) == account(other))
}

// SecretKeys name the settings that are never shown, of every kind.
func SecretKeys() []string {
	return []string{"headers", "api_key", "password", "secrets", "basic", "oauth2", "tls"}
}

// Secrets are the texts in those that a reply could quote, without the names of schemes such as Bearer.
func (s Settings) Secrets() []string {
	texts := append(s.Mapped.SecretTexts(), s.Nilvera.APIKey, s.Izibiz.Password)
	for _, value := range s.Headers {
		texts = append(texts, strings.Fields(value)...)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" || strings.EqualFold(text, "Bearer") })
}

// UnmarshalYAML starts from the defaults of the target's kind.
func (s *Settings) UnmarshalYAML(node *yaml.Node) error {
	type plain Settings
	*s = Settings{Kind: HTTP}
	if err := node.Decode((*plain)(s)); err != nil {
		return err
	}
	s.Policy = target.DefaultPolicy()
	s.Poll = cmp.Or(s.kind().poll, s.Poll)
	return node.Decode((*plain)(s))
}

// Encoding is the only one that the target takes, or empty if it takes any.
func (s Settings) Encoding() string { return s.kind().encoding }

// Open takes settings that have passed Check. It makes no call yet.
func (s Settings) Open(client wire.Client) target.Target { return s.kind().open(s, client.With(s.TLS)) }

// Check reports a setting that cannot work.
func (s Settings) Check(name string) error {
	switch address, err := url.Parse(s.URL); {
	case name == series.LocalTarget:
		return errors.New("the local target always exists, and has no settings")
	case !series.ValidName(name):
		return errors.New("a name is 1 to 64 letters, digits, dots, dashes or underscores")
	case s.URL == "":
		return errors.New("url is required")
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery+address.Fragment != "":
		return errors.New("url must start with http:// or https://, and have no query")
	}
	return cmp.Or(httptarget.CheckHeaders(s.Headers), s.checkKind(), s.TLS.Check(), s.Policy.Check())
}

func (s Settings) checkKind() error {
	own := s.kind()
	var names []string
	for _, k := range table {
		if own.name != "" && k.name != own.name && k.given(s) {
			return fmt.Errorf("kind is %s, but these keys are for another kind: %s (kind %s)", own.name, k.keys, k.name)
		}
		names = append(names, k.name)
	}
	if own.name == "" {
		last := len(names) - 1
		return fmt.Errorf("kind is %q; use %s or %s", s.Kind, strings.Join(names[:last], ", "), names[last])
	}
	if len(s.Headers) > 0 && !own.takesHeaders {
		return fmt.Errorf("kind is %s, but this key is for another kind: headers (kind %s)", own.name, HTTP)
	}
	return own.check(s)
}

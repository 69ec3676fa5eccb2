package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/httptarget"
	"github.com/gapless/gapless/internal/target/izibiz"
	"github.com/gapless/gapless/internal/target/nilvera"
)

// The kinds of target.
const (
	HTTP    = "http"
	Nilvera = "nilvera"
	Izibiz  = "izibiz"
)

const maxConcurrency = 100_000

// Target is how to reach one.
type Target struct {
	Kind          string            `yaml:"kind"`
	URL           string            `yaml:"url"`
	Headers       map[string]string `yaml:"headers"`
	Nilvera       nilvera.Options   `yaml:",inline"`
	Izibiz        izibiz.Options    `yaml:",inline"`
	target.Policy `yaml:",inline"`
}

// UnmarshalYAML starts from the defaults of the target's kind.
func (t *Target) UnmarshalYAML(node *yaml.Node) error {
	type plain Target
	*t = Target{Kind: HTTP}
	if err := node.Decode((*plain)(t)); err != nil {
		return err
	}
	switch t.Policy = target.DefaultPolicy(); t.Kind {
	case Nilvera:
		t.Poll = nilvera.DefaultPoll
	case Izibiz:
		t.Poll = izibiz.DefaultPoll
	}
	return node.Decode((*plain)(t))
}

// Client calls a target.
type Client interface {
	target.Target
	// Close drops idle connections.
	Close()
}

// Open makes no call yet.
func (t Target) Open() Client {
	switch t.Kind {
	case Nilvera:
		return nilvera.New(t.URL, t.Nilvera, t.Concurrency)
	case Izibiz:
		return izibiz.New(t.URL, t.Izibiz, t.Concurrency)
	}
	return httptarget.New(t.URL, t.Headers, t.Concurrency)
}

func (t Target) checkKind() error {
	switch {
	case t.Kind != HTTP && t.Kind != Nilvera && t.Kind != Izibiz:
		return fmt.Errorf("kind is %q; use http, nilvera or izibiz", t.Kind)
	case t.Kind != HTTP && len(t.Headers) > 0, t.Kind != Nilvera && t.Nilvera != (nilvera.Options{}), t.Kind != Izibiz && t.Izibiz != (izibiz.Options{}):
		return fmt.Errorf("kind is %s, and a key belongs to another: headers to http, api_key and template_uuid to nilvera, the account's other keys to izibiz", t.Kind)
	case t.Kind == Nilvera:
		return t.Nilvera.Check()
	case t.Kind == Izibiz:
		return t.Izibiz.Check()
	}
	return nil
}

func (t Target) check(name string) error {
	switch address, err := url.Parse(t.URL); {
	case name == series.LocalTarget:
		return errors.New("the local target always exists, and has no settings")
	case !series.ValidName(name):
		return errors.New("a name is 1 to 64 letters, digits, dots, dashes or underscores")
	case t.URL == "":
		return errors.New("url is required")
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery+address.Fragment != "":
		return errors.New("url must start with http:// or https://, and have no query")
	}
	for header, value := range t.Headers {
		if !httpguts.ValidHeaderFieldName(header) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("headers: the name or the value of %q has a character that HTTP does not allow", header)
		}
	}
	return cmp.Or(t.checkKind(), checkPolicy(t.Policy))
}

func checkPolicy(p target.Policy) error {
	switch {
	case p.Timeout <= 0 || p.Poll <= 0 || p.Retry.Min <= 0:
		return errors.New("timeout, poll and retry.min must be more than 0")
	case p.Settle < 0:
		return errors.New("settle must not be negative")
	case p.Retry.Max < p.Retry.Min:
		return fmt.Errorf("retry.max is %s; it must be at least retry.min, %s", p.Retry.Max, p.Retry.Min)
	case p.Retry.Attempts < 1:
		return fmt.Errorf("retry.attempts is %d; use 1 or more", p.Retry.Attempts)
	case p.Concurrency < 1 || p.Concurrency > maxConcurrency:
		return fmt.Errorf("concurrency is %d; use 1 to %d", p.Concurrency, maxConcurrency)
	case p.Rate != 0 && !(p.Rate >= 0.001 && p.Rate <= 1e6):
		return fmt.Errorf("rate is %g; use 0.001 to 1000000 calls a second, or 0 for no limit", p.Rate)
	}
	return nil
}

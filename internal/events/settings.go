package events

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Standard Webhooks bounds the length of a secret's key.
const (
	minKeyBytes     = 24
	maxKeyBytes     = 64
	howToMakeSecret = `make one with: echo "whsec_$(openssl rand -base64 32)"`
)

// Settings are one sink's, as the configuration has them.
type Settings struct {
	Name    string `yaml:"name"`
	Webhook string `yaml:"webhook"`
	// Secret may be several, with spaces between, while one is being replaced.
	Secret   string   `yaml:"secret"`
	Exchange string   `yaml:"exchange"`
	Types    []string `yaml:"types"`
	Series   []string `yaml:"series"`
	Payload  bool     `yaml:"payload"`
}

// Check never quotes the URL or the secret.
func (s Settings) Check(hasBroker bool) error {
	switch {
	case !series.ValidName(s.Name):
		return errors.New("name must be 1 to 64 letters, digits, dots, dashes or underscores")
	case (s.Webhook == "") == (s.Exchange == ""):
		return errors.New("give either webhook or exchange")
	case s.Exchange != "" && !hasBroker:
		return errors.New("an exchange needs rabbitmq.url")
	case s.Exchange != "" && (s.Secret != "" || len(s.Exchange) > 255):
		return errors.New("an exchange takes no secret, and its name has at most 255 bytes")
	case s.Webhook != "" && !isHTTPURL(s.Webhook):
		return errors.New("webhook must start with http:// or https://")
	case s.Webhook != "" && s.keys() == nil:
		return errors.New("secret must be whsec_ followed by base64; " + howToMakeSecret)
	}
	for _, pattern := range s.Types {
		if !matchesAnyType(pattern) {
			return fmt.Errorf("types: %q matches none of %s", pattern, strings.Join(client.EventTypes(), ", "))
		}
	}
	for _, name := range s.Series {
		if !series.ValidEntry(name) {
			return fmt.Errorf("series: %q is not valid; use a series name, or the start of a name followed by *", name)
		}
	}
	return nil
}

// CheckSecretLength refuses a secret of the wrong length, unless the sink's former settings, which may be nil, have it too.
// It is apart from Check so that a sink that works goes on working.
func (s Settings) CheckSecretLength(former *Settings) error {
	for _, key := range s.keys() {
		if len(key) >= minKeyBytes && len(key) <= maxKeyBytes {
			continue
		}
		if former == nil || !slices.ContainsFunc(former.keys(), func(kept []byte) bool { return bytes.Equal(kept, key) }) {
			return fmt.Errorf("secret has a key of %d bytes, and Standard Webhooks requires %d to %d; %s", len(key), minKeyBytes, maxKeyBytes, howToMakeSecret)
		}
	}
	return nil
}

func isHTTPURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return false
	}
	return address.Scheme == "http" || address.Scheme == "https"
}

func matchesAnyType(pattern string) bool {
	subscription := store.Subscription{Types: []string{pattern}}
	return slices.ContainsFunc(client.EventTypes(), subscription.WantsType)
}

// Subscription is which events the sink wants.
func (s Settings) Subscription() store.Subscription {
	return store.Subscription{Sink: s.Name, Types: s.Types, Series: s.Series}
}

// keys returns nil unless every secret is well formed.
func (s Settings) keys() (keys [][]byte) {
	for secret := range strings.FieldsSeq(s.Secret) {
		encoded, prefixed := strings.CutPrefix(secret, "whsec_")
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
		if !prefixed || err != nil || len(key) == 0 {
			return nil
		}
		keys = append(keys, key)
	}
	return keys
}

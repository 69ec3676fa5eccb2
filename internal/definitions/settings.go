package definitions

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/strictjson"
	"github.com/gapless/gapless/internal/strictyaml"
)

// maxSettingsBytes keeps every node's memory for thousands of them small.
const maxSettingsBytes = 64 << 10

var errShadowed = errors.New("this node's configuration file defines the same name")

// members are settings as they were given.
type members map[string]jsontext.Value

// readMembers passes over the members that only an answer has, so that what GET answers can be put back.
func readMembers(body []byte, onlyInAnswers ...string) (members, error) {
	if len(body) > maxSettingsBytes {
		return nil, fault.New(fault.TooLarge, "the limit for these settings is %d KiB", maxSettingsBytes>>10)
	}
	given := members{}
	if err := strictjson.Decode(body, &given); err != nil {
		return nil, err
	}
	maps.DeleteFunc(given, func(name string, value jsontext.Value) bool {
		return slices.Contains(onlyInAnswers, name) || value.Kind() == 'n'
	})
	return given, nil
}

func (m members) encode() []byte {
	encoded, _ := json.Marshal(m, json.Deterministic(true)) // they have been parsed
	return encoded
}

func (m members) decode(into any) error {
	return invalid(strictyaml.DecodeJSON(m.encode(), into))
}

// dropEmpty lets {} stand for the removal of a secret setting, which would stay if it were only left out.
func (m members) dropEmpty(keys ...string) {
	for _, key := range keys {
		var inside members
		if json.Unmarshal(m[key], &inside) == nil && len(inside) == 0 {
			delete(m, key)
		}
	}
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Invalid, "%v", err)
}

// keepSecret fills in a stored secret that is left out, unless it would then go to another host.
func (m members) keepSecret(key string, stored []byte, storedURLs, nextURLs []string) error {
	var before members
	if m[key] != nil || json.Unmarshal(stored, &before) != nil || len(before[key]) <= len(`""`) {
		return nil //nolint:nilerr // settings that cannot be read have no secret to keep
	}
	for _, next := range nextURLs {
		if next != "" && !slices.ContainsFunc(storedURLs, func(was string) bool { return origin(was) == origin(next) }) {
			return fault.New(fault.Invalid, "the address has another host, and stored secrets are not sent to a new host; give %s again", key)
		}
	}
	m[key] = before[key]
	return nil
}

// origin is an address without what may hold a secret.
func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

func inFile(kind store.DefinitionKind, name string) error {
	return fault.New(fault.InFile, "%s %s is in the configuration file of a running node; change it there", kind, name)
}

func notFound(kind store.DefinitionKind, name string) error {
	return fault.New(fault.NotFound, "there is no %s %.100q", kind, name)
}

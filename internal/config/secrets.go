package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/series"
)

// FieldKey seals personal fields on their way through a broker or to a sink.
type FieldKey struct {
	ID  string `yaml:"id"`
	Key string `yaml:"key"`
}

// TLS names PEM files. Both are empty for plain HTTP.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

func (t *TLS) complete(folder string) error {
	t.CertFile, t.KeyFile = within(folder, t.CertFile), within(folder, t.KeyFile)
	if (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("tls needs both cert_file and key_file")
	}
	return nil
}

func (c *Config) decodeFieldKeys(found *findings) {
	for i, given := range c.FieldKeys {
		place := fmt.Sprintf("field_keys[%d]", i)
		if !series.ValidName(given.ID) {
			found.add(place+".id", fmt.Errorf("%s: id must be 1 to 64 letters, digits, dots, dashes or underscores", place))
		} else if slices.ContainsFunc(c.Keys, func(earlier client.FieldKey) bool { return earlier.ID == given.ID }) {
			found.add(place+".id", fmt.Errorf("%s: id %s is listed twice", place, given.ID))
		}
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(given.Key), "="))
		if err != nil || len(key) != 32 {
			found.add(place+".key", fmt.Errorf("%s: key must be 32 bytes in base64; make one with: openssl rand -base64 32", place))
		}
		c.Keys = append(c.Keys, client.FieldKey{ID: given.ID, Key: key})
	}
}

func (c *Config) checkSinks(found *findings) {
	seen := map[string]bool{}
	for i, sink := range c.Events {
		place := fmt.Sprintf("events[%d]", i)
		found.add(place, under(place, sink.Check(c.RabbitMQ.URL != "" || found.flawed["rabbitmq"])))
		if seen[sink.Name] {
			found.add(place+".name", fmt.Errorf("%s: name %s is listed twice", place, sink.Name))
		}
		seen[sink.Name] = true
		for _, rules := range c.Rules {
			if sink.Payload && len(c.Keys) == 0 && rules.Personal != nil && series.Set(sink.Series).Has(rules.Name) {
				found.add(place+".payload", fmt.Errorf("%s: series %s has personal fields, so payload: true needs field_keys to encrypt them", place, rules.Name))
				break
			}
		}
	}
}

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

func (c *Config) decodeFieldKeys() error {
	for i, given := range c.FieldKeys {
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(given.Key), "="))
		switch {
		case !series.ValidName(given.ID):
			return fmt.Errorf("field_keys[%d]: id must be 1 to 64 letters, digits, dots, dashes or underscores", i)
		case err != nil || len(key) != 32:
			return fmt.Errorf("field_keys[%d]: key must be 32 bytes in base64; make one with: openssl rand -base64 32", i)
		case slices.ContainsFunc(c.Keys, func(earlier client.FieldKey) bool { return earlier.ID == given.ID }):
			return fmt.Errorf("field_keys[%d]: id %s is listed twice", i, given.ID)
		}
		c.Keys = append(c.Keys, client.FieldKey{ID: given.ID, Key: key})
	}
	return nil
}

func (c *Config) checkSinks() error {
	seen := map[string]bool{}
	for i, sink := range c.Events {
		if err := sink.Check(c.RabbitMQ.URL != ""); err != nil {
			return fmt.Errorf("events[%d]: %w", i, err)
		} else if seen[sink.Name] {
			return fmt.Errorf("events[%d]: name %s is listed twice", i, sink.Name)
		}
		seen[sink.Name] = true
		for _, rules := range c.Rules {
			if sink.Payload && len(c.Keys) == 0 && rules.Personal != nil && series.Set(sink.Series).Has(rules.Name) {
				return fmt.Errorf("events[%d]: series %s has personal fields, so payload: true needs field_keys to seal them with", i, rules.Name)
			}
		}
	}
	return nil
}

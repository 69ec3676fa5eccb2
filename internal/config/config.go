// Package config reads the configuration file; see docs/configuration.md.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/broker"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// DefaultFile is read if it exists and no other is named.
const DefaultFile = "gapless.yaml"

const maxConcurrency = 100_000

// Config is a node's settings. Its paths are ready to open.
type Config struct {
	Listen           string            `yaml:"listen"`
	DataDir          string            `yaml:"data_dir"`
	Database         string            `yaml:"database"`
	LosslessFailover bool              `yaml:"lossless_failover"`
	Keyring          string            `yaml:"keyring"`
	MaxPayloadBytes  int               `yaml:"max_payload_bytes"`
	Targets          map[string]Target `yaml:"targets"`
	Series           map[string]Series `yaml:"series"`
	RabbitMQ         broker.Settings   `yaml:"rabbitmq"`

	// Rules are the compiled Series, in order of name.
	Rules []*series.Rules `yaml:"-"`
	// Implicit means that there was no file.
	Implicit bool `yaml:"-"`
}

// Target is how to reach one.
type Target struct {
	Kind          string            `yaml:"kind"`
	URL           string            `yaml:"url"`
	Headers       map[string]string `yaml:"headers"`
	target.Policy `yaml:",inline"`
}

// UnmarshalYAML starts from the defaults.
func (t *Target) UnmarshalYAML(node *yaml.Node) error {
	type plain Target
	*t = Target{Kind: "http", Policy: target.DefaultPolicy()}
	return node.Decode((*plain)(t))
}

// Series is a series' settings, with its schema as a file.
type Series struct {
	series.Settings `yaml:",inline"`
	SchemaFile      string `yaml:"schema"`
}

// Locate returns the file to read: the one named, or else GAPLESS_CONFIG's, the default if it exists, or "".
func Locate(named string) string {
	if path := cmp.Or(named, os.Getenv("GAPLESS_CONFIG")); path != "" {
		return path
	}
	if _, err := os.Stat(DefaultFile); errors.Is(err, os.ErrNotExist) {
		return ""
	}
	return DefaultFile
}

// Load reads a file. Without one there is SQLite and a single local series, "default".
func Load(path string) (*Config, error) {
	c := &Config{MaxPayloadBytes: document.DefaultMaxPayloadBytes}
	if c.Implicit = path == ""; c.Implicit {
		if _, err := os.Stat("gapless.yml"); err == nil {
			return nil, errors.New("gapless.yml is not read by itself: rename it to " + DefaultFile + ", or pass it as --config")
		}
		c.Series = map[string]Series{"default": {}}
	} else if err := decodeFile(path, c); err != nil {
		return nil, err
	}
	if err := c.Complete(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// LoadSeries reads one series' settings from a file of their own.
func LoadSeries(path string) (series.Settings, error) {
	var s Series
	if err := decodeFile(path, &s); err != nil {
		return series.Settings{}, err
	}
	return s.withSchema(filepath.Dir(path))
}

// Complete fills in defaults, starts relative paths at folder, and checks everything.
func (c *Config) Complete(folder string) error {
	if strings.HasPrefix(c.DataDir, "~") || strings.HasPrefix(c.Keyring, "~") {
		return errors.New("~ is not expanded in data_dir or keyring; write ${HOME}")
	}
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:8420")
	c.DataDir = within(folder, cmp.Or(c.DataDir, "gapless-data"))
	c.Keyring = cmp.Or(within(folder, c.Keyring), filepath.Join(c.DataDir, "keyring.json"))
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("listen is %q; use HOST:PORT", c.Listen)
	}
	if c.Database != "" && !strings.HasPrefix(c.Database, "postgres://") && !strings.HasPrefix(c.Database, "postgresql://") {
		return errors.New("database must be a postgres:// URL, or empty for SQLite in data_dir")
	}
	if limit := client.MaxBatchBytes / 2; c.MaxPayloadBytes < 1 || c.MaxPayloadBytes > limit {
		return fmt.Errorf("max_payload_bytes is %d; use 1 to %d", c.MaxPayloadBytes, limit)
	}
	if err := c.RabbitMQ.Complete(); err != nil {
		return fmt.Errorf("rabbitmq: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Targets)) {
		if err := c.Targets[name].check(name); err != nil {
			return fmt.Errorf("targets.%s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Series)) {
		if err := c.addRules(name, folder); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) addRules(name, folder string) error {
	settings, err := c.Series[name].withSchema(folder)
	if err != nil {
		return fmt.Errorf("series %s: %w", name, err)
	}
	rules, err := series.Compile(name, settings)
	if err != nil {
		return err
	}
	if _, known := c.Targets[rules.Target]; !known && !rules.Local() {
		return fmt.Errorf("series %s: target %q is not among targets", name, rules.Target)
	}
	// Found here, a clash leaves nothing half applied.
	var siblings []series.Space
	for _, other := range c.Rules {
		if rules.SharesNumbers() && other.Target == rules.Target && other.Issuer == rules.Issuer {
			siblings = append(siblings, series.Space{Rules: other})
		}
	}
	c.Rules = append(c.Rules, rules)
	return series.Space{Rules: rules}.CheckOverlap(siblings)
}

// SQLitePath is the database file, where Database is empty.
func (c *Config) SQLitePath() string { return filepath.Join(c.DataDir, "gapless.db") }

func (s Series) withSchema(folder string) (settings series.Settings, err error) {
	if s.SchemaFile != "" {
		if s.Schema, err = os.ReadFile(within(folder, s.SchemaFile)); err != nil {
			return settings, fmt.Errorf("schema: %w", err)
		} else if len(s.Schema) == 0 {
			return settings, fmt.Errorf("schema: %s is empty", s.SchemaFile)
		}
	}
	return s.Settings, nil
}

func (t Target) check(name string) error {
	switch address, err := url.Parse(t.URL); {
	case name == series.LocalTarget:
		return errors.New("the local target always exists, and has no settings")
	case !series.ValidName(name):
		return errors.New("a name is 1 to 64 letters, digits, dots, dashes or underscores")
	case t.URL == "":
		return errors.New("url is required")
	case t.Kind != "http":
		return fmt.Errorf("kind is %q; use http", t.Kind)
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery+address.Fragment != "":
		return errors.New("url must start with http:// or https://, and have no query")
	}
	for header, value := range t.Headers {
		if !httpguts.ValidHeaderFieldName(header) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("headers: the name or the value of %q has a character that HTTP does not allow", header)
		}
	}
	return checkPolicy(t.Policy)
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

func within(folder, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// Package config reads the configuration file; see docs/configuration.md.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/broker"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/strictyaml"
	"github.com/gapless/gapless/internal/target/targets"
	"github.com/gapless/gapless/internal/xmlrules"
)

// DefaultFile is read if it exists and no other is named.
const DefaultFile = "gapless.yaml"

// Config is a node's settings. Its paths are ready to open.
type Config struct {
	Listen           string                      `yaml:"listen"`
	DataDir          string                      `yaml:"data_dir"`
	Database         string                      `yaml:"database"`
	LosslessFailover bool                        `yaml:"lossless_failover"`
	Keyring          string                      `yaml:"keyring"`
	MaxPayloadBytes  int                         `yaml:"max_payload_bytes"`
	MaxMetricLabels  int                         `yaml:"max_metric_labels"`
	Targets          map[string]targets.Settings `yaml:"targets"`
	Series           map[string]Series           `yaml:"series"`
	RuleSets         map[string][]string         `yaml:"rules"`
	RabbitMQ         broker.Settings             `yaml:"rabbitmq"`
	Events           []events.Settings           `yaml:"events"`
	FieldKeys        []FieldKey                  `yaml:"field_keys"`
	OutboundAllow    []string                    `yaml:"outbound_allow"`
	TLS              TLS                         `yaml:"tls"`
	Archive          objects.Settings            `yaml:"archive"`

	// Keys are the decoded FieldKeys.
	Keys []client.FieldKey `yaml:"-"`
	// Allowed are the parsed OutboundAllow.
	Allowed []netip.Prefix `yaml:"-"`
	// Rules are the compiled Series, in order of name.
	Rules            []*series.Rules          `yaml:"-"`
	CompiledRuleSets map[string]*xmlrules.Set `yaml:"-"`
	// ArchiveObjects is the opened Archive, or nil.
	ArchiveObjects objects.Store `yaml:"-"`
	// Implicit means that there was no file.
	Implicit bool `yaml:"-"`
}

// Series is a series' settings, with its schema as a file.
type Series struct {
	formats.Settings `yaml:",inline"`
	SchemaFile       string `yaml:"schema"`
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

func withDefaults() *Config {
	return &Config{MaxPayloadBytes: document.DefaultMaxPayloadBytes, MaxMetricLabels: 500}
}

// Load reads a file. Without one there is SQLite and a single local series, "default".
func Load(path string) (*Config, error) {
	c := withDefaults()
	c.Implicit = path == ""
	if c.Implicit {
		if _, err := os.Stat("gapless.yml"); err == nil {
			return nil, errors.New("gapless.yml is not read by itself: rename it to " + DefaultFile + ", or pass it as --config")
		}
		c.Series = map[string]Series{"default": {}}
	} else if err := strictyaml.DecodeFile(path, c); err != nil {
		return nil, err
	}
	if err := c.Complete(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads a configuration whose relative paths start at folder.
func Parse(content []byte, folder string) (*Config, error) {
	c := withDefaults()
	if err := strictyaml.Decode(content, c); err != nil {
		return nil, err
	}
	return c, c.Complete(folder)
}

// ParseSeries reads one series' settings from a file of their own, which is in folder.
func ParseSeries(content []byte, folder string) (formats.Settings, error) {
	var s Series
	if err := strictyaml.Decode(content, &s); err != nil {
		return formats.Settings{}, err
	}
	return s.withSchema(folder)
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
	if c.MaxMetricLabels < 0 {
		return fmt.Errorf("max_metric_labels is %d; use 0 or more", c.MaxMetricLabels)
	}
	if err := c.RabbitMQ.Complete(); err != nil {
		return fmt.Errorf("rabbitmq: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Targets)) {
		settings := c.Targets[name]
		if err := cmp.Or(settings.TLS.ReadFiles(folder), settings.Check(name)); err != nil {
			return fmt.Errorf("targets.%s: %w", name, err)
		}
		c.Targets[name] = settings
	}
	c.CompiledRuleSets = map[string]*xmlrules.Set{}
	for _, name := range slices.Sorted(maps.Keys(c.RuleSets)) {
		if err := c.compileRuleSet(name, folder); err != nil {
			return fmt.Errorf("rules.%s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Series)) {
		if err := c.addRules(name, folder); err != nil {
			return err
		}
	}
	return cmp.Or(c.TLS.complete(folder), c.decodeFieldKeys(), c.checkSinks(), c.parseAllowed(), c.openArchive(folder))
}

// openArchive has no default with PostgreSQL, whose nodes share no folder.
func (c *Config) openArchive(folder string) (err error) {
	if c.Archive == (objects.Settings{}) {
		if c.Database == "" {
			c.ArchiveObjects = objects.Folder(filepath.Join(c.DataDir, "archive"))
		}
		return nil
	}
	if c.ArchiveObjects, err = c.Archive.Open(folder); err != nil {
		return fmt.Errorf("archive: %w", err)
	}
	return nil
}

func (c *Config) compileRuleSet(name, folder string) (err error) {
	var paths []string
	for _, path := range c.RuleSets[name] {
		paths = append(paths, within(folder, path))
	}
	c.CompiledRuleSets[name], err = xmlrules.Compile(paths)
	return err
}

func (c *Config) parseAllowed() error {
	for i, text := range c.OutboundAllow {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("outbound_allow[%d] is %q; use a range of addresses, such as 10.0.5.0/24 or 127.0.0.1/32", i, text)
		}
		c.Allowed = append(c.Allowed, prefix)
	}
	return nil
}

func (c *Config) addRules(name, folder string) error {
	settings, err := c.Series[name].withSchema(folder)
	if err != nil {
		return fmt.Errorf("series %s: %w", name, err)
	}
	rules, err := formats.Compile(name, settings)
	if err != nil {
		return err
	}
	if _, known := c.Targets[rules.Target]; !known && !rules.Local() {
		return fmt.Errorf("series %s: target %q is not among targets", name, rules.Target)
	}
	if _, known := c.RuleSets[rules.RuleSet]; !known && rules.RuleSet != "" {
		return fmt.Errorf("series %s: rules %q is not among rules", name, rules.RuleSet)
	}
	// Found here, a clash leaves nothing half applied.
	var siblings []series.Space
	for _, other := range c.Rules {
		if rules.SharesNumbersAt(rules.Target) && other.Target == rules.Target && other.Issuer == rules.Issuer {
			siblings = append(siblings, series.Space{Rules: other})
		}
	}
	c.Rules = append(c.Rules, rules)
	return series.Space{Rules: rules}.CheckOverlap(siblings)
}

// SQLitePath is the database file, where Database is empty.
func (c *Config) SQLitePath() string { return filepath.Join(c.DataDir, "gapless.db") }

func (s Series) withSchema(folder string) (settings formats.Settings, err error) {
	if s.SchemaFile != "" {
		s.Schema, err = os.ReadFile(within(folder, s.SchemaFile))
		if err != nil {
			return settings, fmt.Errorf("schema: %w", err)
		} else if len(s.Schema) == 0 {
			return settings, fmt.Errorf("schema: %s is empty", s.SchemaFile)
		}
	}
	return s.Settings, nil
}

func within(folder, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

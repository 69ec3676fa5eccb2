// Package config reads the configuration file; see docs/configuration.md.
package config

import (
	"cmp"
	"context"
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
	"github.com/gapless/gapless/internal/target/wire"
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

	flawed map[string]bool `yaml:"-"`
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

// Load reads a file. Without one there is SQLite and a single local series, "default".
func Load(path string) (*Config, error) {
	c, mistakes := Check(path)
	if len(mistakes) > 0 {
		return nil, fmt.Errorf("%s: %w", cmp.Or(path, "the configuration"), Summary(mistakes))
	}
	return c, nil
}

// Check is Load with every mistake. It returns what could be read in spite of them, which is nil if that is nothing.
func Check(path string) (*Config, []error) {
	if path == "" {
		if _, err := os.Stat("gapless.yml"); err == nil {
			return nil, []error{errors.New("gapless.yml is not read automatically: rename it to " + DefaultFile + ", or pass it as --config")}
		}
		c, mistakes := parse([]byte("series: {default: }"), ".")
		c.Implicit = true
		return c, mistakes
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, []error{cmp.Or(errors.Unwrap(err), err)}
	}
	return parse(content, filepath.Dir(path))
}

// Summary returns the first of some mistakes, with their count, or nil.
func Summary(mistakes []error) error {
	if len(mistakes) > 1 {
		return fmt.Errorf("%w (and %d more, which 'gapless config check' lists)", mistakes[0], len(mistakes)-1)
	}
	return cmp.Or(mistakes...)
}

// Parse reads a configuration whose relative paths start at folder.
func Parse(content []byte, folder string) (*Config, error) {
	c, mistakes := parse(content, folder)
	return c, Summary(mistakes)
}

func parse(content []byte, folder string) (*Config, []error) {
	c := &Config{MaxPayloadBytes: document.DefaultMaxPayloadBytes, MaxMetricLabels: 500}
	err := strictyaml.Decode(content, c)
	unread, partly := errors.AsType[strictyaml.Mistakes](err)
	if err != nil && !partly {
		return nil, []error{err}
	}
	found := newFindings(unread)
	c.complete(folder, found)
	c.flawed = found.flawed
	return c, found.mistakes
}

// ParseSeries reads one series' settings from a file of their own, which is in folder.
func ParseSeries(content []byte, folder string) (formats.Settings, error) {
	var s Series
	if err := strictyaml.Decode(content, &s); err != nil {
		return formats.Settings{}, err
	}
	return s.withSchema(folder)
}

// complete fills in defaults, starts relative paths at folder, and checks everything.
func (c *Config) complete(folder string, found *findings) {
	c.completeNode(folder, found)
	found.add("rabbitmq", under("rabbitmq", c.RabbitMQ.Complete()))
	for _, name := range slices.Sorted(maps.Keys(c.Targets)) {
		settings, place := c.Targets[name], "targets."+name
		if err := settings.TLS.ReadFiles(folder); err != nil {
			found.add(place+".tls", under(place, err))
			settings.TLS = wire.TLS{}
		}
		found.add(place, under(place, settings.Check(name)))
		c.Targets[name] = settings
	}
	c.CompiledRuleSets = map[string]*xmlrules.Set{}
	for _, name := range slices.Sorted(maps.Keys(c.RuleSets)) {
		found.add("rules."+name, under("rules."+name, c.compileRuleSet(name, folder)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Series)) {
		c.addRules(name, folder, found)
	}
	found.add("tls", c.TLS.complete(folder))
	c.decodeFieldKeys(found)
	c.checkSinks(found)
	c.parseAllowed(found)
	found.add("archive", under("archive", c.openArchive(folder)))
}

// openArchive has no default with PostgreSQL, whose nodes share no folder.
func (c *Config) openArchive(folder string) (err error) {
	if c.Archive == (objects.Settings{}) {
		if c.Database == "" {
			c.ArchiveObjects = objects.Folder(filepath.Join(c.DataDir, "archive"))
		}
		return nil
	}
	c.ArchiveObjects, err = c.Archive.Open(folder)
	return err
}

func (c *Config) completeNode(folder string, found *findings) {
	if strings.HasPrefix(c.DataDir, "~") || strings.HasPrefix(c.Keyring, "~") {
		found.add("data_dir", errors.New("~ is not expanded in data_dir or keyring; write ${HOME}"))
	}
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:8420")
	c.DataDir = within(folder, cmp.Or(c.DataDir, "gapless-data"))
	c.Keyring = cmp.Or(within(folder, c.Keyring), filepath.Join(c.DataDir, "keyring.json"))
	if !isHostAndPort(c.Listen) {
		found.add("listen", fmt.Errorf("listen is %q; use HOST:PORT", c.Listen))
	}
	if c.Database != "" && !strings.HasPrefix(c.Database, "postgres://") && !strings.HasPrefix(c.Database, "postgresql://") {
		found.add("database", errors.New("database must be a postgres:// URL, or empty for SQLite in data_dir"))
	}
	if limit := client.MaxBatchBytes / 2; c.MaxPayloadBytes < 1 || c.MaxPayloadBytes > limit {
		found.add("max_payload_bytes", fmt.Errorf("max_payload_bytes is %d; use 1 to %d", c.MaxPayloadBytes, limit))
	}
	if c.MaxMetricLabels < 0 {
		found.add("max_metric_labels", fmt.Errorf("max_metric_labels is %d; use 0 or more", c.MaxMetricLabels))
	}
}

func isHostAndPort(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.DefaultResolver.LookupPort(context.Background(), "tcp", port)
	}
	return err == nil
}

func (c *Config) compileRuleSet(name, folder string) (err error) {
	var paths []string
	for _, path := range c.RuleSets[name] {
		paths = append(paths, within(folder, path))
	}
	c.CompiledRuleSets[name], err = xmlrules.Compile(paths)
	return err
}

func (c *Config) parseAllowed(found *findings) {
	for i, text := range c.OutboundAllow {
		prefix, err := netip.ParsePrefix(text)
		if place := fmt.Sprintf("outbound_allow[%d]", i); err != nil {
			found.add(place, fmt.Errorf("%s is %q; use a range of addresses, such as 10.0.5.0/24 or 127.0.0.1/32", place, text))
		}
		c.Allowed = append(c.Allowed, prefix)
	}
}

func (c *Config) addRules(name, folder string, found *findings) {
	place := "series." + name
	settings, err := c.Series[name].withSchema(folder)
	found.add(place+".schema", under("series "+name, err))
	if _, known := c.Targets[settings.Target]; !known && cmp.Or(settings.Target, series.LocalTarget) != series.LocalTarget {
		found.add(place+".target", fmt.Errorf("series %s: target %q is not among targets", name, settings.Target))
	}
	if _, known := c.RuleSets[settings.RuleSet]; !known && settings.RuleSet != "" {
		found.add(place+".rules", fmt.Errorf("series %s: rules %q is not among rules", name, settings.RuleSet))
	}
	rules, err := formats.Compile(name, settings)
	found.add(place, err)
	if found.flawed[place] {
		return
	}
	// Found here, a clash leaves nothing half applied.
	var siblings []series.Space
	for _, other := range c.Rules {
		if rules.SharesNumbersAt(rules.Target) && other.Target == rules.Target && other.Issuer == rules.Issuer {
			siblings = append(siblings, series.Space{Rules: other})
		}
	}
	c.Rules = append(c.Rules, rules)
	found.add(place, series.Space{Rules: rules}.CheckOverlap(siblings))
}

// LocatesData reports whether the keys that lead to the database and its keyring are free of mistakes.
func (c *Config) LocatesData() bool {
	return !c.flawed["database"] && !c.flawed["data_dir"] && !c.flawed["keyring"]
}

// SQLitePath is the database file, where Database is empty.
func (c *Config) SQLitePath() string { return filepath.Join(c.DataDir, "gapless.db") }

func (s Series) withSchema(folder string) (settings formats.Settings, err error) {
	if s.SchemaFile != "" {
		s.Schema, err = os.ReadFile(within(folder, s.SchemaFile))
		if err != nil {
			return s.Settings, fmt.Errorf("schema: %w", err)
		} else if len(s.Schema) == 0 {
			return s.Settings, fmt.Errorf("schema: %s is empty", s.SchemaFile)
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

package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gapless/gapless/internal/catalog"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/vault"
)

// Plan is what a node would do to the database with a configuration, and what it would refuse.
type Plan struct {
	Changes  []string
	Mistakes []error
}

func (p *Plan) change(format string, args ...any) {
	p.Changes = append(p.Changes, fmt.Sprintf(format, args...))
}

func (p *Plan) refuse(err error) {
	if err != nil {
		p.Mistakes = append(p.Mistakes, err)
	}
}

// PlanStart changes nothing. The configuration may have mistakes of its own. Offline, the database and its keyring are not read.
func PlanStart(ctx context.Context, c *config.Config, offline bool) Plan {
	var p Plan
	if c.TLS.CertFile != "" && c.TLS.KeyFile != "" {
		if _, err := tls.LoadX509KeyPair(c.TLS.CertFile, c.TLS.KeyFile); err != nil {
			p.refuse(fmt.Errorf("tls: %w", err))
		}
	}
	p.checkEncodings(c)
	if offline || !c.LocatesData() {
		return p
	}
	inUse := false
	pending, err := store.Inspect(ctx, Storage(c), func(tx *store.Tx) error {
		inUse = true
		p.compareTargets(tx, c)
		p.compareSinks(tx, c)
		return p.compareSeries(tx, c)
	})
	switch {
	case err != nil || inUse:
		p.refuse(err)
	case pending.FromFormat > 0 && pending.Steps > 0:
		p.change("the database is migrated from stored format %d to %d, once every older node has stopped; its keyring, series and sinks can be checked only after that",
			pending.FromFormat, store.Format())
	default:
		p.setUp(c)
	}
	return p
}

func (p *Plan) checkEncodings(c *config.Config) {
	for _, rules := range c.Rules {
		p.refuse(catalog.CheckEncoding(rules, c.Targets[rules.Target].Encoding()))
	}
}

func (p *Plan) setUp(c *config.Config) {
	p.change("the database is new, and is set up")
	if _, err := vault.Load(c.Keyring); errors.Is(err, os.ErrNotExist) {
		p.change("the keyring %s is created", c.Keyring)
	} else if err != nil {
		p.refuse(fmt.Errorf("reading the keyring: %w", err))
	}
	for _, sink := range c.Events {
		p.change("sink %s is created", sink.Name)
	}
	for _, rules := range c.Rules {
		p.change("series %s is created", rules.Name)
	}
}

// compareTargets tells of those that series use and only running nodes' files have, since a file's are not stored.
func (p *Plan) compareTargets(tx *store.Tx, c *config.Config) {
	running := map[string]string{}
	for _, other := range tx.Nodes().Running() {
		maps.Copy(running, other.Targets)
	}
	for _, name := range slices.Sorted(maps.Keys(running)) {
		if _, inFile := c.Targets[name]; inFile || tx.Definitions().Get(store.TargetDefinition, name).Exists() {
			continue
		}
		for _, user := range tx.Catalog().Users(name) {
			if user.Target == name && user.Closed == "" {
				p.change("series %s is no longer sent by this node, because its target %s is no longer in the file", user.Name, name)
			}
		}
	}
}

func (p *Plan) compareSinks(tx *store.Tx, c *config.Config) {
	for _, sink := range c.Events {
		switch stored, exists := tx.Sinks().Subscriptions([]string{sink.Name})[sink.Name]; {
		case !exists:
			p.change("sink %s is created", sink.Name)
		case !slices.Equal(stored.Types, sink.Types) || !slices.Equal(stored.Series, sink.Series):
			p.change("sink %s: types %v and series %v become %v and %v", sink.Name, stored.Types, stored.Series, sink.Types, sink.Series)
		}
	}
}

func (p *Plan) compareSeries(tx *store.Tx, c *config.Config) error {
	pairs, err := pairSeries(tx, c)
	for _, pair := range pairs {
		rules, stored := pair.rules, pair.stored
		if stored != nil && stored.Equal(rules) {
			continue
		}
		switch refusal := catalog.Check(tx.For(stored), rules); {
		case refusal != nil:
			p.refuse(refusal)
		case stored == nil:
			p.change("series %s is created", rules.Name)
		default:
			for _, change := range stored.ChangesTo(rules) {
				p.change("series %s: %s changes from %s to %s", rules.Name, change.Setting, catalog.Loggable(change.Old), catalog.Loggable(change.New))
			}
		}
	}
	return err
}

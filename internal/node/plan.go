package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/gapless/gapless/internal/catalog"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/series"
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
		stored, err := readStoredParts(tx, c)
		p.compareOthers(tx, c)
		p.compareSinks(c, stored.sinks)
		p.compareSeries(tx, stored.series)
		return err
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

// compareOthers tells what the file does to the targets and series that were made elsewhere.
func (p *Plan) compareOthers(tx *store.Tx, c *config.Config) {
	hasTarget := map[string]bool{series.LocalTarget: true}
	for name := range c.Targets {
		hasTarget[name] = true
	}
	for _, name := range tx.Definitions().TargetNames(nil, "", math.MaxInt32) {
		if hasTarget[name] {
			p.change("target %s of the file is used in place of the one that was made through the API", name)
		}
		hasTarget[name] = true
	}
	for _, other := range tx.Catalog().List(nil, "", math.MaxInt32) {
		if _, inFile := c.Series[other.Name]; inFile || other.Closed != "" {
			continue
		}
		if !hasTarget[other.Target] {
			p.change("series %s is not sent by this node, because its target %s is not in the file", other.Name, other.Target)
		}
		if _, inFile := c.RuleSets[other.RuleSet]; !inFile && other.RuleSet != "" {
			p.change("series %s takes no document on this node, because its rules %s are not in the file", other.Name, other.RuleSet)
		}
	}
}

func (p *Plan) compareSinks(c *config.Config, subscriptions map[string]store.Subscription) {
	for _, sink := range c.Events {
		switch stored, exists := subscriptions[sink.Name]; {
		case !exists:
			p.change("sink %s is created", sink.Name)
		case !sameEvents(stored, sink.Subscription()):
			p.change("sink %s: types %v and series %v become %v and %v", sink.Name, stored.Types, stored.Series, sink.Types, sink.Series)
		}
	}
}

func (p *Plan) compareSeries(tx *store.Tx, pairs []seriesPair) {
	for _, pair := range pairs {
		if pair.applied() {
			continue
		}
		rules, stored := pair.rules, pair.stored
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
}

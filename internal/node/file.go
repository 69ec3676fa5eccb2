package node

import (
	"context"
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// applySeries stores those of the file that differ from what is stored.
func (n *Node) applySeries(ctx context.Context, c *config.Config, options Options) error {
	var wanted []*series.Rules
	err := n.store.Read(ctx, "", func(tx *store.Tx) (err error) {
		for _, name := range tx.Catalog().SharedTargets() {
			if t := n.core.targets.Get(name); t != nil {
				t.MarkShared()
			}
		}
		wanted, err = n.seriesToApply(tx, c, options)
		return err
	})
	if err != nil {
		return err
	}
	// First, so that a series which is younger than a restored backup is halted too.
	for _, rules := range wanted {
		if _, err := n.services.Catalog.Put(ctx, rules, n.fileActor()); err != nil {
			return err
		}
	}
	return n.core.runner.CheckLineage(ctx)
}

// fileActor is who has made the changes that come from the file.
func (n *Node) fileActor() string { return "the configuration of " + n.file.Load().self.Name }

func (n *Node) seriesToApply(tx *store.Tx, c *config.Config, options Options) (wanted []*series.Rules, err error) {
	pairs, err := pairSeries(tx, c)
	for _, pair := range pairs {
		rules, stored := pair.rules, pair.stored
		if pair.moved {
			n.services.Log.Warn("the series keeps its stored target, since only a move changes that", "series", rules.Name, "target", stored.Target, "in_file", c.Series[rules.Name].Target)
		}
		switch {
		case stored == nil && options.OnlyLists:
			n.Uncreated = append(n.Uncreated, rules.Name)
		case pair.applied():
		case stored != nil && (options.OnlyLists || options.OnlyLooks && tx.For(stored).Documents().Any()):
			n.Unapplied = append(n.Unapplied, rules.Name)
		default:
			wanted = append(wanted, rules)
		}
	}
	return wanted, err
}

// storedParts is what the database has of a file's series and sinks.
type storedParts struct {
	series []seriesPair
	sinks  map[string]store.Subscription
}

func readStoredParts(tx *store.Tx, c *config.Config) (storedParts, error) {
	names := make([]string, len(c.Events))
	for i, sink := range c.Events {
		names[i] = sink.Name
	}
	pairs, err := pairSeries(tx, c)
	return storedParts{pairs, tx.Sinks().Subscriptions(names)}, err
}

func sameEvents(a, b store.Subscription) bool {
	return slices.Equal(a.Types, b.Types) && slices.Equal(a.Series, b.Series)
}

// seriesPair is a series of the file, beside the stored one if there is any.
type seriesPair struct {
	rules  *series.Rules
	stored *store.Series
	// moved means that the file names a target that the series has left, or is moving to. The rules then have the stored one,
	// so that no node fails to start over that.
	moved bool
}

func (p seriesPair) applied() bool { return p.stored != nil && p.stored.Equal(p.rules) }

func pairSeries(tx *store.Tx, c *config.Config) (pairs []seriesPair, err error) {
	// The series "default" is for a first try. It must not join a database that was set up with a file.
	if len(c.Rules) == 0 || c.Implicit && len(tx.Catalog().List(nil, "", 1)) > 0 {
		return nil, nil
	}
	byName := map[string]*store.Series{}
	for _, one := range tx.Catalog().List(slices.Collect(maps.Keys(c.Series)), "", len(c.Series)) {
		byName[one.Name] = one
	}
	for _, rules := range c.Rules {
		stored := byName[rules.Name]
		moved := stored != nil && stored.Target != rules.Target && (stored.NextTarget == rules.Target || slices.Contains(stored.Former, rules.Target))
		if moved {
			if rules, err = tx.Catalog().WithTarget(rules, stored.Target); err != nil {
				return nil, err
			}
		}
		pairs = append(pairs, seriesPair{rules, stored, moved})
	}
	return pairs, nil
}

// warnOfUnknownSeries refuses nothing, since the series may yet be made through the API.
func (n *Node) warnOfUnknownSeries(ctx context.Context, c *config.Config) error {
	var named series.Set
	for _, sink := range c.Events {
		named = append(named, sink.Series...)
	}
	unknown, err := n.services.Query.UnknownSeries(ctx, named)
	for _, sink := range c.Events {
		for _, name := range sink.Series {
			if slices.Contains(unknown, name) {
				n.services.Log.Warn("a sink names a series that does not exist yet", "sink", sink.Name, "series", name)
			}
		}
	}
	return err
}

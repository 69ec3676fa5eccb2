package node

import (
	"context"
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// applySeries stores those of the file that differ from what is stored.
func (n *Node) applySeries(ctx context.Context, options Options) error {
	var wanted []*series.Rules
	err := n.store.Read(ctx, "", func(tx *store.Tx) (err error) {
		for _, name := range tx.Catalog().SharedTargets() {
			if t := n.core.targets.Get(name); t != nil {
				t.MarkShared()
			}
		}
		wanted, err = n.seriesToApply(tx, options)
		return err
	})
	if err != nil {
		return err
	}
	// First, so that a series which is younger than a restored backup is halted too.
	for _, rules := range wanted {
		if _, err := n.services.Catalog.Put(ctx, rules, "the configuration of "+n.self.Name); err != nil {
			return err
		}
	}
	return n.core.runner.CheckLineage(ctx)
}

func (n *Node) seriesToApply(tx *store.Tx, options Options) (wanted []*series.Rules, err error) {
	// The series "default" is for a first try. It must not join a database that was set up with a file.
	if len(n.config.Rules) == 0 || n.config.Implicit && len(tx.Catalog().List(nil, "", 1)) > 0 {
		return nil, nil
	}
	byName := map[string]*store.Series{}
	for _, one := range tx.Catalog().List(slices.Collect(maps.Keys(n.config.Series)), "", len(n.config.Rules)) {
		byName[one.Name] = one
	}
	for _, rules := range n.config.Rules {
		stored := byName[rules.Name]
		if rules, err = n.afterMoves(tx, rules, stored); err != nil {
			return nil, err
		}
		switch {
		case stored == nil && options.OnlyLists:
			n.Uncreated = append(n.Uncreated, rules.Name)
		case stored != nil && stored.Equal(rules):
		case stored != nil && (options.OnlyLists || options.OnlyLooks && tx.For(stored).Documents().Any()):
			n.Unapplied = append(n.Unapplied, rules.Name)
		default:
			wanted = append(wanted, rules)
		}
	}
	return wanted, nil
}

// afterMoves lets a file name the target that its series has left, or is moving to, so that no node fails to start over that.
func (n *Node) afterMoves(tx *store.Tx, rules *series.Rules, stored *store.Series) (*series.Rules, error) {
	if stored == nil || stored.Target == rules.Target || stored.NextTarget != rules.Target && !slices.Contains(stored.Former, rules.Target) {
		return rules, nil
	}
	n.services.Log.Warn("the series keeps its stored target, since only a move changes that", "series", rules.Name, "target", stored.Target, "in_file", rules.Target)
	return tx.Catalog().WithTarget(rules, stored.Target)
}

// warnOfUnknownSeries refuses nothing, since the series may yet be made through the API.
func (n *Node) warnOfUnknownSeries(ctx context.Context) error {
	var named series.Set
	for _, sink := range n.config.Events {
		named = append(named, sink.Series...)
	}
	unknown, err := n.services.Query.UnknownSeries(ctx, named)
	for _, sink := range n.config.Events {
		for _, name := range sink.Series {
			if slices.Contains(unknown, name) {
				n.services.Log.Warn("a sink names a series that does not exist yet", "sink", sink.Name, "series", name)
			}
		}
	}
	return err
}

package node

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/store"
)

// Reload takes what it can from a new configuration, and after an error keeps the old one. Calls under way go on with the
// settings that they began with. Two must not run at once.
func (n *Node) Reload(ctx context.Context, read *config.Config) error {
	old := n.file.Load().Config
	next, err := old.Reloaded(read)
	if err != nil {
		return err
	}
	if err := n.checkReload(ctx, next); err != nil {
		return err
	}
	// Once begun, it is not cut short by a stop.
	ctx = context.WithoutCancel(ctx)
	if err := n.use(ctx, next); err != nil {
		if undone := n.use(ctx, old); undone != nil {
			n.services.Log.Error("some series or sinks may be stored as in the new file; reload again", "error", undone)
		}
		return err
	}
	var reloaded, waiting []string
	for _, difference := range old.Diff(read) {
		if difference.NeedsRestart {
			waiting = append(waiting, difference.Place)
		} else {
			reloaded = append(reloaded, difference.Place+" "+difference.What)
		}
	}
	if len(waiting) > 0 {
		n.services.Log.Warn("some keys keep their old values until a restart", "keys", waiting)
	}
	_ = n.warnOfUnknownSeries(ctx, next) // it is only advice
	n.services.Log.Info("configuration reloaded", "changes", reloaded)
	return nil
}

// checkReload finds what use would refuse, before any of it is applied.
func (n *Node) checkReload(ctx context.Context, next *config.Config) error {
	var p Plan
	p.checkEncodings(next)
	p.refuse(n.store.Read(ctx, "", func(tx *store.Tx) error { return p.compareSeries(tx, next) }))
	return config.Summary(p.Mistakes)
}

func (n *Node) use(ctx context.Context, c *config.Config) error {
	n.core.ruleSets.Replace(c.CompiledRuleSets)
	n.services.Definitions.UseFile(ctx, c.Targets, c.Events)
	before := n.file.Load().self
	n.setFile(c)
	if err := n.releaseSinks(ctx, slices.DeleteFunc(slices.Clone(before.Sinks), n.file.Load().self.HasSink)); err != nil {
		return err
	}
	if err := n.events.Subscribe(ctx, false); err != nil {
		return err
	}
	return n.applySeries(ctx, c, Options{})
}

// releaseSinks lets other nodes deliver to those that have left this one's file, since a lease lasts while its node runs.
func (n *Node) releaseSinks(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return n.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		tx.Sinks().ReleaseLeases(n.id, names)
		return nil
	})
}

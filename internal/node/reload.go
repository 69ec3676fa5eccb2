package node

import (
	"context"
	"errors"
	"slices"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/store"
)

// Reload takes what it can from a new configuration, and after an error keeps the old one. Calls under way go on with the
// settings that they began with. Two must not run at once.
func (n *Node) Reload(ctx context.Context, read *config.Config) error {
	old := n.file.Load()
	merged, err := old.Reloaded(read)
	if err != nil {
		return err
	}
	before, err := n.checkReload(ctx, merged)
	if err != nil {
		return err
	}
	// Once begun, it is not cut short by a stop.
	ctx = context.WithoutCancel(ctx)
	next := n.newFile(merged)
	if err := n.switchTo(ctx, old, next); err != nil {
		if failure := n.switchBack(ctx, old, next, before); failure != nil {
			n.services.Log.Error("some series or sinks may be stored as in the new file; reload again", "error", failure)
		}
		return err
	}
	n.file.Store(next)
	_ = n.warnOfUnknownSeries(ctx, merged) // it is only advice
	n.logReload(old.Diff(read))
	return nil
}

// checkReload finds what switchTo would refuse, before any of it is applied.
func (n *Node) checkReload(ctx context.Context, next *config.Config) (before storedParts, err error) {
	var p Plan
	p.checkEncodings(next)
	p.refuse(n.store.Read(ctx, "", func(tx *store.Tx) (err error) {
		before, err = readStoredParts(tx, next)
		p.compareSeries(tx, before.series)
		return err
	}))
	return before, config.Summary(p.Mistakes)
}

// switchTo stores the sinks first, so that they miss no event of a new series.
func (n *Node) switchTo(ctx context.Context, old, next *file) error {
	n.useInMemory(ctx, next)
	if err := n.events.Subscribe(ctx, false); err != nil {
		return err
	}
	if err := n.applySeries(ctx, next.Config, Options{}); err != nil {
		return err
	}
	return n.releaseSinks(ctx, old, next)
}

// switchBack restores what was stored before, which is not the old file if the API or another node has changed it since.
func (n *Node) switchBack(ctx context.Context, old, next *file, before storedParts) error {
	n.useInMemory(ctx, old)
	var now storedParts
	err := n.store.Read(ctx, "", func(tx *store.Tx) (err error) {
		now, err = readStoredParts(tx, next.Config)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(n.restoreSeries(ctx, before, now), n.releaseSinks(ctx, next, old), n.restoreSinks(ctx, before, now))
}

func (n *Node) useInMemory(ctx context.Context, f *file) {
	n.core.ruleSets.Replace(f.CompiledRuleSets)
	n.services.Definitions.UseFile(ctx, f.Targets, f.Events)
}

func (n *Node) restoreSeries(ctx context.Context, before, now storedParts) (failures error) {
	for i, was := range slices.Backward(before.series) {
		var err error
		switch changed := !was.applied() && now.series[i].applied(); {
		case changed && was.stored == nil:
			err = n.services.Catalog.Delete(ctx, was.rules.Name, n.fileActor())
		case changed && was.stored.Damage == nil:
			_, err = n.services.Catalog.Put(ctx, was.stored.Rules, n.fileActor())
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (n *Node) restoreSinks(ctx context.Context, before, now storedParts) (failures error) {
	var former []store.Subscription
	for name, is := range now.sinks {
		if was, existed := before.sinks[name]; !existed {
			failures = errors.Join(failures, n.services.Definitions.DeleteSink(ctx, name, access.Everything(n.fileActor())))
		} else if !sameEvents(was, is) {
			former = append(former, was)
		}
	}
	if len(former) == 0 {
		return failures
	}
	return errors.Join(failures, n.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		tx.Sinks().Subscribe(former...)
		return nil
	}))
}

// releaseSinks lets other nodes deliver to those that this one no longer has, since a lease lasts while its node runs.
func (n *Node) releaseSinks(ctx context.Context, from, to *file) error {
	names := slices.DeleteFunc(slices.Clone(from.self.Sinks), to.self.HasSink)
	if len(names) == 0 {
		return nil
	}
	return n.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		tx.Sinks().ReleaseLeases(n.id, names)
		return nil
	})
}

func (n *Node) logReload(differences []config.Difference) {
	var reloaded, waiting []string
	for _, difference := range differences {
		if difference.NeedsRestart {
			waiting = append(waiting, difference.Place)
		} else {
			reloaded = append(reloaded, difference.Place+" "+difference.What)
		}
	}
	if len(waiting) > 0 {
		n.services.Log.Warn("some keys keep their old values until a restart", "keys", waiting)
	}
	n.services.Log.Info("configuration reloaded", "changes", reloaded)
}

package node

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
)

const (
	heartbeatInterval = time.Second
	// maxFailures keeps a heartbeat small while a target of thousands of series is down.
	maxFailures = 200
)

// file is the configuration in use, and how the node describes itself by it.
type file struct {
	*config.Config
	self store.Node
}

func (n *Node) newFile(c *config.Config) *file {
	host, _ := os.Hostname() // it only helps a person to find the node
	self := store.Node{ID: n.id, Name: fmt.Sprintf("%s (process %d)", host, os.Getpid()), Targets: map[string]string{}}
	for name, settings := range c.Targets {
		// A keyed hash, since a URL may hold a secret.
		self.Targets[name] = hex.EncodeToString(n.store.Keyring.Hash([]byte(settings.Address()), "target address")[:8])
	}
	for _, sink := range c.Events {
		self.Sinks = append(self.Sinks, sink.Name)
	}
	slices.Sort(self.Sinks)
	return &file{c, self}
}

// describeNow also reports whether the node is working.
func (n *Node) describeNow() (store.Node, bool) {
	self := n.file.Load().self
	self.Failures = slices.Concat(n.intake.Failures(), n.core.dispatcher.Failures(), n.services.Archive.Failures(), n.core.retainer.Failures())
	return self, n.working.Load()
}

// heartbeat tells the other nodes about this one, until ctx ends.
func (n *Node) heartbeat(ctx context.Context) {
	for sleep.For(ctx, heartbeatInterval) {
		n.beat(ctx)
	}
	n.writeNodes(ctx, func(nodes *store.Nodes) { nodes.Delete(n.id) })
}

func (n *Node) beat(ctx context.Context) {
	current := n.file.Load()
	self, _ := n.describeNow()
	self.Keys = n.services.Keys.Fingerprints()
	self.Failures = self.Failures[:min(len(self.Failures), maxFailures)]
	if n.writeNodes(ctx, func(nodes *store.Nodes) { nodes.Save(self, current != n.described) }) {
		n.described = current
	}
}

// writeNodes leaves a failure to show in the node's readiness.
func (n *Node) writeNodes(ctx context.Context, change func(*store.Nodes)) (written bool) {
	return n.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		change(tx.Nodes())
		return nil
	}) == nil
}

package node

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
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

// describe returns what does not change while a node runs.
func describe(c *config.Config, s *store.Store) store.Node {
	host, _ := os.Hostname() // it only helps a person to find the node
	self := store.Node{ID: 1 + rand.Int64N(1<<62), Name: fmt.Sprintf("%s (process %d)", host, os.Getpid()), Targets: map[string]string{}}
	for name, settings := range c.Targets {
		// A keyed hash, since a URL may hold a secret.
		self.Targets[name] = hex.EncodeToString(s.Keyring.Hash([]byte(settings.Address()), "target address")[:8])
	}
	for _, sink := range c.Events {
		self.Sinks = append(self.Sinks, sink.Name)
	}
	slices.Sort(self.Sinks)
	return self
}

// describeNow also reports whether the node is working.
func (n *Node) describeNow() (store.Node, bool) {
	self := n.self
	self.Failures = slices.Concat(n.intake.Failures(), n.core.dispatcher.Failures())
	return self, n.working.Load()
}

// heartbeat tells the other nodes about this one, until ctx ends.
func (n *Node) heartbeat(ctx context.Context) {
	for sleep.For(ctx, heartbeatInterval) {
		n.beat(ctx)
	}
	n.writeNodes(ctx, func(nodes *store.Nodes) { nodes.Delete(n.self.ID) })
}

func (n *Node) beat(ctx context.Context) {
	self, _ := n.describeNow()
	self.Keys = n.services.Keys.Fingerprints()
	self.Failures = self.Failures[:min(len(self.Failures), maxFailures)]
	n.writeNodes(ctx, func(nodes *store.Nodes) { nodes.Save(self) })
}

// writeNodes leaves a failure to show in the node's readiness.
func (n *Node) writeNodes(ctx context.Context, change func(*store.Nodes)) {
	_ = n.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		change(tx.Nodes())
		return nil
	})
}

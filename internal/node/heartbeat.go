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
	// A write that fails shows in the node's readiness.
	write := func(change func(*store.Nodes)) {
		_ = n.store.Write(ctx, "", 0, func(tx *store.Tx) error {
			change(tx.Nodes())
			return nil
		})
	}
	for running := true; running; running = sleep.For(ctx, heartbeatInterval) {
		self, _ := n.describeNow()
		self.Keys = n.services.Keys.Fingerprints()
		self.Failures = self.Failures[:min(len(self.Failures), maxFailures)]
		write(func(nodes *store.Nodes) { nodes.Save(self) })
	}
	write(func(nodes *store.Nodes) { nodes.Delete(n.self.ID) })
}

// Package keys rotates the keys that seal stored data, while every node keeps running; see docs/security.md.
package keys

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/vault"
)

// patience is how long a rotation waits for the other nodes to find the new key in their files, which they read once a second.
const patience = 5 * time.Second

// Service is safe for concurrent use.
type Service struct {
	store  *store.Store
	log    *slog.Logger
	nodeID int64
	// unreadable keeps a keyring that cannot be read from being logged every second.
	unreadable atomic.Bool
}

// New returns the keys of a node.
func New(s *store.Store, nodeID int64, log *slog.Logger) *Service {
	return &Service{store: s, log: log, nodeID: nodeID}
}

// Fingerprints reads the keyring again, and returns those of its keys.
func (k *Service) Fingerprints() (fingerprints []string) {
	err := k.store.Keyring.Reload()
	if known := k.unreadable.Swap(err != nil); err != nil && !known {
		k.log.Error("the keyring cannot be read; the keys read before stay in use", "error", err)
	}
	for _, key := range k.store.Keyring.Keys() {
		fingerprints = append(fingerprints, key.Fingerprint)
	}
	return fingerprints
}

// Key is one in this node's keyring.
type Key struct {
	ID int
	// State is sealing, old (stored values may need it) or unused (not active yet, or retired).
	State       string
	ActivatedAt time.Time
	// LackedBy names the running nodes that do not have it.
	LackedBy []string
}

// List returns the keys, newest first.
func (k *Service) List(ctx context.Context) (list []Key, err error) {
	if err := k.store.Keyring.Reload(); err != nil {
		return nil, fault.New(fault.Invalid, "reading the keyring: %v", err)
	}
	err = k.store.Read(ctx, "", func(tx *store.Tx) error {
		list = k.describe(tx)
		return nil
	})
	return list, err
}

func (k *Service) describe(tx *store.Tx) (list []Key) {
	inUse, nodes := tx.Keys().InUse(), tx.Nodes().Running()
	for _, key := range k.store.Keyring.Keys() {
		described := Key{ID: int(key.ID), State: "unused"}
		if i := slices.IndexFunc(inUse, func(used store.KeyInUse) bool { return used.Fingerprint == key.Fingerprint }); i >= 0 {
			described.State, described.ActivatedAt = "old", inUse[i].ActivatedAt
			if key.ID == tx.SealingKey {
				described.State = "sealing"
			}
		}
		for _, node := range nodes {
			if node.ID != k.nodeID && !slices.Contains(node.Keys, key.Fingerprint) {
				described.LackedBy = append(described.LackedBy, node.Name)
			}
		}
		list = append(list, described)
	}
	return list
}

// Rotate adds a key to the keyring, unless an earlier call has, and makes it the one that seals once every running
// node has it.
func (k *Service) Rotate(ctx context.Context, actor string) error {
	var next vault.Key
	if err := k.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		err := k.store.Keyring.Reload()
		if err == nil {
			err = tx.Keys().Check()
		}
		if err == nil && k.describe(tx)[0].State != "unused" {
			err = k.store.Keyring.AddKey()
		}
		next = k.store.Keyring.Keys()[0]
		if err != nil {
			return fault.New(fault.Invalid, "no key was added: %v", err)
		}
		return nil
	}); err != nil {
		return err
	}
	for began := time.Now(); ; {
		var lacking []string
		err := k.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
			lacking = k.describe(tx)[0].LackedBy
			if len(lacking) == 0 {
				tx.Keys().Activate(next)
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case len(lacking) == 0:
			k.log.Info("key rotated", "key", next.ID, "actor", actor)
			return nil
		case time.Since(began) > patience || !sleep.For(ctx, patience/25):
			return fault.New(fault.WrongStatus, "key %d is in the keyring, but is not in use yet, because these nodes do not have it: %s. Copy the keyring to them, and rotate again",
				next.ID, strings.Join(lacking, ", "))
		}
	}
}

// Retire takes a key out of use and out of this node's keyring, if no stored value needs it.
func (k *Service) Retire(ctx context.Context, id int, actor string) error {
	if err := k.awaitLateWriters(ctx); err != nil {
		return err
	}
	// Nothing seals with an old key, so what this snapshot finds free of it stays so.
	if err := k.store.Read(ctx, "", func(tx *store.Tx) error {
		keys := k.describe(tx)
		switch i := slices.IndexFunc(keys, func(key Key) bool { return key.ID == id }); {
		case i < 0:
			return fault.New(fault.NotFound, "the keyring has no key %d", id)
		case keys[i].State == "sealing" || i == 0:
			return fault.New(fault.WrongStatus, "key %d is the newest; rotate first", id)
		}
		if count := tx.Keys().SealedWith(byte(id)); count > 0 { //nolint:gosec // it is among the keyring's ids
			return fault.New(fault.WrongStatus, "%d stored values still need key %d; reseal first", count, id)
		}
		return nil
	}); err != nil {
		return err
	}
	// In this order, a crash in between leaves a keyring that still starts a node.
	for _, step := range []func(*store.Tx, byte) error{
		func(tx *store.Tx, id byte) error { tx.Keys().Retire(id); return nil },
		func(_ *store.Tx, id byte) error { return k.store.Keyring.RemoveKey(id) },
	} {
		if err := k.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error { return step(tx, byte(id)) }); err != nil { //nolint:gosec // as above
			return err
		}
	}
	k.log.Info("key retired", "key", id, "actor", actor)
	return nil
}

// awaitLateWriters waits until no write that began before the last rotation can still commit.
func (k *Service) awaitLateWriters(ctx context.Context) error {
	var wait time.Duration
	if err := k.store.Read(ctx, "", func(tx *store.Tx) error {
		for _, key := range tx.Keys().InUse() {
			wait = key.ActivatedAt.Add(k.store.WriteWindow()).Sub(tx.Now)
		}
		return nil
	}); err != nil {
		return err
	}
	sleep.For(ctx, min(wait, k.store.WriteWindow()))
	return ctx.Err()
}

package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
)

const (
	// GİB's list changes through the day, and integrators refresh their copies every few hours.
	registrationLife = time.Hour
	maxRegistrations = 100_000
)

// directory caches the answers of recipient checks.
type directory struct {
	mu      sync.Mutex
	entries map[directoryKey]recipient
}

type directoryKey struct {
	kind  ubltr.Kind
	taxID string
}

// recipient has a registration, or else says why the check got no answer.
type recipient struct {
	registration *ubltr.Registration
	silence      string
	checked      time.Time
}

func keyOf(rules *series.Rules, taxID string) directoryKey {
	if rules.UBLTR.Document == ubltr.DespatchDocument {
		return directoryKey{ubltr.Despatch, taxID}
	}
	return directoryKey{ubltr.EInvoice, taxID}
}

func (c *directory) get(key directoryKey) (recipient, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key], time.Since(c.entries[key].checked) < registrationLife
}

func (c *directory) put(key directoryKey, found recipient) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxRegistrations {
		c.entries = map[directoryKey]recipient{}
	}
	c.entries[key] = found
}

func (c *directory) forget(rules *series.Rules, taxID string) {
	c.put(keyOf(rules, taxID), recipient{})
}

// recipients checks each tax id once, unless the cache has it.
func (d *dispatcher) recipients(ctx context.Context, rules *series.Rules, taxIDs []string) map[string]recipient {
	taxIDs = slices.Compact(slices.Sorted(slices.Values(taxIDs)))
	found := make([]recipient, len(taxIDs))
	d.inParallel(len(taxIDs), func(i int) {
		key, cached := keyOf(rules, taxIDs[i]), false
		if found[i], cached = d.directory.get(key); cached {
			return
		}
		var registration ubltr.Registration
		answer := d.callAside(ctx, rules.Name, func(ctx context.Context) (answer target.Answer) {
			registration, answer = d.integrator.Recipient(ctx, key.taxID, key.kind)
			return answer
		})
		if found[i] = (recipient{silence: cmp.Or(answer.Detail, "no answer")}); answer.Outcome == target.Stored {
			found[i] = recipient{registration: &registration, checked: time.Now()}
			d.directory.put(key, found[i])
		}
	})
	byTaxID := make(map[string]recipient, len(taxIDs))
	for i, taxID := range taxIDs {
		byTaxID[taxID] = found[i]
	}
	return byTaxID
}

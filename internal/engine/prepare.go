package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/ubltr"
	"github.com/gapless/gapless/internal/vault"
)

// preparePage is small, since a click waits for the page that is under way.
const preparePage = 64

// preparer decides the kind of queued Turkish documents and freezes their content.
type preparer struct {
	mu     sync.Mutex
	series line
	// wakeups hears of any work, and arrivals only of new documents.
	wakeups, arrivals chan struct{}
}

func (p *preparer) add(seriesName string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.series.push(seriesName)
	signal(p.wakeups)
}

func (p *preparer) next() (string, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.series.names) == 0 {
		return "", false
	}
	name := p.series.names[0]
	p.series.remove(name)
	return name, true
}

func (d *dispatcher) runPreparer(ctx context.Context) {
	for silences := 0; ctx.Err() == nil; {
		name, waiting := d.preparer.next()
		if !waiting {
			select {
			case <-ctx.Done():
			case <-d.preparer.wakeups:
			}
			continue
		}
		found, decided, err := d.prepare(ctx, name)
		switch {
		case err != nil && ctx.Err() == nil:
			d.log.Warn("no documents were prepared", "series", name, "error", err)
			nap.For(ctx, databaseBackoff)
		case decided > 0:
			silences = 0
			d.preparer.add(name)
		case found >= preparePage:
			// An outage, in which going through the whole backlog would only pester the integrator.
			select {
			case <-ctx.Done():
			case <-d.preparer.arrivals:
			case <-time.After(d.Policy.Backoff(silences)):
			}
			silences++
		}
	}
}

// preparation is the verdict on one revision: its kind and form, or a refusal, or why there is none yet.
type preparation struct {
	revision int
	parsed   *ubltr.Document
	kind     ubltr.Kind
	form     document.Form
	refusal  error
	silence  string
}

func (d *dispatcher) prepare(ctx context.Context, seriesName string) (found, decided int, err error) {
	var rules *series.Rules
	var page []*document.Document
	if err := d.read(ctx, seriesName, func(tx *store.Tx) error {
		if rules = tx.Series.Rules; tx.Series.State == series.Active && rules.Turkish() && rules.Target == d.name {
			page = tx.Unprepared(preparePage)
		}
		return nil
	}); err != nil || len(page) == 0 {
		return 0, 0, err
	}
	verdicts, err := d.judge(ctx, rules, firstInLine(page))
	if err != nil {
		return 0, 0, err
	}
	_, err = d.change(ctx, seriesName, store.Numbering, func(tx *store.Tx, change *document.Change) error {
		for _, doc := range tx.Documents(slices.Sorted(maps.Keys(verdicts))) {
			verdict := verdicts[doc.ID]
			switch {
			case change.Diverged || doc.Status != document.Queued || !doc.Unprepared() || doc.Revision != verdict.revision:
			case verdict.silence != "":
				change.PutOff(doc, verdict.silence)
				continue
			case verdict.refusal != nil:
				change.Fail(doc, verdict.refusal.Error())
			default:
				change.Prepare(doc, verdict.kind, verdict.form)
			}
			decided++
		}
		return nil
	})
	return len(page), decided, err
}

// firstInLine takes a page of each priority, in order of arrival.
func firstInLine(waiting []*document.Document) []*document.Document {
	slices.SortFunc(waiting, func(a, b *document.Document) int { return cmp.Compare(a.ID, b.ID) })
	taken := map[document.Priority]int{}
	return slices.DeleteFunc(waiting, func(d *document.Document) bool {
		taken[d.Priority]++
		return taken[d.Priority] > preparePage
	})
}

func (d *dispatcher) judge(ctx context.Context, rules *series.Rules, page []*document.Document) (map[int64]*preparation, error) {
	verdicts := make(map[int64]*preparation, len(page))
	var taxIDs []string
	for _, doc := range page {
		content, err := d.store.Content(ctx, rules.Name, doc)
		if errors.Is(err, vault.ErrUnreadable) {
			d.halt(ctx, rules.Name, fmt.Sprintf("the payload of UUID %s: %v", doc.UUID, err))
		}
		if err != nil {
			return nil, err
		}
		verdict := &preparation{revision: doc.Revision}
		if verdict.parsed, verdict.refusal = ubltr.Parse(rules.UBLTR, content.Payload); verdict.refusal == nil && d.checksRecipient(verdict.parsed) {
			taxIDs = append(taxIDs, verdict.parsed.RecipientTaxID())
			if doc.Revision > 1 {
				d.directory.forget(rules, verdict.parsed.RecipientTaxID()) // a stale answer may be why it was amended
			}
		}
		verdicts[doc.ID] = verdict
	}
	recipients := d.recipients(ctx, rules, taxIDs)
	for _, doc := range page {
		if v := verdicts[doc.ID]; v.refusal == nil {
			recipient := recipients[v.parsed.RecipientTaxID()]
			if v.silence = recipient.silence; v.silence == "" {
				v.kind, v.form, v.refusal = document.Freeze(v.parsed, doc.UUID, recipient.registration)
			}
		}
	}
	return verdicts, ctx.Err()
}

func (d *dispatcher) checksRecipient(parsed *ubltr.Document) bool {
	return d.integrator != nil && parsed.NeedsRegistration()
}

// prepareNow is for the amendment of a numbered document, which cannot wait in the queue. The registration may be
// why it was rejected, so the cache is passed over.
func (d *dispatcher) prepareNow(ctx context.Context, rules *series.Rules, a *arrival) error {
	d.directory.forget(rules, a.turkish.RecipientTaxID())
	recipient := d.recipients(ctx, rules, []string{a.turkish.RecipientTaxID()})[a.turkish.RecipientTaxID()]
	if recipient.registration == nil {
		return fault.New(fault.Unavailable, "the recipient cannot be checked now: %s", recipient.silence)
	}
	a.Request.Kind, a.Form, a.unfit = document.Freeze(a.turkish, a.UUID, recipient.registration)
	return nil
}

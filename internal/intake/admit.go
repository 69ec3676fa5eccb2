package intake

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

func (s *Service) admitAlone(tx *store.Tx, change *protocol.Change, requests []*pending) {
	s.admit([]*txn.Part[[]*pending]{{Part: store.Part{Tx: tx}, Change: change, Value: requests}})
}

// admit decides the submissions of one transaction.
func (s *Service) admit(parts []*txn.Part[[]*pending]) {
	keys := make([][]string, len(parts))
	var uuids []string
	var particular store.Batch
	for i, part := range parts {
		asksForNumber := false
		for c := range eachChecked(part.Value) {
			s.recheck(part.Tx, c)
			if c.Malformed == nil {
				keys[i] = append(keys[i], c.Key)
				uuids = append(uuids, c.UUID)
			}
			asksForNumber = asksForNumber || c.Request != series.NumberRequest{}
		}
		if asksForNumber {
			particular = append(particular, part.Tx)
		}
	}
	existing := txn.Batch(parts).Existing(keys, uuids)
	allocators := map[*store.Tx]*series.Allocator{}
	for i, position := range particular.Positions() {
		tx := particular[i]
		allocators[tx] = tx.Series.NewAllocator(tx.Now, position)
	}
	for i, part := range parts {
		a := admission{tx: part.Tx, change: part.Change, existing: existing[i], allocator: allocators[part.Tx]}
		a.room = part.Tx.Queue().Room(len(keys[i]))
		for _, p := range part.Value {
			p.receipts = make([]Receipt, len(p.checked))
			for j := range p.checked {
				p.receipts[j] = a.admit(&p.checked[j])
			}
		}
	}
}

func eachChecked(requests []*pending) iter.Seq[*Checked] {
	return func(yield func(*Checked) bool) {
		for _, p := range requests {
			for i := range p.checked {
				if !yield(&p.checked[i]) {
					return
				}
			}
		}
	}
}

// errSettingsChanged has a request checked again outside the transaction, since an authority's rules take too long for one.
var errSettingsChanged = errors.New("the series' settings have changed since the check")

func settingsChanged(receipts []Receipt) bool {
	return len(receipts) > 0 && errors.Is(receipts[0].Err, errSettingsChanged)
}

// recheck follows settings that have changed since the check.
func (s *Service) recheck(tx *store.Tx, c *Checked) {
	switch {
	case c.Rules == tx.Series.Rules:
	case tx.Series.RuleSet != "":
		c.Malformed = errSettingsChanged
	default:
		*c = s.checker.Check(context.Background(), tx.Series.Rules, c.submitted)
	}
	// Without the lock, a reservation that has not seen a backdated document could move the date past it.
	if c.Request.Date != "" && c.Request.Date < tx.Series.Today(tx.Now) {
		tx.Require(store.Numbering)
	}
}

// admission is one series' part of a transaction.
type admission struct {
	tx       *store.Tx
	change   *protocol.Change
	existing store.Existing
	// allocator is set if any submission asks for a date, a prefix or a kind.
	allocator *series.Allocator
	// room is how many more documents may be queued.
	room int
}

func (a *admission) admit(c *Checked) Receipt {
	if c.Malformed != nil {
		return Receipt{Err: c.Malformed}
	}
	if d := a.existing.ByKey[c.Key]; d != nil {
		err := a.checkRepeat(d, c)
		if d.Partial && err == nil && len(a.existing.Revisions[d.ID][0].Fingerprint) > 0 {
			d.UUID = c.UUID
		}
		return Receipt{View: a.change.Situation().View(d), Err: err}
	}
	if err := a.change.Situation().RequireOpen(); err != nil {
		return Receipt{Err: err}
	}
	if a.existing.UUIDs.Taken(c.UUID, a.tx.Series.Rules, c.Visible) {
		return Receipt{Err: fault.New(fault.Invalid, "uuid %s belongs to a document with another key", c.UUID)}
	}
	// If the target has it already, today's settings have no say.
	external, replayed := a.existing.External[c.UUID]
	if !replayed {
		if err := a.checkNew(c); err != nil {
			return Receipt{Err: err}
		}
		if a.room <= 0 {
			return Receipt{Err: fault.New(fault.QueueFull, "series %s has reached its max_queued of %d waiting documents; submit this one again later", a.tx.Series.Name, a.tx.Series.MaxQueued)}
		}
		a.room--
	}
	d := a.change.Admit(a.tx.Documents().NextID(), c.Content)
	if replayed && a.tx.Require(store.WholeSeries) {
		a.change.TakeExternal(d, external)
	}
	a.existing.ByKey[c.Key] = d
	d.SharesUUID = a.existing.UUIDs.Add(c.UUID, a.tx.Series.Rules)
	a.existing.Revisions[d.ID] = []document.Revision{{Fingerprint: c.Fingerprint}}
	return Receipt{View: a.change.Situation().View(d), Created: true}
}

func (a *admission) checkRepeat(d *document.Document, c *Checked) error {
	same := func(r document.Revision) bool { return document.IsRepeat(r.Fingerprint, c.Fingerprint) }
	if slices.ContainsFunc(a.existing.Revisions[d.ID], same) {
		return nil
	}
	remedy := "another document needs another key"
	if a.change.Situation().Check(document.ActionAmend, d) == nil {
		remedy = "amend it to change it"
	}
	return fault.New(fault.KeyTaken, "key %q was submitted before with another payload, issue_date, prefix or uuid; it is %s, so %s", c.Key, d.Status, remedy)
}

func (a *admission) checkNew(c *Checked) error {
	if c.Refusal != nil || c.Request == (series.NumberRequest{}) {
		return c.Refusal
	}
	today := a.tx.Series.Today(a.tx.Now)
	// It may be the replay of a document that a restore has lost, with a date that has passed or a prefix that was lost too.
	// If the reconcile does not find it, it fails afterwards.
	if a.tx.Series.State.NeedsReconcile() && c.Request.Date <= today {
		return c.Parsed.CheckDate(cmp.Or(c.Request.Date, today))
	}
	return c.CheckNumberable(a.allocator, today)
}

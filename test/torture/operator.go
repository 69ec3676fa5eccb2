package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
)

// operator follows docs/runbook.md, but impatiently: it asks for each action again and again, until it is allowed.
// Only the product keeps it from freeing a number too soon.
type operator struct {
	*cluster
	target *target
	seed   uint64

	mu sync.Mutex
	// actions counts what it did, and how often it was refused as not_clear.
	actions map[string]int
}

const reason = "the operator says so"

func (op *operator) run(ctx context.Context) {
	var desks sync.WaitGroup
	for _, name := range op.series.names {
		interval := 400 * time.Millisecond
		if slices.Contains(op.series.shops, name) {
			// However many shops there are, they cost the nodes 40 visits a second at most.
			interval = max(interval, time.Duration(len(op.series.shops))*25*time.Millisecond)
		}
		desks.Go(func() {
			for pause := rand.N(interval); sleep(ctx, pause); pause = interval {
				op.attend(ctx, op.anyNode(), name)
			}
		})
	}
	desks.Wait()
}

// attend gives up at the first failure, since it comes again.
func (op *operator) attend(ctx context.Context, node *client.Client, name string) {
	s, err := node.Series(ctx, name)
	if err != nil {
		return
	} else if r := s.Reconciliation; s.State == client.Halted {
		if r == nil || r.State == client.ReconcileFinished || r.State == client.ReconcileStopped {
			_, err := node.Reconcile(ctx, name, client.ReconcileRequest{})
			op.note("reconcile", err)
		}
		return
	}
	for _, status := range []client.Status{client.Held, client.Failed} {
		// In the dated series, what has failed stays so.
		if s.Counts[status] == 0 || status == client.Failed && name == dated {
			continue
		}
		page, err := node.List(ctx, name, client.ListOptions{Status: status, Page: client.Page{Limit: client.MaxPageSize}})
		if err != nil {
			return
		}
		for _, d := range page.Documents {
			if !op.note(op.resolve(ctx, node, s, d)) {
				return
			}
		}
	}
}

// note reports whether the node answered.
func (op *operator) note(action string, err error) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	if err == nil && action != "" {
		op.actions[action]++
	} else if codeOf(err) == client.CodeNotClear {
		op.actions["refused as not_clear"]++
	}
	return err == nil || codeOf(err) != "" && codeOf(err) != client.CodeUnavailable
}

func (op *operator) resolve(ctx context.Context, node *client.Client, s *client.Series, d client.Document) (action string, err error) {
	record, stored := op.target.portal(d.UUID)
	corrected := payload(d.Key, d.Version)
	switch choice := dice(op.seed, []byte(d.Key)).IntN(4); {
	case d.Status == client.Failed:
		action = "amend"
	case d.Error.Code == "conflict":
		// Reconcile leaves one when a failover has lost an amendment.
		action, corrected = "amend to the target's content", record.Payload
	case d.Error.Code == "undecidable" && stored && record.Status == "accepted" && record.Number == d.Number:
		_, err = node.Confirm(ctx, s.Name, d.Key, reason)
		return "confirm", err
	case d.Error.Code == "undecidable":
		_, err = node.Retry(ctx, s.Name, d.Key, reason)
		return "retry", err
	case s.OnReject == "reuse" && d.Error.Code == "rejected" && !d.Error.NumberUsed:
		return "", nil // the series releases it by itself
	case d.Error.NumberUsed || choice < 2 && !s.Ordered:
		_, err = node.Void(ctx, s.Name, d.Key, client.Voiding{Reason: reason})
		return "void", err
	case choice == 2:
		_, err = node.Release(ctx, s.Name, d.Key, reason)
		return "release", err
	default:
		action = "amend"
	}
	_, err = node.Amend(ctx, s.Name, d.Key, client.Amendment{Payload: corrected, Reason: reason})
	return action, err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/sleep"
)

// await returns the lines' documents once none will move by itself.
func (r *issuing) await(ctx context.Context, lines []fileLine, advanced func(rested int), progress *progressbar.ProgressBar) (map[string]*client.Document, error) {
	var keys []string
	documents := make(map[string]*client.Document, len(lines))
	for _, line := range lines {
		if line.archived != nil {
			documents[line.Key] = line.archived
		} else if line.Error == nil {
			keys = append(keys, line.Key)
		}
	}
	for lastProgress, told := time.Now(), ""; len(keys) > 0; {
		began, wait := time.Now(), watchInterval
		if r.stopped != "" {
			wait = 0
		}
		found, err := patiently(ctx, r.session, func() ([]client.Document, error) { return r.session.GetMany(ctx, r.session.series, keys, wait) })
		if err != nil {
			return nil, err
		} else if len(found) < len(keys) {
			return nil, errors.New("documents that were already stored are missing, because the database was restored in the meantime")
		}
		var waiting []string
		var blocker string
		for _, d := range found {
			documents[d.Key] = &d
			if unsettled(&d) {
				waiting = append(waiting, d.Key)
				blocker = cmp.Or(blocker, d.BlockedBy)
			}
		}
		if r.stopped != "" {
			break
		}
		advanced(len(lines) - len(waiting))
		if len(waiting) < len(keys) {
			lastProgress = time.Now()
		} else if err := r.checkProspects(ctx, found); err != nil {
			return nil, err
		} else {
			// A pending document does not make the server wait.
			sleep.For(ctx, watchInterval-time.Since(began))
		}
		if !r.deadline.IsZero() && time.Now().After(r.deadline) && len(waiting) > 0 {
			r.stopped = "--timeout has passed"
		}
		keys = waiting
		if time.Since(lastProgress) > 2*time.Second && blocker != "" && blocker != told {
			_ = progress.Clear()
			fmt.Fprintf(r.errOut, "waiting: %s\n", printable(blocker))
			lastProgress, told = time.Now(), blocker
		}
	}
	return documents, nil
}

func unsettled(d *client.Document) bool {
	status := document.Status(d.Status)
	return status.Live() && status != document.Held
}

// checkProspects sets stopped if the documents wait for a person.
func (r *issuing) checkProspects(ctx context.Context, waiting []client.Document) error {
	// Without a blocked_code, a document is under way or waits only for its turn.
	if slices.ContainsFunc(waiting, func(d client.Document) bool { return d.BlockedCode == "" }) {
		return nil
	}
	s, err := patiently(ctx, r.session, func() (*client.Series, error) { return r.session.Series(ctx, r.session.series) })
	if err != nil {
		return err
	}
	if s.State != client.Active && s.State != client.Closed {
		r.stopped = fmt.Sprintf("series %s is %s: %s", s.Name, s.State, *s.Reason)
		return nil
	}
	// Only a queued document's cause can be one that lasts.
	if slices.ContainsFunc(waiting, func(d client.Document) bool { return d.Status != client.Queued }) ||
		s.Counts[client.Sending]+s.Counts[client.Uncertain]+s.Counts[client.Pending] > 0 {
		return nil
	}
	if !slices.ContainsFunc(waiting, func(d client.Document) bool { return d.BlockedCode != client.BlockedCounterExhausted }) {
		r.stopped = waiting[0].BlockedBy
	}
	if !s.Ordered || s.Counts[client.Held] == 0 {
		return nil
	}
	held, err := r.session.List(ctx, s.Name, client.ListOptions{Status: client.Held})
	for i := 0; err == nil && i < len(held.Documents); i++ {
		// on_reject: reuse frees the number by itself, once it is clear.
		if d := held.Documents[i]; s.OnReject != "reuse" || d.Error.Code != "rejected" || d.Error.NumberUsed {
			r.stopped = fmt.Sprintf("series %s is ordered, and number %s is held", s.Name, d.Number)
		}
	}
	return err
}

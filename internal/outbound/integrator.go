package outbound

import (
	"context"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// These are Call for the methods of target.Integrator.

// Recipient looks a registration up.
func (t *Target) Recipient(ctx context.Context, taxID string, kind series.Kind) (target.Registration, target.Answer) {
	return callFor(ctx, t, func(ctx context.Context) (target.Registration, target.Answer) {
		return t.Integrator.Recipient(ctx, taxID, kind)
	})
}

// Track asks how far a document has come.
func (t *Target) Track(ctx context.Context, query target.Query) (target.Delivery, target.Answer) {
	return callFor(ctx, t, func(ctx context.Context) (target.Delivery, target.Answer) { return t.Integrator.Track(ctx, query) })
}

// TrackAll asks about many documents of one kind, where the integrator can be asked so.
func (t *Target) TrackAll(ctx context.Context, kind series.Kind, uuids []string) (map[string]target.Delivery, target.Answer) {
	tracker, batches := t.Integrator.(target.BatchTracker)
	if !batches || len(uuids) < 2 {
		return nil, target.Answer{Outcome: target.Unsupported}
	}
	return callFor(ctx, t, func(ctx context.Context) (map[string]target.Delivery, target.Answer) {
		return tracker.TrackAll(ctx, kind, uuids)
	})
}

// Fetch gets a file of a document.
func (t *Target) Fetch(ctx context.Context, query target.Query, file target.File) ([]byte, target.Answer) {
	return callFor(ctx, t, func(ctx context.Context) ([]byte, target.Answer) { return t.Integrator.Fetch(ctx, query, file) })
}

// Prefixes lists those that the account has registered for a kind.
func (t *Target) Prefixes(ctx context.Context, kind series.Kind) ([]string, target.Answer) {
	return callFor(ctx, t, func(ctx context.Context) ([]string, target.Answer) { return t.Integrator.Prefixes(ctx, kind) })
}

func callFor[T any](ctx context.Context, t *Target, call func(context.Context) (T, target.Answer)) (value T, answer target.Answer) {
	answer = t.Call(ctx, func(ctx context.Context) (answer target.Answer) {
		value, answer = call(ctx)
		return answer
	})
	return value, answer
}

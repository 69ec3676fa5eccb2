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

// PDF fetches a document's rendering.
func (t *Target) PDF(ctx context.Context, query target.Query) ([]byte, target.Answer) {
	return callFor(ctx, t, func(ctx context.Context) ([]byte, target.Answer) { return t.Integrator.PDF(ctx, query) })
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

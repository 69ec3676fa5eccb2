// Package telemetry makes metrics and traces. Neither ever holds a key, a payload or a target's message.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Tracer makes spans. The nil one makes none, and passes every traceparent on as it came.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// NewTracer returns nil unless OpenTelemetry's own variables name a collector.
func NewTracer(ctx context.Context, version string, log *slog.Logger) (*Tracer, error) {
	if cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")) == "" || os.Getenv("OTEL_SDK_DISABLED") == "true" {
		return nil, nil
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "gapless"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces were not exported", "error", err) }))
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	return &Tracer{provider, provider.Tracer("github.com/gapless/gapless")}, nil
}

// Close exports what is left, for a moment.
func (t *Tracer) Close() {
	if t != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		_ = t.provider.Shutdown(ctx) // the error handler has logged it
	}
}

// Span is a piece of work in a trace.
type Span struct {
	// Traceparent is what the work passes on.
	Traceparent string
	span        trace.Span
}

// The kinds of span.
const (
	Server   = trace.SpanKindServer
	Client   = trace.SpanKindClient
	Consumer = trace.SpanKindConsumer
	Producer = trace.SpanKindProducer
)

// Start begins a span below a traceparent, which may be empty. labels are names and values in turn.
func (t *Tracer) Start(name string, kind trace.SpanKind, traceparent string, labels ...string) Span {
	if t == nil {
		return Span{Traceparent: traceparent}
	}
	var attributes []attribute.KeyValue
	for i := 0; i+1 < len(labels); i += 2 {
		if labels[i+1] != "" {
			attributes = append(attributes, attribute.String(labels[i], labels[i+1]))
		}
	}
	var format propagation.TraceContext
	header := propagation.MapCarrier{"traceparent": traceparent}
	ctx, span := t.tracer.Start(format.Extract(context.Background(), header), name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	format.Inject(ctx, header)
	return Span{header["traceparent"], span}
}

// End finishes the span with an outcome in our own words.
func (s Span) End(outcome string, failed bool) {
	if s.span == nil {
		return
	}
	if s.span.SetAttributes(attribute.String("gapless.outcome", outcome)); failed {
		s.span.SetStatus(codes.Error, outcome)
	}
	s.span.End()
}

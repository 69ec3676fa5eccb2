package telemetry

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.40.0"
	"go.opentelemetry.io/otel/trace"
)

const seriesKey = attribute.Key("gapless.series")

// Span is a piece of work in a trace. Each starts below a traceparent, which may be empty.
type Span struct {
	// Traceparent is what the work passes on.
	Traceparent string
	span        trace.Span
}

// StartRequest begins the span of an API request. It takes no path, since a key may be personal.
func (t *Tracer) StartRequest(traceparent, method, route string, overTLS bool) Span {
	if t == nil {
		return Span{Traceparent: traceparent}
	}
	scheme := "http"
	if overTLS {
		scheme = "https"
	}
	return t.start(traceparent, method+" "+route, trace.SpanKindServer,
		semconv.HTTPRequestMethodKey.String(method), semconv.HTTPRoute(route), semconv.URLScheme(scheme))
}

// StartMessage begins the span of a message from an intake queue.
func (t *Tracer) StartMessage(traceparent, queue string) Span {
	if t == nil {
		return Span{Traceparent: traceparent}
	}
	return t.start(traceparent, "receive "+queue, trace.SpanKindConsumer, semconv.MessagingSystemRabbitMQ,
		semconv.MessagingOperationName("receive"), semconv.MessagingOperationTypeProcess, semconv.MessagingDestinationName(queue))
}

// Call is a send, a lookup or a revocation.
type Call struct{ Kind, Series, Target, Number, UUID, CorrelationID string }

// StartCall begins the span of a call to a target, which may take several HTTP requests.
func (t *Tracer) StartCall(traceparent string, c Call) Span {
	if t == nil {
		return Span{Traceparent: traceparent}
	}
	return t.start(traceparent, c.Kind, trace.SpanKindClient, semconv.ServicePeerName(c.Target),
		seriesKey.String(c.Series), attribute.String("gapless.target", c.Target), attribute.String("gapless.number", c.Number),
		attribute.String("gapless.uuid", c.UUID), attribute.String("gapless.correlation_id", c.CorrelationID))
}

// Delivery is an attempt to deliver an event, to either a webhook's URL or an exchange.
type Delivery struct{ EventID, EventType, Series, Sink, Webhook, Exchange string }

// StartDelivery begins its span. Of a URL it takes only the host and the port, since the rest may be secret.
func (t *Tracer) StartDelivery(traceparent string, d Delivery) Span {
	if t == nil {
		return Span{Traceparent: traceparent}
	}
	name := "deliver " + d.EventType
	attributes := []attribute.KeyValue{
		semconv.CloudEventsEventID(d.EventID), semconv.CloudEventsEventType(d.EventType), attribute.String("gapless.sink", d.Sink), seriesKey.String(d.Series),
	}
	if d.Exchange != "" {
		return t.start(traceparent, name, trace.SpanKindProducer, append(attributes, semconv.MessagingSystemRabbitMQ,
			semconv.MessagingOperationName("deliver"), semconv.MessagingOperationTypeSend, semconv.MessagingDestinationName(d.Exchange),
			semconv.MessagingMessageID(d.EventID), semconv.MessagingRabbitMQDestinationRoutingKey(d.EventType))...)
	}
	return t.start(traceparent, name, trace.SpanKindClient, append(append(attributes, semconv.HTTPRequestMethodPost), serverOf(d.Webhook)...)...)
}

func serverOf(address string) []attribute.KeyValue {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	port, err := strconv.Atoi(parsed.Port())
	if err != nil {
		port = map[string]int{"http": 80, "https": 443}[parsed.Scheme]
	}
	return []attribute.KeyValue{semconv.ServerAddress(parsed.Hostname()), semconv.ServerPort(port)}
}

func (t *Tracer) start(traceparent, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) Span {
	attributes = slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool {
		return a.Value.Type() == attribute.STRING && a.Value.AsString() == ""
	})
	var format propagation.TraceContext
	header := propagation.MapCarrier{"traceparent": traceparent}
	ctx, span := t.tracer.Start(format.Extract(context.Background(), header), name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	format.Inject(ctx, header)
	return Span{header["traceparent"], span}
}

// End finishes the span. The outcome is one of a few words, since backends group errors by it.
func (s Span) End(outcome string, failed bool) {
	if s.span == nil {
		return
	}
	s.span.SetAttributes(attribute.String("gapless.outcome", outcome))
	if failed {
		s.span.SetAttributes(semconv.ErrorTypeKey.String(outcome))
		s.span.SetStatus(codes.Error, outcome)
	}
	s.span.End()
}

// EndWithStatus finishes the span of an HTTP request that was answered.
func (s Span) EndWithStatus(status int, failed bool) {
	if s.span != nil {
		s.span.SetAttributes(semconv.HTTPResponseStatusCode(status))
		s.End(strconv.Itoa(status), failed)
	}
}

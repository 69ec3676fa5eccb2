package telemetry

import (
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

func TestSpansHaveTheConventionalAttributes(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	tracer := &Tracer{provider, provider.Tracer("test")}

	tracer.StartRequest("", "GET", "/v1/series/{series}", true).EndWithStatus(404, false)
	tracer.StartMessage("", "intake").End("received", false)
	tracer.StartCall("", Call{Kind: "send", Series: "s", Target: "erp", Number: "7"}).End("no_answer", true)
	tracer.StartDelivery("", Delivery{EventID: "e", EventType: "t", Sink: "shop", Webhook: "https://u:secret@shop.example/secret?secret"}).EndWithStatus(503, true)
	tracer.StartDelivery("", Delivery{EventID: "e", EventType: "t", Sink: "bus", Exchange: "x"}).End("delivered", false)

	for i, want := range []string{
		"server Unset http.request.method=GET http.route=/v1/series/{series} url.scheme=https http.response.status_code=404 gapless.outcome=404",
		"consumer Unset messaging.system=rabbitmq messaging.operation.name=receive messaging.operation.type=process messaging.destination.name=intake gapless.outcome=received",
		"client Error service.peer.name=erp gapless.series=s gapless.target=erp gapless.number=7 gapless.outcome=no_answer error.type=no_answer",
		"client Error cloudevents.event_id=e cloudevents.event_type=t gapless.sink=shop http.request.method=POST server.address=shop.example server.port=443 " +
			"http.response.status_code=503 gapless.outcome=503 error.type=503",
		"producer Unset cloudevents.event_id=e cloudevents.event_type=t gapless.sink=bus messaging.system=rabbitmq messaging.operation.name=deliver " +
			"messaging.operation.type=send messaging.destination.name=x messaging.message.id=e messaging.rabbitmq.destination.routing_key=t gapless.outcome=delivered",
	} {
		span := recorder.Ended()[i]
		got := span.SpanKind().String() + " " + span.Status().Code.String()
		for _, attribute := range span.Attributes() {
			got += " " + string(attribute.Key) + "=" + attribute.Value.String()
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", span.Name(), got, want)
		}
	}
}

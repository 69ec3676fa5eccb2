package api

import (
	"maps"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/events"
)

const anyEvent = "any"

var eventSummaries = map[string]string{
	anyEvent:              "Any of the other events; a sink that sets no types gets them all",
	client.EventIssued:    "A document is issued, and its number is final",
	client.EventHeld:      "A document keeps its number and waits for a person",
	client.EventVoided:    "A document and its number are voided",
	client.EventRevoked:   "An issued document is revoked at the target",
	client.EventCancelled: "A document is cancelled before it has a number",
	client.EventFailed:    "A document has failed, and has no number",
	client.EventDelivery:  "The delivery of an issued document has changed",
	client.EventHalted:    "A series has halted",
	client.EventRejected:  "A message has become a dead letter",
	client.EventWon:       "A claim has won",
}

// describeWebhooks adds a webhook for each type of event, and one for a receiver that takes them all.
func describeWebhooks(spec *huma.OpenAPI) {
	registry := spec.Components.Schemas
	schemas := registry.Map()
	withPayload := copyOf(schemas["Document"])
	withPayload.Properties["payload"] = makeAnyObject(&huma.Schema{Description: "Only if the sink asks for it. Personal fields are sealed."})
	schemas["EventDocument"] = withPayload

	envelope := huma.SchemaFromType(registry, reflect.TypeFor[client.Event]())
	union := &huma.Schema{Description: "Any event, as a CloudEvent.", Discriminator: &huma.Discriminator{PropertyName: "type", Mapping: map[string]string{}}}
	schemas["Event"] = union
	spec.Webhooks = map[string]*huma.PathItem{anyEvent: {Post: webhookOperation(anyEvent, &huma.Schema{Ref: schemaPrefix + "Event"})}}
	for _, family := range []struct {
		name, typePrefix string
		data             *huma.Schema
	}{
		{"DocumentEvent", "gapless.document.", &huma.Schema{Ref: schemaPrefix + "EventDocument"}},
		{"SeriesEvent", "gapless.series.", registry.Schema(reflect.TypeFor[client.SeriesHalted](), true, "")},
		{"MessageEvent", "gapless.message.", registry.Schema(reflect.TypeFor[client.DeadLetter](), true, "")},
		{"ClaimEvent", "gapless.claim.", registry.Schema(reflect.TypeFor[client.ClaimWon](), true, "")},
	} {
		event, reference := copyOf(envelope), &huma.Schema{Ref: schemaPrefix + family.name}
		types := &huma.Schema{Type: huma.TypeString}
		event.Properties["type"], event.Properties["data"] = types, family.data
		schemas[family.name], union.OneOf = event, append(union.OneOf, reference)
		for _, eventType := range client.EventTypes() {
			if strings.HasPrefix(eventType, family.typePrefix) {
				types.Enum = append(types.Enum, eventType)
				union.Discriminator.Mapping[eventType] = reference.Ref
				spec.Webhooks[eventType] = &huma.PathItem{Post: webhookOperation(eventType, reference)}
			}
		}
	}
}

// copyOf shares the schemas of the members, but not the list of them.
func copyOf(schema *huma.Schema) *huma.Schema {
	copied := *schema
	copied.Properties = maps.Clone(schema.Properties)
	return &copied
}

func webhookOperation(eventType string, body *huma.Schema) *huma.Operation {
	header := func(name, description string) *huma.Param {
		return &huma.Param{Name: name, In: "header", Required: true, Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
	}
	return &huma.Operation{
		OperationID: "on-" + strings.ReplaceAll(strings.TrimPrefix(eventType, "gapless."), ".", "-"), Summary: eventSummaries[eventType],
		Parameters: []*huma.Param{
			header("webhook-id", "The event's id, which is the same when the event is sent again."),
			header("webhook-timestamp", "The time of this attempt, in seconds since 1970."),
			header("webhook-signature", "A Standard Webhooks signature for each of the sink's secrets, with spaces between."),
		},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{events.ContentType: {Schema: body}}},
		Responses: map[string]*huma.Response{
			"2XX":     {Description: "The event has arrived."},
			"default": {Description: "The event is sent again later."},
		},
	}
}

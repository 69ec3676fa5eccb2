package api

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
)

const schemaPrefix = "#/components/schemas/"

func newConfig(version string) huma.Config {
	config := huma.DefaultConfig("gapless", version)
	config.Info.Description = "Consecutive numbers for legal documents, with no duplicate and no gap. " +
		"A later release may add members to answers and events, and values to their enums."
	// No $schema members in answers, and no page that loads scripts from elsewhere.
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", ""
	config.RejectUnknownQueryParameters = true
	config.Formats = answerFormats()
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	schemas := config.Components.Schemas
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Actions](), reflect.TypeFor[[]string]())
	aliasValue[[]client.Warning](schemas)
	aliasValue[map[string]string](schemas)
	aliasValue[[]client.Tax](schemas)
	return config
}

// aliasValue describes a client.Value as what it holds.
func aliasValue[T any](schemas huma.Registry) {
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Value[T]](), reflect.TypeFor[T]())
}

// answersWith describes a body that huma does not encode.
func answersWith(operation *huma.Operation, schemaType string, mediaTypes ...string) {
	schema := &huma.Schema{Type: schemaType}
	if schemaType == huma.TypeObject {
		makeAnyObject(schema)
	}
	response := &huma.Response{Description: http.StatusText(http.StatusOK), Content: map[string]*huma.MediaType{}}
	for _, mediaType := range mediaTypes {
		response.Content[mediaType] = &huma.MediaType{Schema: schema}
	}
	operation.Responses[strconv.Itoa(http.StatusOK)] = response
}

// makeAnyObject spells out JSON Schema's default, without which generators make a type that can have no member.
func makeAnyObject(schema *huma.Schema) *huma.Schema {
	schema.Type, schema.AdditionalProperties = huma.TypeObject, true
	return schema
}

// completeDescription adds what struct tags cannot say. It comes after the last route.
func completeDescription(spec *huma.OpenAPI) {
	describeWebhooks(spec)
	schemas := spec.Components.Schemas.Map()
	for _, name := range []string{"Submission", "Amendment", "Rendering"} {
		makeAnyObject(schemas[name].Properties["payload"])
	}
	makeAnyObject(schemas["Settings"])

	problemCodes := slices.Sorted(maps.Keys(statusOf))
	setEnum(schemas["Problem"].Properties["code"], problemCodes)
	setEnum(schemas["ProblemResponse"].Properties["code"], problemCodes)
	setEnum(schemas["DeadLetter"].Properties["code"], problemCodes)
	setEnum(schemas["Document"].Properties["blocked_code"], client.BlockedCodes())
	setEnum(schemas["Series"].Properties["halt_code"], client.HaltCodes())
	setEnum(schemas["SeriesHalted"].Properties["halt_code"], client.HaltCodes())
	setEnum(schemas["AttentionItem"].Properties["code"], client.AttentionCodes())
	setEnum(schemas["LeftBehind"].Properties["status"], document.Statuses())
	describeAnswers(spec)
}

func setEnum[T ~string](schema *huma.Schema, values []T) {
	schema.Enum = converted(values, func(value T) any { return string(value) })
	if schema.Nullable {
		schema.Enum = append(schema.Enum, nil)
	}
}

// describeAnswers says of what is only in answers that its lists are never null, and that it may get new members, so that a
// client that validates works after an upgrade. A request may have null for a list, and no unknown member.
func describeAnswers(spec *huma.OpenAPI) {
	inRequests := schemasInRequests(spec)
	for _, schema := range spec.Components.Schemas.Map() {
		if inRequests[schema] {
			continue
		}
		if schema.AdditionalProperties == false {
			schema.AdditionalProperties = nil
		}
		for _, property := range schema.Properties {
			if property.Type == huma.TypeArray {
				property.Nullable = false
			}
		}
	}
}

func schemasInRequests(spec *huma.OpenAPI) map[*huma.Schema]bool {
	schemas := spec.Components.Schemas
	inRequests := map[*huma.Schema]bool{}
	var mark func(*huma.Schema)
	mark = func(schema *huma.Schema) {
		if schema == nil || inRequests[schema] {
			return
		}
		inRequests[schema] = true
		mark(schemas.SchemaFromRef(schema.Ref))
		mark(schema.Items)
		for _, property := range schema.Properties {
			mark(property)
		}
	}
	for _, path := range spec.Paths {
		for _, operation := range []*huma.Operation{path.Post, path.Put} {
			if operation != nil && operation.RequestBody != nil {
				mark(operation.RequestBody.Content[jsonType].Schema)
			}
		}
	}
	return inRequests
}

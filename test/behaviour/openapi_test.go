package behaviour_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func startAndReadOpenAPI(t *testing.T, into any) *world {
	t.Helper()
	w := newWorld(t, "")
	w.start(client.Settings{})
	_, body := w.raw("GET", "/openapi.json", "")
	Check(t, json.Unmarshal([]byte(body), into))
	return w
}

func TestTheOpenAPIFileListsEveryStatusAndCode(t *testing.T) {
	t.Parallel()
	var file struct {
		Components struct{ Schemas map[string]apiSchema }
		Webhooks   map[string]struct{ Post struct{ Summary string } }
	}
	startAndReadOpenAPI(t, &file)
	for _, declared := range []struct{ path, constant, members string }{
		{"internal/fault/fault.go", `\w+ +Code`, "Problem.code ProblemResponse.code DeadLetter.code"},
		{"client/client.go", `Code\w+`, "Problem.code"},
		{"client/actions.go", `Blocked\w+`, "Document.blocked_code EventDocument.blocked_code"},
		{"client/actions.go", `Halt\w+`, "Series.halt_code SeriesHalted.halt_code"},
		{"client/attention.go", `Attention\w+`, "AttentionItem.code"},
		{"internal/document/document.go", `\w+ +Status`, "Document.status HistoryEvent.status LeftBehind.status"},
		{"internal/document/document.go", `\w+ +Cause`, "DocumentError.code"},
		{"internal/document/action.go", `\w+ +Action`, "Document.actions"},
		{"internal/document/content.go", `\w+ +WarningCode`, "Warning.code"},
		{"internal/register/entry.go", `\w+ +Kind`, "Entry.kind"},
		{"internal/target/integrator.go", `\w+ +Stage`, "Delivery.stage"},
	} {
		var values []string
		source := string(Must(os.ReadFile("../../" + declared.path))(t))
		for _, match := range regexp.MustCompile(`(?m)^\t`+declared.constant+` += "(\w+)"`).FindAllStringSubmatch(source, -1) {
			values = append(values, match[1])
		}
		Equal(t, declared.path+" declares some", len(values) > 0, true)
		for member := range strings.FieldsSeq(declared.members) {
			schema, name, _ := strings.Cut(member, ".")
			property := file.Components.Schemas[schema].Properties[name]
			if property.Items != nil {
				property = *property.Items
			}
			withoutNull := slices.DeleteFunc(property.Enum, func(value string) bool { return value == "" })
			Equal(t, member, slices.Sorted(slices.Values(withoutNull)), slices.Sorted(slices.Values(values)))
		}
	}
	Equal(t, "webhooks", slices.Sorted(maps.Keys(file.Webhooks)), slices.Sorted(slices.Values(append(client.EventTypes(), "any"))))
	for name, webhook := range file.Webhooks {
		Equal(t, name+" has a summary", webhook.Post.Summary != "", true)
	}
}

func TestAnswersAndEventsMatchTheOpenAPIFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	hook := w.withWebhooks("payload: true")[0]
	w.start(client.Settings{})
	parse := func(text string) any { return Must(jsonschema.UnmarshalJSON(strings.NewReader(text)))(t) }
	_, file := w.raw("GET", "/openapi.json", "")
	compiler := jsonschema.NewCompiler()
	Check(t, compiler.AddResource("urn:openapi", parse(file)))
	validate := func(pointer, text string) error {
		return Must(compiler.Compile("urn:openapi#" + pointer))(t).Validate(parse(text))
	}
	matches := func(schema, method, path, request string) {
		t.Helper()
		_, answer := w.raw(method, path, request)
		Check(t, validate("/components/schemas/"+schema, answer))
	}

	matches("DocumentPage", "GET", documentsPath, "")
	matches("DocumentPage", "POST", "/v1/series/invoices/lookups", `{"keys": ["none"]}`)
	matches("BatchResult", "POST", "/v1/series/invoices/batches", `{"documents": []}`)
	w.holdRejected(order("held"))
	w.issue(order("issued"))
	w.pause()
	matches("BatchResult", "POST", "/v1/series/invoices/batches", `{"documents": [{"key": "new", "payload": {}}, {"key": "held", "payload": {}}, {}]}`)
	matches("DocumentPage", "GET", documentsPath, "")
	matches("History", "GET", documentsPath+"/held/history", "")
	matches("EntryPage", "GET", "/v1/series/invoices/register", "")
	matches("Series", "GET", "/v1/series/invoices", "")
	matches("Attention", "GET", "/v1/attention", "")
	matches("ProblemResponse", "DELETE", documentsPath, "")
	w.raw("PUT", "/v1/resources/seat", `{"capacity": 1}`)
	w.raw("POST", "/v1/resources/seat/claims", `{"claimant": "ada"}`)
	Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
	w.awaitDelivered("hook0")

	Equal(t, "events", len(hook.Heard(client.EventHeld, client.EventIssued, client.EventHalted, client.EventWon)), 4)
	for _, event := range hook.Heard() {
		Check(t, validate("/webhooks/"+event.Type+"/post/requestBody/content/application~1cloudevents+json/schema", event.Body))
		Check(t, validate("/components/schemas/Event", strings.Replace(event.Body, "{", `{"added_later": 1,`, 1)))
	}
	Check(t, validate("/components/schemas/Submission", `{"key": "a", "payload": {"any": [1]}}`))
	Contains(t, fmt.Sprint(validate("/components/schemas/Submission", `{"key": "a", "payload": {}, "mistyped": 1}`)), "mistyped")
}

func TestListsInAnswersAreNeverNull(t *testing.T) {
	t.Parallel()
	var file struct {
		Components struct{ Schemas map[string]apiSchema }
	}
	w := startAndReadOpenAPI(t, &file)
	nullable := map[string]bool{}
	for name, schema := range file.Components.Schemas {
		for _, property := range schema.Properties {
			if property.Items != nil && property.Type != "array" {
				nullable[name] = true
			}
		}
	}
	Equal(t, "only requests have nullable lists", slices.Sorted(maps.Keys(nullable)), strings.Fields("Import Keys ReconcileRequest Settings SinkSettings TokenRequest UBLTR"))

	for _, path := range []string{"/v1/series/invoices", "/v1/series/invoices/audit", "/v1/overview", "/v1/attention", "/v1/keys", "/v1/tokens", "/v1/whoami"} {
		response, answer := w.raw("GET", path, "")
		Equal(t, path, response.StatusCode, 200)
		for _, member := range regexp.MustCompile(`"(\w+)":null`).FindAllStringSubmatch(answer, -1) {
			for name, schema := range file.Components.Schemas {
				if schema.Properties[member[1]].Items != nil {
					t.Errorf("%s has null for what is a list in %s: %s", path, name, member[1])
				}
			}
		}
	}
}

func TestSettingsThatAreReadAndPutBackAreNoChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.start(turkishSettings("local"))
	_, settings := w.raw("GET", "/v1/series/invoices", "")
	response, _ := w.raw("PUT", "/v1/series/invoices", settings)
	Equal(t, "status and changes", []int{response.StatusCode, len(Must(w.SettingChanges(w.ctx, inv, client.Page{}))(t).Changes)}, []int{200, 0})
}

package conformance_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	. "github.com/gapless/gapless/internal/testenv"
)

type contents map[string]struct{ Schema map[string]any }

type apiOperation struct {
	Parameters []struct {
		Name, In string
		Schema   map[string]any
	}
	RequestBody struct{ Content contents }
	Responses   map[string]struct{ Content contents }
}

type openAPI struct {
	Paths      map[string]map[string]apiOperation
	Components map[string]any
}

func TestNilveraCallsFollowItsOpenAPIFiles(t *testing.T) {
	folder, w := specifications(t, "nilvera"), atNilvera(t)
	apis := map[string]openAPI{}
	for _, name := range []string{"einvoice", "earchive", "general"} {
		var api openAPI
		Check(t, json.Unmarshal(bytes.TrimPrefix(Must(os.ReadFile(filepath.Join(folder, name+".swagger.json")))(t), []byte("\ufeff")), &api))
		apis[name] = api
	}
	operations := map[string]bool{}
	for _, x := range w.tour() {
		name := strings.Split(x.request.URL.Path, "/")[1]
		if name == "edespatch" {
			continue // there is no file for it
		}
		if err := apis[name].check(x); err != nil {
			t.Errorf("%s %s: %v", x.request.Method, x.request.URL, err)
		}
		operations[identifiers.ReplaceAllString(x.request.URL.Path, "")] = true
	}
	Equal(t, fmt.Sprint("operations among ", slices.Sorted(maps.Keys(operations))), len(operations), 16)

	for _, c := range []struct{ method, url, reply, want string }{
		{"GET", "/einvoice/Sales", "{}", "no such operation"},
		{"GET", "/einvoice/Sale?Number=1", "{}", "unknown parameter"},
		{"GET", "/einvoice/Sale?DateFilterType=CreatedDate", "{}", "must be one of"},
		{"GET", "/einvoice/Sale/123/Status", "{}", "uuid"},
		{"GET", "/einvoice/Sale", `{"Content":[{"Number":"1"}]}`, "additional properties"},
		{"POST", "/einvoice/Send/Xml", "{}", "multipart"},
	} {
		x := exchange{request: httptest.NewRequestWithContext(t.Context(), c.method, c.url, nil), reply: httptest.NewRecorder()}
		x.reply.Body.WriteString(c.reply)
		Contains(t, fmt.Sprint(apis["einvoice"].check(x)), c.want)
	}
}

var (
	placeholder = regexp.MustCompile(`\{(\w+)\}`)
	identifiers = regexp.MustCompile(`[0-9a-f-]{10,}`)
)

// operation also returns the parameters in the path.
func (api openAPI) operation(r *http.Request) (apiOperation, map[string][]string) {
	// A literal segment sorts before a placeholder.
	for _, path := range slices.Sorted(maps.Keys(api.Paths)) {
		operation, exists := api.Paths[path][strings.ToLower(r.Method)]
		if prefix, _, _ := strings.Cut(path, "{"); !exists || !strings.HasPrefix(r.URL.Path, prefix) {
			continue
		}
		pattern := regexp.MustCompile("^" + placeholder.ReplaceAllString(path, "(?P<$1>[^/]+)") + "$")
		if values := pattern.FindStringSubmatch(r.URL.Path); values != nil {
			parameters := map[string][]string{}
			for i, name := range pattern.SubexpNames()[1:] {
				parameters[name] = values[i+1 : i+2]
			}
			return operation, parameters
		}
	}
	return apiOperation{}, nil
}

func (api openAPI) check(x exchange) error {
	operation, parameters := api.operation(x.request)
	if parameters == nil {
		return errors.New("no such operation")
	}
	maps.Copy(parameters, x.request.URL.Query())
	var flaws []error
	for _, declared := range operation.Parameters {
		for _, text := range parameters[declared.Name] {
			var value any = text
			if declared.Schema["type"] == "integer" {
				value = json.Number(text)
			}
			flaws = append(flaws, api.validate(declared.Schema, value, true))
		}
		delete(parameters, declared.Name)
	}
	if len(parameters) > 0 {
		flaws = append(flaws, fmt.Errorf("unknown parameters %v", parameters))
	}
	if form, takesOne := operation.RequestBody.Content["multipart/form-data"]; takesOne {
		flaws = append(flaws, checkForm(x, form.Schema))
	}
	response, declared := operation.Responses[strconv.Itoa(x.reply.Code)]
	// The files leave out 401.
	if !declared && x.reply.Code != 401 {
		flaws = append(flaws, fmt.Errorf("undeclared status %d", x.reply.Code))
	}
	if schema := response.Content["application/json"].Schema; schema != nil {
		reply, err := jsonschema.UnmarshalJSON(bytes.NewReader(x.reply.Body.Bytes()))
		// Formats are not asserted here: the simulator writes local times without a zone, as .NET does.
		flaws = append(flaws, err, api.validate(schema, reply, false))
	}
	return errors.Join(flaws...)
}

func checkForm(x exchange, schema map[string]any) error {
	request := http.Request{Method: "POST", Header: x.request.Header, Body: io.NopCloser(bytes.NewReader(x.body))}
	if err := request.ParseMultipartForm(1 << 20); err != nil {
		return err
	}
	declared, _ := schema["properties"].(map[string]any)
	if form := request.MultipartForm; len(form.Value) > 0 || !slices.Equal(slices.Sorted(maps.Keys(form.File)), slices.Sorted(maps.Keys(declared))) {
		return errors.New("the multipart form has other parts than those declared")
	}
	return nil
}

func (api openAPI) validate(schema map[string]any, value any, formats bool) error {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // it loads nothing
	if formats {
		compiler.AssertFormat()
	}
	if err := compiler.AddResource("urn:api", map[string]any{"allOf": []any{schema}, "components": api.Components}); err != nil {
		return err
	}
	compiled, err := compiler.Compile("urn:api")
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

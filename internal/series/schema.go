package series

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/gapless/gapless/internal/personal"
)

const (
	maxViolationsShown = 5
	// maxExplainedSteps bounds memory, since the library keeps an error for each step that fails.
	maxExplainedSteps = 250_000
)

func (r *Rules) compileSchema() error {
	if len(r.Schema) == 0 {
		return nil
	}
	source, err := jsonschema.UnmarshalJSON(bytes.NewReader(r.Schema))
	if err != nil {
		return invalid("schema is not JSON: %v", err)
	}
	if err := checkNumbers(source, "schema"); err != nil {
		return err
	}
	const location, opposite = "gapless:///schema.json", "gapless:///opposite.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(selfContained{})
	compiler.AssertFormat()
	err = errors.Join(compiler.AddResource(location, source), compiler.AddResource(opposite, map[string]any{"not": map[string]any{"$ref": location}}))
	if err == nil {
		r.schema, err = compiler.Compile(location)
	}
	if err == nil {
		r.opposite, err = compiler.Compile(opposite)
	}
	if err != nil {
		return invalid("schema: %v", err)
	}
	r.Personal = personal.Join(r.Personal, personal.FromSchema(r.schema, source))
	return nil
}

// selfContained keeps a schema, which may arrive by API, from reading the node's files or its network.
type selfContained struct{}

func (selfContained) Load(string) (any, error) {
	return nil, errors.New("a $ref must point inside the schema; move the part into $defs")
}

// CheckPayload validates a payload against the series' schema. The error names fields and never their values.
func (r *Rules) CheckPayload(payload []byte) error {
	if r.schema == nil {
		return nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
	if err != nil {
		return invalid("payload is not JSON")
	}
	if err := checkNumbers(value, "payload"); err != nil {
		return err
	}
	work := stepCounter{limit: freeSteps + stepsPerByte*len(payload)}
	work.step(r.schema, value)
	switch {
	case work.overLimit():
		return invalid("payload would take over %d steps to check, the limit for its size; the schema applies too many choices to one value, as a recursive oneOf does", work.limit)
	case work.steps <= maxExplainedSteps:
		return r.explain(value)
	case r.opposite.Validate(value) == nil: // under "not", the library keeps no errors
		return invalid("payload does not match the schema, and is too large to report where; check a smaller part of it")
	}
	return nil
}

func (r *Rules) explain(value any) error {
	failure, failed := errors.AsType[*jsonschema.ValidationError](r.schema.Validate(value))
	if !failed {
		return nil
	}
	found := violations(failure, nil)
	slices.Sort(found)
	if more := len(found) - maxViolationsShown; more > 0 {
		found = append(found[:maxViolationsShown], fmt.Sprintf("and %d more", more))
	}
	return invalid("%s", strings.Join(found, "; "))
}

func violations(failure *jsonschema.ValidationError, found []string) []string {
	if len(failure.Causes) == 0 {
		place := strings.Join(append([]string{"payload"}, failure.InstanceLocation...), "/")
		return append(found, place+" "+describeViolation(failure.ErrorKind))
	}
	for _, cause := range failure.Causes {
		found = violations(cause, found)
	}
	return found
}

// describeViolation stands in for the library's messages, which quote the offending value.
func describeViolation(violation jsonschema.ErrorKind) string {
	switch v := violation.(type) {
	case *kind.Required:
		return "lacks " + strings.Join(v.Missing, ", ")
	case *kind.AdditionalProperties:
		return "may not have " + strings.Join(v.Properties, ", ")
	case *kind.Type:
		return fmt.Sprintf("must be %s, not %s", strings.Join(v.Want, " or "), v.Got)
	case *kind.Pattern:
		return "must match " + v.Want
	case *kind.Format:
		return "must be a valid " + v.Want
	case *kind.Enum:
		return fmt.Sprintf("must be one of %v", v.Want)
	case *kind.FalseSchema:
		return "is not allowed"
	default:
		return fmt.Sprintf("breaks the schema's %q rule", strings.Join(violation.KeywordPath(), "/"))
	}
}

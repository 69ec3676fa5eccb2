package series

import (
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A step applies one part of a schema to one value of a payload. Their number can double with each level of a payload, as
// under a recursive oneOf, and the library has no limit of its own.
const (
	freeSteps    = 20_000
	stepsPerByte = 10
	// maxNesting is that of steps within steps. It also ends a cycle of references.
	maxNesting = 2000
	// enumValuesPerStep is how many comparisons take as long as a step.
	enumValuesPerStep = 16
)

// stepCounter finds how many steps a check could take. It follows every branch, and stops at the limit.
type stepCounter struct{ steps, limit, nesting int }

func (c *stepCounter) overLimit() bool { return c.steps > c.limit }

// apply takes the library's fields as they come: a schema, a list of them, or something else.
func (c *stepCounter) apply(value any, fields ...any) {
	for _, field := range fields {
		switch field := field.(type) {
		case *jsonschema.Schema:
			c.step(field, value)
		case []*jsonschema.Schema:
			for _, schema := range field {
				c.step(schema, value)
			}
		}
	}
}

func (c *stepCounter) step(s *jsonschema.Schema, value any) {
	if s == nil || c.overLimit() {
		return
	}
	if c.nesting == maxNesting {
		c.steps = c.limit + 1
		return
	}
	c.nesting++
	defer func() { c.nesting-- }()
	c.steps++
	if s.Enum != nil {
		c.steps += len(s.Enum.Values) / enumValuesPerStep
	}
	c.apply(value, s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else, s.AllOf, s.AnyOf, s.OneOf)
	if s.DynamicRef != nil {
		c.step(s.DynamicRef.Ref, value)
	}
	switch value := value.(type) {
	case map[string]any:
		c.members(s, value)
	case []any:
		c.items(s, value)
	}
}

func (c *stepCounter) members(s *jsonschema.Schema, object map[string]any) {
	for name, member := range object {
		c.steps += 1 + len(s.PatternProperties)
		if c.overLimit() {
			return
		}
		c.apply(object, s.DependentSchemas[name], s.Dependencies[name])
		c.step(s.PropertyNames, nil)
		c.step(s.Properties[name], member)
		described := s.Properties[name] != nil
		for pattern, schema := range s.PatternProperties {
			if pattern.MatchString(name) {
				described = true
				c.step(schema, member)
			}
		}
		if !described {
			c.apply(member, s.AdditionalProperties, s.UnevaluatedProperties)
		}
	}
}

func (c *stepCounter) items(s *jsonschema.Schema, array []any) {
	first, every := s.PrefixItems, s.Items
	if tuple, isTuple := s.Items.([]*jsonschema.Schema); isTuple {
		first, every = tuple, nil
	}
	for i, item := range array {
		c.steps++
		if c.overLimit() {
			return
		}
		c.apply(item, every, s.Contains)
		if i < len(first) {
			c.step(first[i], item)
		} else {
			c.apply(item, s.Items2020, s.AdditionalItems, s.UnevaluatedItems)
		}
	}
}

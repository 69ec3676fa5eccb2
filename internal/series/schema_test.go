package series_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func withSchema(t *testing.T, schema string) *series.Rules {
	t.Helper()
	return Must(series.Compile("s", series.Settings{Schema: []byte(schema)}, nil))(t)
}

func TestARecursiveChoiceIsCheckedOnlyWhileThatIsCheap(t *testing.T) {
	rules := withSchema(t, `{"oneOf": [{"properties": {"a": {"$ref": "#"}}, "required": ["a"]}, {"properties": {"a": {"$ref": "#"}}, "required": ["end"]}]}`)
	nested := func(depth int, end string) []byte {
		return []byte(strings.Repeat(`{"a":`, depth) + end + strings.Repeat("}", depth))
	}
	Check(t, rules.CheckPayload(nested(8, `{"end":1}`)))
	Contains(t, fmt.Sprint(rules.CheckPayload(nested(2, `{}`))), "payload/a/a lacks")
	AllocatesAtMost(t, 8, func() {
		Contains(t, fmt.Sprint(rules.CheckPayload(nested(30, `{}`))), "steps to check", "recursive oneOf")
	})
}

func TestALargePayloadIsJudgedWithoutAnErrorForEachValue(t *testing.T) {
	rules := withSchema(t, `{"properties": {"a": {"items": {"type": "number"}}}}`)
	list := func(item string) []byte { return []byte(`{"a":[` + strings.Repeat(item+",", 200_000) + `1]}`) }
	Check(t, rules.CheckPayload(list("1")))
	AllocatesAtMost(t, 100, func() { Contains(t, fmt.Sprint(rules.CheckPayload(list(`""`))), "does not match the schema") })
}

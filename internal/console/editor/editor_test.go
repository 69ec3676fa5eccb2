package editor

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

const testSchema = `{"required": ["name"], "properties": {
	"name": {"type": "string"}, "count": {"type": "integer"}, "paid": {"type": ["boolean", "null"]}, "rate": {"enum": [1, 20]}, "day": {"format": "date"},
	"parts": {"type": "array", "items": {"$ref": "#"}}, "loop": {"$ref": "#/properties/loop"}}}`

func formOf(t *testing.T, payload string) *Field {
	t.Helper()
	return Form(Must(Parse([]byte(testSchema)))(t), Must(Parse([]byte(payload)))(t), func(string, string, bool) string { return "" })
}

func TestOnlyWhatIsTypedChanges(t *testing.T) {
	for _, c := range []struct{ payload, typed, want string }{
		{`{"z":1.10,"n":null,"e":"","name":"a\r\nb","a/b":[1e2]}`, `/z=1.10&/n=&/e=&/name=a%0D%0Ab&/a~1b/0=1e2&/count=`, `{"z":1.10,"n":null,"e":"","name":"a\r\nb","a/b":[1e2]}`},
		{`{"name":"a","z":1}`, `/name=7&/z=2.50&/count=3&/paid=true&/rate=20`, `{"name":"7","z":2.50,"count":3,"paid":true,"rate":20}`},
		{`{"name":"a","z":1}`, `/name=&/z=06100&/count=1,"x":2`, `{"z":"06100","count":"1,\"x\":2"}`},
		{`{"list":["a","b"]}`, `/list/0=&/list=x&/other=x`, `{"list":["","b"]}`},
	} {
		form := formOf(t, c.payload)
		form.Fill(Must(url.ParseQuery(c.typed))(t))
		Equal(t, c.typed, string(form.json()), c.want)
	}
}

func TestItemsAreAddedAndRemoved(t *testing.T) {
	form := formOf(t, `{"rows":[{"n":1}]}`)
	Equal(t, "what is new", []string{form.At("/parts").Add(), form.At("/rows").Add()}, []string{"/parts/0", "/rows/1"})
	form = formOf(t, string(form.json()))
	form.Fill(url.Values{"/rows/1/n": {"2"}, "/parts/0/count": {"3"}})
	Equal(t, "an item is like the schema's, or else the first", string(form.json()), `{"rows":[{"n":1},{"n":2}],"parts":[{"count":3}]}`)
	form.At("/rows/0").Remove()
	form.At("/parts/0").Remove()
	Equal(t, "after removing", string(form.json()), `{"rows":[{"n":2}]}`)
}

func TestAValueThatABrowserWouldChangeIsPlainText(t *testing.T) {
	form := formOf(t, `{"day":"31.12.2026","rate":8,"name":"a\nb"}`)
	Equal(t, "controls", []any{form.At("/day").Control, form.At("/rate").Choices, form.At("/name").Control}, []any{Text, "[1 20 8]", LongText})
}

func TestAComparisonShowsEveryChangeAndNoOther(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, c := range [][3]string{
		{`{"l":["a","b","c"],"k":1}`, `{"k":1,"l":["b","c"]}`, `[{l 1 a }]`},
		{`{"k":1,"gone":{"a":2}}`, `{"k":"1","new":[]}`, `[{k 1 "1"} {new  []} {gone › a 2 }]`},
		{`{"name":"a"}`, `{"name":null}`, `[{name a null}]`},
		{`{"name":"` + long + `a"}`, `{"name":"` + long + `b"}`, `[{name …` + long[:around] + `a …` + long[:around] + `b}]`},
	} {
		Equal(t, c[1], fmt.Sprint(Compare(formOf(t, c[0]), formOf(t, c[1]))), c[2])
	}
}

func TestARefusalGoesToItsFields(t *testing.T) {
	blamed, rest := formOf(t, `{"parts":[{"count":0}]}`).Blame("payload is too dear; payload/parts/0 lacks name; payload/parts/0/count must be above 0; try 1")
	Equal(t, "the places", []any{blamed[0].Pointer, blamed[1].Pointer, blamed[1].Errors, rest}, []any{"/parts/0/name", "/parts/0/count", "[must be above 0; try 1]", "[payload is too dear]"})
}

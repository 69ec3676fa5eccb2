package compatjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
	. "github.com/gapless/gapless/internal/testenv"
)

type reply struct {
	Message   string
	IssueDate string `json:"issue_date"`
	Key       []byte
	Errors    []struct{ Code int }
	Any       any
}

func FuzzReadsAsEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{
		`{"message":"a","ISSUE_DATE":"b"}`, `{"issuedate":"a","issue-date":"b"}`, `{"Message":"a","Message":"b"}`,
		`{"Message":"a","Message":null}`, "{\"Message\":\"\xfd\xfe \\ud800\"}", `{"Key":"YW\nJj"}`, `{"Key":[1,2]}`,
		`{"Errors":[{"Code":"1"},{"Code":2}],"Message":"read on"}`, `{"Errors":[{"Code":1.0}]}`, `{"Errors":[1]}`,
		`{"Errors":[]}`, `{"Errors":null}`, `{"Any":{"a":1,"a":[2]}}`, `{"Message":"cut off",`, `{"Message":"a"} more`,
		`null`, `[]`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want reply
		gotErr := compatjson.Unmarshal([]byte(text), &got)
		wantErr := json.Unmarshal([]byte(text), &want)
		if (gotErr == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v, %v", got, gotErr, want, wantErr)
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](wantErr); ok && !strings.EqualFold(compatjson.MismatchedMember(gotErr), mismatch.Field) {
			t.Fatalf("got the member %q, want %q", compatjson.MismatchedMember(gotErr), mismatch.Field)
		}

		var gotFirst, wantFirst reply
		gotErr = compatjson.UnmarshalFirst(strings.NewReader(text), &gotFirst)
		wantErr = json.NewDecoder(strings.NewReader(text)).Decode(&wantFirst)
		if (gotErr == nil) != (wantErr == nil) || !reflect.DeepEqual(gotFirst, wantFirst) {
			t.Fatalf("from a stream: got %+v, %v; want %+v, %v", gotFirst, gotErr, wantFirst, wantErr)
		}
	})
}

func FuzzWritesAsEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{
		"", "<a&b>", "Şişli\u2028\u2029", "<\xff\ufffd\"\\\n>", "\x00\b\f\x7f", "{ \"b\": 1.50, \"b\": \"<\\u00e7\u2028\xff\" }",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var raw json.RawMessage
		if json.Valid([]byte(text)) {
			raw = json.RawMessage(text)
		}
		value := []any{
			text, map[string]any{"c": text, "b": nil, "a": 1e21}, []string(nil), map[string]int(nil), []int{}, struct{}{},
			reply{Message: text, Key: []byte(text)}, time.Unix(1, 500).UTC(),
			struct {
				Flag  bool `json:",omitempty"`
				Count int  `json:",omitempty"`
			}{},
			client.Document{Key: text}, client.Entry{}, client.Series{}, &client.Problem{Detail: text},
			client.Settings{Schema: raw}, client.Amendment{Payload: raw},
		}
		Equal(t, "Marshal", string(Must(compatjson.Marshal(value))(t)), string(Must(json.Marshal(value))(t)))
		Equal(t, "MarshalIndent", string(Must(compatjson.MarshalIndent(value))(t)), string(Must(json.MarshalIndent(value, "", "  "))(t)))

		var got, want bytes.Buffer
		encoder := json.NewEncoder(&want)
		Check(t, errors.Join(compatjson.WriteLine(&got, value), encoder.Encode(value)))
		encoder.SetEscapeHTML(false)
		Check(t, errors.Join(compatjson.WriteLineUnescaped(&got, value), encoder.Encode(value)))
		Equal(t, "the lines", got.String(), want.String())
	})
}

package message_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/personal"
	. "github.com/gapless/gapless/internal/testenv"
)

// A message that is refused with anything but a refusal would be tried for ever.
func FuzzAnyMessageIsAnOrderOrARefusal(f *testing.F) {
	for _, seed := range []string{
		`{"series":"s","key":7,"payload":[ ],"priority":"BULK"}`, `{"series":"s","action":"cancel","key":"k","ahead":true}`,
		"\uFEFF" + `{"series":"s","payload":{"id":"secret"},"issue_date":null}`, `{"key":{"a":1}}`, `[`, `null`,
	} {
		f.Add([]byte(seed), "id")
	}
	marks := map[string]*personal.Marks{"s": personal.FromPaths([][]string{{"id"}})}
	f.Fuzz(func(t *testing.T, body []byte, id string) {
		var order message.Order
		var err error
		InProportion(t, len(body), func() { order, err = message.Message{Body: body, Envelope: message.Envelope{MessageID: id}}.Read() })
		if err != nil {
			code := fault.CodeOf(err)
			Equal(t, err.Error(), []bool{code == fault.Invalid || code == fault.Unreadable, utf8.ValidString(err.Error())}, []bool{true, true})
			return
		}
		Check(t, document.CheckKey(order.Key))
		sealed := Must(message.Seal(body, marks, func([]byte) (string, error) { return "enc:v1:k:", nil }))(t)
		again := Must(message.Message{Body: sealed, Envelope: message.Envelope{MessageID: id}}.Read())(t)
		Equal(t, "the order after sealing", []any{again.Series, again.Key, again.Action, again.Series == "s" && strings.HasPrefix(string(again.Payload), `{"id":"secret"`)},
			[]any{order.Series, order.Key, order.Action, false})
	})
}

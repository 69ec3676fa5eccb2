package nilvera

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/testenv"
)

func FuzzFailure(f *testing.F) {
	f.Add(404, `{"Errors":[{"Code":3006,"Detail":"\u0000"}]}`)
	f.Add(422, `{"Message":"ş","Errors":[{"Code":2015},{"Code":1001}]}`)
	f.Fuzz(func(t *testing.T, status int, body string) {
		answer, _ := failure(wire.Reply{Answer: target.Answer{Outcome: target.NoAnswer}, Status: status, Body: []byte(body)})
		testenv.Equal(t, "a failure counts as stored", answer.Outcome == target.Stored, false)
		testenv.Equal(t, "absent without a code", answer.Outcome == target.Absent && (status != 404 || !strings.Contains(body, "300")), false)
		testenv.Equal(t, "the reason can be stored", utf8.ValidString(answer.Reason) && !strings.Contains(answer.Reason, "\x00"), true)
	})
}

package behaviour_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAHugeNumberIsRefusedBeforeASchemaComparesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	in := w.withQueue()
	const schema = `{"properties": {"a": {"items": {"minimum": %s}}}}`
	w.start(client.Settings{Target: "local", Schema: fmt.Appendf(nil, schema, "0")})
	for _, number := range []string{"1e999999999", "1E-401", "1e99999999999999999999", strings.Repeat("9", 401)} {
		refused(t, w.refusal(client.Submission{Key: "k", Payload: []byte(`{"a": [1, ` + number + `]}`)}), client.CodeInvalid, "payload/a/1 is a number")
		refused(t, errOf(w.PutSeries(w.ctx, "other", client.Settings{Schema: fmt.Appendf(nil, schema, number)})), client.CodeInvalid, "schema/properties/a/items/minimum")
	}
	w.issue(client.Submission{Key: "large", Payload: []byte(`{"a": [1.7976931348623157e+308, 5e-324]}`)})

	in.publish(`{"series":"invoices","key":"k","payload":{"a":[1e999999999]}}`, submitting("behind it"))
	Eventually(t, "the message behind it is stored", func() bool { return w.series().Counts[client.Issued] == 2 })
	Eventually(t, "it is a dead letter", func() bool { return len(w.deadLetters()) == 1 })
}

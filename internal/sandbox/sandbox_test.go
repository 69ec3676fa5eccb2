package sandbox_test

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/httptarget"
	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestEachFaultAndWhatItLeavesStored(t *testing.T) {
	t.Parallel()
	for want, faults := range map[string]sandbox.Faults{
		"[stored accepted 0s duplicate duplicate]":    {},
		"[stored pending 0s duplicate duplicate]":     {Pending: time.Hour},
		"[no_answer accepted 0s duplicate duplicate]": {LostReplies: 1},
		"[no_answer  0s no_answer no_answer]":         {Errors: 1},
		"[not_taken  2s not_taken not_taken]":         {Throttling: 1, RetryAfter: 2 * time.Second},
		"[refused  0s refused refused]":               {Rejections: 1},
	} {
		box := Must(sandbox.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"), faults))(t)
		server := httptest.NewServer(box)
		remote := httptarget.New(server.URL, nil, wire.NewClient(1))
		send := func(number, uuid string) target.Answer {
			return remote.Send(t.Context(), target.Document{Number: number, UUID: uuid, Payload: []byte("{}")})
		}
		first, found := send("1", "a"), remote.Lookup(t.Context(), target.Query{Number: "1"})
		got := fmt.Sprint([]any{first.Outcome, found.Record.Verdict, first.RetryAfter, send("1", "b").Outcome, send("2", "a").Outcome})
		server.Close()
		Check(t, box.Close())
		Equal(t, fmt.Sprintf("%+v", faults), got, want)
	}
}

package wire_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestRepliesAreLimitedByTheKindOfCall(t *testing.T) {
	content := make([]byte, 40<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Query().Get("size"))
		if r.URL.Query().Has("declared") {
			w.Header().Set("Content-Length", strconv.Itoa(size))
		}
		_, _ = w.Write(content[:size])
	}))
	defer server.Close()
	client := wire.NewClient(1)
	defer client.Close()
	get := func(kind wire.ReplyKind, size int, more string) wire.Reply {
		return client.Do(t.Context(), wire.Request{Method: "GET", URL: fmt.Sprint(server.URL, "?size=", size, more), Expects: kind})
	}
	for _, declared := range []string{"", "&declared"} {
		Equal(t, "bytes of data", len(get(wire.Data, 4<<20, declared).Body), 4<<20)
		Equal(t, "bytes of a file", len(get(wire.File, 5<<20, declared).Body), 5<<20)
		Contains(t, get(wire.File, 32<<20+1, declared).Detail, "larger than the limit of 32 MiB")
		AllocatesAtMost(t, 40, func() {
			reply := get(wire.Data, len(content), declared)
			Equal(t, "status", reply.Status, 0)
			Contains(t, reply.Detail, "larger than the limit of 4 MiB")
		})
		AllocatesAtMost(t, 1, func() { Equal(t, "status", get(wire.StatusOnly, len(content), declared).Status, 200) })
	}
}

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
)

// misfit is a kind of request that a node must refuse or survive, and how many clients keep making it.
type misfit struct {
	name, route string
	clients     int
	// declared is the Content-Length, if that is more than the body.
	declared int
	body     []byte
}

func misfits() []misfit {
	numbers := `{"key":"k","payload":{"a":[` + strings.Repeat("0,", 500_000) + `0]}}`
	return []misfit{
		{name: "ordinary", route: "documents", clients: 4},
		{"oversized", "batches", 16, 1 << 30, bytes.Repeat([]byte(" "), 1<<20)},
		{"nested 500,000 deep", "documents", 16, 0, []byte(`{"key":"k","payload":{"a":` + strings.Repeat("[", 500_000))},
		{"1 MB of tiny values, against a schema", "documents", 16, 0, []byte(numbers)},
		{"batches of 31 MB", "batches", 4, 0, []byte(`{"documents":[` + strings.Repeat(numbers+",", 30) + numbers + `]}`)},
		{"stalled, small", "documents", 2000, 16_000, []byte("{")},
		{"stalled, large", "batches", 100, client.MaxBatchBytes, bytes.Repeat([]byte(" "), 100_000)},
	}
}

func (b *bench) overload(ctx context.Context) {
	b.withCluster(setup{}, func(c cluster) {
		must(c.PutSeries(ctx, "checked", client.Settings{Schema: []byte(`{"properties":{"a":{"items":{"type":"integer"}}}}`)}))
		kinds, end := misfits(), time.Now().Add(time.Duration(b.size(20_000))*time.Millisecond)
		rows := make([][]any, len(kinds))
		var crowds sync.WaitGroup
		for i, kind := range kinds {
			crowds.Go(func() { rows[i] = c.pester(ctx, kind, end) })
		}
		crowds.Wait()
		printTable(fmt.Sprintf("All at once, at a peak of %d MiB", mebibytes(c.PID(), "VmHWM")), append([][]any{{"answers", "median", "p99"}}, rows...)...)
	})
}

func (c cluster) pester(ctx context.Context, kind misfit, end time.Time) []any {
	var mu sync.Mutex
	var times []time.Duration
	statuses := map[string]int{}
	inParallel(ctx, c.clientsFor(kind), c.clientsFor(kind), func(ctx context.Context, id int64) error {
		for n := 0; n == 0 || time.Now().Before(end); n++ {
			body, began := kind.body, time.Now()
			if body == nil {
				body = fmt.Appendf(nil, `{"key":"%d-%d","payload":%s}`, id, n, c.payload)
			}
			status := c.rawPost(ctx, kind, body)
			mu.Lock()
			times = append(times, time.Since(began))
			statuses[status]++
			mu.Unlock()
			time.Sleep(100 * time.Millisecond)
		}
		return nil
	})
	var answers []string
	for _, status := range slices.Sorted(maps.Keys(statuses)) {
		answers = append(answers, fmt.Sprintf("%d × %s", statuses[status], status))
	}
	return []any{fmt.Sprintf("%s (%d clients)", kind.name, c.clientsFor(kind)), strings.Join(answers, ", "), quantile(times, 0.5), quantile(times, 0.99)}
}

func (c cluster) clientsFor(kind misfit) int {
	return max(1, int(float64(kind.clients)*min(1, c.scale)))
}

// rawPost reads the answer while it is still writing, and may declare more than it sends.
func (c cluster) rawPost(ctx context.Context, kind misfit, body []byte) string {
	conn := must(new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(c.URL, "http://")))
	defer conn.Close()
	head := fmt.Appendf(nil, "POST /v1/series/checked/%s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
		kind.route, adminToken, max(kind.declared, len(body)))
	go func() { _, _ = (&net.Buffers{head, body}).WriteTo(conn) }() // a refusal may close the connection first
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "closed"
	}
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode)
}

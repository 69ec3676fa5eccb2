package main

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
)

// cost is work that is measured beside much else, at a size and at a tenth of it.
type cost struct {
	name    string
	size    int
	webhook bool
	run     func(c cluster, ctx context.Context, size int, report func(what string, figure any))
}

var costs = []cost{
	{"released numbers", 2500, false, cluster.behindReleased},
	{"refused events", 2000, true, cluster.behindRefusedEvents},
	{"series", 10_000, false, cluster.amongSeries},
	{"stored documents", 200_000, false, cluster.besideHistory},
	{"cancelled documents", 20_000, false, cluster.besideCancelled},
	{"waiting lookups", 300, false, cluster.besideWaiters},
	{"series with a held document", 2000, false, cluster.besideHeld},
}

func (b *bench) costs(ctx context.Context) {
	for _, cost := range costs {
		if !strings.Contains(cost.name, b.only) {
			continue
		}
		var table columns
		for _, sqlite := range []bool{false, true} {
			for _, size := range []int{b.size(cost.size / 10), b.size(cost.size)} {
				report := table.add(fmt.Sprint(databaseName(sqlite), " ", size))
				b.target.reset()
				b.withCluster(setup{sqlite: sqlite, webhook: cost.webhook}, func(c cluster) { cost.run(c, ctx, size, report) })
			}
		}
		printTable("Beside "+cost.name, table.rows...)
	}
}

// medianOf times work five times.
func medianOf(work func()) time.Duration {
	times := make([]time.Duration, 5)
	for i := range times {
		began := time.Now()
		work()
		times[i] = time.Since(began)
	}
	return quantile(times, 0.5)
}

// oneDocument times a submission until it is issued.
func (c cluster) oneDocument(ctx context.Context) time.Duration {
	return medianOf(func() {
		d, _, err := c.Submit(ctx, series, client.Submission{Key: fmt.Sprint(time.Now().UnixNano()), Payload: c.payload}, client.MaxWait)
		check(err)
		if d.Status != client.Issued {
			check(fmt.Errorf("the document is %s", d.Status))
		}
	})
}

// idleShare is how much of a core the node uses while nothing happens, once it has been quiet for a while.
func (c cluster) idleShare(quiet time.Duration) string {
	time.Sleep(time.Duration(float64(quiet) * c.scale))
	began, before := time.Now(), cpuTime(c.PID())
	time.Sleep(time.Duration(float64(quiet) * c.scale))
	return fmt.Sprintf("%.1f%%", 100*(cpuTime(c.PID())-before).Seconds()/time.Since(began).Seconds())
}

func (c cluster) eachKey(ctx context.Context, count int, act func(key string) (*client.Document, error)) {
	inParallel(ctx, setUpWorkers, count, func(_ context.Context, n int64) error {
		_, err := act(fmt.Sprint("order-", n))
		return err
	})
}

func (c cluster) awaitHeld(ctx context.Context, name string, count int) {
	until("they are held", func() bool { return must(c.Series(ctx, name)).Counts[client.Held] == int64(count) })
}

func (c cluster) behindReleased(ctx context.Context, count int, report func(string, any)) {
	c.submit(ctx, load{series: series, count: count, payload: []byte(rejectedPayload)})
	c.awaitHeld(ctx, series, count)
	c.eachKey(ctx, count, func(key string) (*client.Document, error) { return c.Release(ctx, series, key, "benchmark") })
	report("one document", c.oneDocument(ctx))
}

func (c cluster) behindRefusedEvents(ctx context.Context, count int, report func(string, any)) {
	c.submit(ctx, load{series: series, stem: refusedStem, count: count, payload: c.payload})
	until("they are issued", func() bool { return c.issued(ctx, series) == count })
	began := time.Now()
	c.submit(ctx, load{series: series, count: 1, payload: c.payload})
	until("the event has arrived", func() bool { return c.target.events.Load() > 0 })
	report("one good event", time.Since(began))
}

func (c cluster) amongSeries(ctx context.Context, count int, report func(string, any)) {
	inParallel(ctx, setUpWorkers, count, func(ctx context.Context, n int64) error {
		name := issuerName(int(n))
		must(c.PutSeries(ctx, name, client.Settings{Format: name + "-{n}", Searchable: []string{"/buyer"}}))
		c.submit(ctx, load{series: name, count: 1, payload: fmt.Appendf(nil, `{"buyer":"%d"}`, n)})
		return nil
	})
	load := c.signIn(ctx)
	page := func(path string, form url.Values) time.Duration { return medianOf(func() { load(path, form) }) }
	report("a document's page", page("/console/series/issuer7/document?key=order-1", nil))
	report("the overview", page("/", nil))
	report("search by number", page("/console/search", url.Values{"text": {"issuer7-1"}}))
	report("search by field", page("/console/search", url.Values{"text": {"7"}, "field": {"/buyer"}}))
	var bytes int64
	report("/metrics", medianOf(func() { bytes = c.target.get(ctx, c.URL+"/metrics") }))
	report("its size, KB", bytes/1000)
}

func (c cluster) besideHistory(ctx context.Context, count int, report func(string, any)) {
	must(c.PutSeries(ctx, "past", client.Settings{}))
	c.fill(ctx, "past", count)
	report("an export that matches nothing", medianOf(func() { check(c.ExportDocuments(ctx, "past", "csv", "2001-01-01", "2001-01-31", io.Discard)) }))
	report("another series' document", c.oneDocument(ctx))
	c.meanwhile(ctx, 20, func(ctx context.Context, _ int) error {
		_, err := c.Audit(ctx, "past", client.AuditOptions{})
		return err
	}, func() {
		time.Sleep(100 * time.Millisecond)
		report("the same during 20 audits", c.oneDocument(ctx))
		report("/readyz during them", medianOf(func() { c.target.get(ctx, c.URL+"/readyz") }))
	})
}

// meanwhile has some clients repeat a request until measure returns.
func (c cluster) meanwhile(ctx context.Context, clients int, request func(context.Context, int) error, measure func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	for i := range clients {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := request(ctx, i); ctx.Err() == nil {
					check(err)
				}
			}
		})
	}
	measure()
}

func (c cluster) besideCancelled(ctx context.Context, count int, report func(string, any)) {
	c.queueUp(ctx, load{series: series, count: count, payload: []byte(`{}`)})
	c.eachKey(ctx, count, func(key string) (*client.Document, error) { return c.Cancel(ctx, series, key, client.Cancellation{}) })
	report("the series' counts", medianOf(func() { must(c.Series(ctx, series)) }))
}

func (c cluster) besideWaiters(ctx context.Context, count int, report func(string, any)) {
	const keysEach = client.MaxPageSize
	must(c.PutSeries(ctx, "awaited", client.Settings{}))
	c.queueUp(ctx, load{series: "awaited", count: count * keysEach, payload: []byte(`{}`)})
	c.meanwhile(ctx, count, func(ctx context.Context, client int) error {
		keys := make([]string, keysEach)
		for i := range keys {
			keys[i] = fmt.Sprint("order-", client*keysEach+i+1)
		}
		time.Sleep(time.Duration(client) * 20 * time.Millisecond)
		_, err := c.GetMany(ctx, "awaited", keys, time.Minute)
		return err
	}, func() {
		time.Sleep(time.Duration(count) * 20 * time.Millisecond)
		report("the node, idle", c.idleShare(5*time.Second))
		report("another series' document", c.oneDocument(ctx))
	})
}

func (c cluster) besideHeld(ctx context.Context, count int, report func(string, any)) {
	report("the node, idle before", c.idleShare(time.Second))
	names := c.createIssuers(ctx, count, 0)
	inParallel(ctx, setUpWorkers, count, func(ctx context.Context, n int64) error {
		c.submit(ctx, load{series: names[n-1], count: 1, payload: []byte(rejectedPayload)})
		c.awaitHeld(ctx, names[n-1], 1)
		return nil
	})
	report("the node, idle", c.idleShare(10*time.Second))
}

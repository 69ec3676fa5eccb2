package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

// tenants compares a node that has one tenant with one that has many, and then lets some of those misbehave.
func (b *bench) tenants(ctx context.Context) {
	var table columns
	for _, sqlite := range []bool{false, true} {
		for _, count := range []int{1, b.size(10_000)} {
			b.target.reset()
			report := table.add(fmt.Sprint(databaseName(sqlite), " ", count))
			b.withCluster(setup{sqlite: sqlite, more: "outbound_allow: [127.0.0.0/8]"}, func(c cluster) {
				inParallel(ctx, setUpWorkers, count, func(ctx context.Context, n int64) error { return c.join(ctx, issuerName(int(n)), "/events") })
				c.amongTenants(ctx, report)
				c.besideBadTenants(ctx, report)
			})
		}
	}
	printTable("Tenants", table.rows...)
	b.seriesInFile()
}

// join gives a tenant a target, two series and a sink.
func (c cluster) join(ctx context.Context, tenant, eventsPath string) error {
	must(c.PutTarget(ctx, tenant+"-erp", client.TargetSettings{URL: c.target.URL, Headers: map[string]string{"X-Key": tenant}}, false))
	must(c.PutSeries(ctx, tenant+"-sales", client.Settings{Target: tenant + "-erp", Issuer: tenant}))
	must(c.PutSeries(ctx, tenant+"-returns", client.Settings{Target: tenant + "-erp", Issuer: tenant, Format: "R{n}"}))
	_, err := c.PutSink(ctx, tenant+"-shop", client.SinkSettings{Webhook: c.target.URL + eventsPath, Secret: testenv.WebhookSecret, Series: []string{tenant + "-*"}})
	return err
}

func (c cluster) timeRestart() time.Duration {
	check(c.Stop(syscall.SIGTERM))
	began := time.Now()
	check(c.Start())
	return time.Since(began)
}

func (c cluster) amongTenants(ctx context.Context, report func(string, any)) {
	report("ready", c.timeRestart())
	report("the node, idle", c.idleShare(5*time.Second))
	report("its memory, MiB", mebibytes(c.PID(), "VmRSS"))
	report("a document and its event", quantile(c.loneDocuments(ctx), 0.5))
}

// loneDocuments times some of the first tenant's, each from its submission until the webhook has its event.
func (c cluster) loneDocuments(ctx context.Context) []time.Duration {
	times := make([]time.Duration, c.size(100))
	for i := range times {
		time.Sleep(20 * time.Millisecond)
		began := time.Now()
		_, _, err := c.Submit(ctx, issuerName(1)+"-sales", client.Submission{Key: fmt.Sprint(awaitedStem, began.UnixNano()), Payload: c.payload}, 0)
		check(err)
		select {
		case <-c.target.awaited:
		case <-time.After(time.Minute):
			check(fmt.Errorf("the event of document %d has not arrived", i))
		}
		times[i] = time.Since(began)
	}
	return times
}

func (c cluster) besideBadTenants(ctx context.Context, report func(string, any)) {
	measure := func(what string) {
		times := c.loneDocuments(ctx)
		report("beside "+what, quantile(times, 0.5))
		report("  p99", quantile(times, 0.99))
	}
	const backlog = 2000
	c.target.sickness.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })))
	defer c.target.sickness.Store(nil)
	for tenant, eventsPath := range map[string]string{sickIssuer: "/events", "deaf": hangingPath} {
		check(c.join(ctx, tenant, eventsPath))
		c.submit(ctx, load{series: tenant + "-sales", count: backlog, payload: c.payload})
	}
	until("they are issued", func() bool { return c.issued(ctx, "deaf-sales") == backlog })
	measure("a wrong password and a webhook that hangs")

	check(c.join(ctx, "flood", "/events"))
	c.meanwhile(ctx, 8, func(background context.Context, _ int) error {
		c.submit(context.WithoutCancel(background), load{series: "flood-sales", stem: fmt.Sprint(time.Now().UnixNano()), count: client.MaxBatchDocuments, payload: c.payload})
		return nil
	}, func() {
		time.Sleep(time.Second)
		measure("8 clients that flood with batches")
	})
}

func (b *bench) seriesInFile() {
	count := b.size(2000)
	var settings strings.Builder
	for i := range count {
		fmt.Fprintf(&settings, ", %s: {target: %s, issuer: %[1]s}", issuerName(i), sharedTarget)
	}
	rows := [][]any{{"first start", "later"}}
	for _, sqlite := range []bool{false, true} {
		began := time.Now()
		b.withCluster(setup{sqlite: sqlite, moreSeries: settings.String()}, func(c cluster) {
			first := time.Since(began)
			rows = append(rows, []any{databaseName(sqlite), first, c.timeRestart()})
		})
	}
	printTable(fmt.Sprint(count, " series in the file"), rows...)
}

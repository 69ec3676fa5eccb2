package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

const (
	series       = "bench"
	sharedTarget = "bench"
	adminToken   = testenv.Token
)

// setup is one way to run gapless.
type setup struct {
	sqlite      bool
	roundTrip   time.Duration
	concurrency int
	nodes       int
	// ownTargets is how many further targets there are, all at the same URL; see issuerName.
	ownTargets int
	// webhook sends events to the target, and more is further configuration.
	webhook bool
	more    string
	// moreSeries goes on with the file's map of series.
	moreSeries string
}

// cluster is the real program with its defaults: sealed payloads, the register, and a log line for each document.
// It acts as its first node.
type cluster struct {
	*bench
	*testenv.Node
	database
	folder string
}

func (b *bench) withCluster(s setup, use func(cluster)) {
	c := cluster{bench: b, folder: must(os.MkdirTemp(b.folder, "node-"))}
	defer os.RemoveAll(c.folder)
	if !s.sqlite {
		c.database = b.newDatabase(s.roundTrip)
		defer c.drop()
	}
	if s.webhook {
		s.more += fmt.Sprintf("\nevents: [{name: hook, webhook: %q, secret: %q}]", b.target.URL+"/events", testenv.WebhookSecret)
	}
	settings := fmt.Sprintf("{url: %q, concurrency: %d}", b.target.URL, cmp.Or(s.concurrency, 64))
	targets := []string{sharedTarget + ": " + settings}
	for i := range s.ownTargets {
		targets = append(targets, issuerName(i)+": "+settings)
	}
	config := filepath.Join(c.folder, "gapless.yaml")
	check(os.WriteFile(config, fmt.Appendf(nil, "database: %q\ntargets: {%s}\nseries: {%s: {target: %s}%s}\n%s",
		c.url, strings.Join(targets, ", "), series, sharedTarget, s.moreSeries, s.more), 0o600))
	for range max(1, s.nodes) {
		node := must(testenv.NewNode(b.program, config))
		check(node.Start())
		defer func() { check(node.Stop(syscall.SIGTERM)) }()
		c.Node = cmp.Or(c.Node, node)
	}
	use(c)
}

// timed makes a contender of work on a fresh cluster.
func (b *bench) timed(s setup, work func(c cluster, ctx context.Context, size int) time.Duration) func(context.Context, int) time.Duration {
	return func(ctx context.Context, size int) (elapsed time.Duration) {
		b.withCluster(s, func(c cluster) { elapsed = work(c, ctx, size) })
		return elapsed
	}
}

// load is documents to submit in batches, with the keys stem-1 and so on.
type load struct {
	series, stem string
	date         string
	count        int
	payload      []byte
	priority     client.Priority
	// random is empty, "keys" or "uuids".
	random string
}

func (c cluster) submit(ctx context.Context, l load) {
	const size = client.MaxBatchDocuments
	inParallel(ctx, 2, (l.count+size-1)/size, func(ctx context.Context, n int64) error {
		body := []byte(`{"documents":[`)
		for i := (int(n) - 1) * size; i < min(int(n)*size, l.count); i++ {
			key, id := fmt.Sprint(cmp.Or(l.stem, "order"), "-", i+1), ""
			switch l.random {
			case "keys":
				key = uuid.NewString()
			case "uuids":
				id = uuid.NewString()
			}
			body = fmt.Appendf(body, `{"key":%q,"uuid":%q,"priority":%q,"issue_date":%q,"payload":%s},`, key, id, cmp.Or(l.priority, client.Normal), l.date, l.payload)
		}
		_, err := c.target.post(ctx, c.URL+"/v1/series/"+l.series+"/batches", append(body[:len(body)-1], "]}"...))
		return err
	})
}

func (c cluster) issued(ctx context.Context, name string) int {
	return int(must(c.Series(ctx, name)).Entries)
}

// queueUp stores documents in a series that is then paused.
func (c cluster) queueUp(ctx context.Context, l load) {
	must(c.Pause(ctx, l.series, ""))
	c.submit(ctx, l)
	c.checkpoint()
}

// drainMore times from the resume until all is recorded as issued, in a series that has issued some before.
func (c cluster) drainMore(ctx context.Context, before, documents int) (elapsed time.Duration) {
	c.queueUp(ctx, load{series: series, stem: fmt.Sprint("order", before), count: documents, payload: c.payload})
	c.profiled(ctx, func() {
		began := time.Now()
		must(c.Resume(ctx, series))
		// Counting at the target costs the node nothing. Only the last records need asking for.
		until("all is issued", func() bool { return c.target.count() >= documents && c.issued(ctx, series) == before+documents })
		elapsed = time.Since(began)
	})
	c.target.requireRun(before+1, before+documents)
	return elapsed
}

func (c cluster) drainAll(ctx context.Context, documents int) time.Duration {
	defer c.requireSoundRegister(ctx, series, documents)
	return c.drainMore(ctx, 0, documents)
}

func (c cluster) requireSoundRegister(ctx context.Context, name string, documents int) {
	if audit := must(c.Audit(ctx, name, client.AuditOptions{})); !audit.OK || audit.Entries != int64(documents) {
		check(fmt.Errorf("the audit fails: %+v", audit))
	}
}

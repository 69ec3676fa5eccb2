package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

const queueName = "torture"

const configuration = `
database: ${TORTURE_DATABASE}
lossless_failover: %t
rabbitmq: {url: %q, queue: %s}
events:
  - {name: sink, webhook: %q, secret: whsec_dG9ydHVyZS10b3J0dXJlLXRvcnR1cmU=}
targets:
%s`

// cluster is the real parts. Each node reaches the primary through a wire of its own, and the last through PgBouncer
// before that.
type cluster struct {
	primary, standby *database
	broker           *testenv.Rabbit
	pooler           *testenv.PgBouncer
	nodes            []*node
	configPath       string
	losslessFailover bool
	series           roster
}

func (t *torture) start(ctx context.Context, program, folder string) error {
	var servers errgroup.Group
	servers.Go(func() (err error) { t.broker, err = testenv.StartRabbit(); return err })
	servers.Go(func() (err error) { t.primary, err = startPrimary(); return err })
	logs := cmp.Or(t.logs, folder)
	if err := errors.Join(servers.Wait(), os.MkdirAll(logs, 0o750)); err != nil {
		return err
	}
	t.configPath = filepath.Join(folder, "gapless.yaml")
	for i := range nodeCount {
		n, err := newNode(program, t.configPath, filepath.Join(logs, fmt.Sprintf("node-%d.log", i)), t.primary.Port)
		if err != nil {
			return err
		}
		t.nodes = append(t.nodes, n)
	}
	pooled := t.nodes[nodeCount-1]
	var err error
	if t.pooler, err = testenv.StartPgBouncer(pooled.wire.port); err != nil {
		return err
	}
	pooled.databaseURL = databaseURL(t.pooler.Port) + "&default_query_exec_mode=exec"
	err = t.configure(ctx, true)
	if err != nil {
		return err
	}
	return t.createSeries(ctx)
}

func databaseURL(port int) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
}

// configure starts each node in turn with these settings, after a clean stop if it runs.
func (t *torture) configure(ctx context.Context, losslessFailover bool) error {
	settings := fmt.Appendf(nil, configuration, losslessFailover, t.broker.URL(), queueName, t.sink.URL, t.series.targets(t.target.URL))
	if err := os.WriteFile(t.configPath, settings, 0o600); err != nil {
		return err
	}
	t.losslessFailover = losslessFailover
	for _, n := range t.nodes {
		if err := n.stop(syscall.SIGTERM); err != nil {
			return err
		} else if err := n.start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// anyNode may be down or frozen, as behind a load balancer that has not noticed.
func (c *cluster) anyNode() *client.Client { return c.nodes[rand.IntN(nodeCount)].Client }

func (c *cluster) stopNodes() (err error) {
	for _, n := range c.nodes {
		err = errors.Join(err, n.stop(syscall.SIGTERM))
	}
	return err
}

func (c *cluster) close() {
	for _, n := range c.nodes {
		_ = n.stop(syscall.SIGKILL) // only a run that has failed leaves one running
		n.wire.Stop()
	}
	if c.pooler != nil {
		c.pooler.Remove()
	}
	if c.broker != nil {
		c.broker.Remove()
	}
	for _, d := range []*database{c.standby, c.primary} {
		if d != nil {
			d.disk.Remove()
		}
	}
}

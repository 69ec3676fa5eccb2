package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

// compareAudits times an audit and each export of one register, each on a fresh node, and reads its peak memory.
func (b *bench) compareAudits(ctx context.Context, documents int) error {
	b.payload = []byte(`{}`) // neither reads payloads
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d numbers\t\tseconds\tnode's peak MiB\n", documents)
	for _, database := range []string{"PostgreSQL", "SQLite"} {
		if err := b.withNode(setup{postgres: database == "PostgreSQL", target: "local"}, func(node *testenv.Node) error {
			err := b.queue(ctx, node, documents)
			if err == nil {
				_, err = node.Get(ctx, series, fmt.Sprint("order-", documents-1), client.MaxWait)
			}
			for _, task := range []string{"audit", "jsonl", "csv", "xlsx"} {
				if err = errors.Join(err, node.Stop(syscall.SIGTERM), node.Start()); err != nil {
					return err
				}
				began := time.Now()
				err = auditOrExport(ctx, node, task, documents)
				fmt.Fprintf(table, "%s\t%s\t%.1f\t%s\n", database, task, time.Since(began).Seconds(), peakMiB(node.PID()))
			}
			return err
		}); err != nil {
			return err
		}
	}
	return table.Flush()
}

func auditOrExport(ctx context.Context, node *testenv.Node, task string, documents int) error {
	if task != "audit" {
		return node.Export(ctx, series, task, io.Discard)
	}
	return checkAudit(ctx, node, documents)
}

func checkAudit(ctx context.Context, node *testenv.Node, documents int) error {
	audit, err := node.Audit(ctx, series, client.AuditOptions{})
	if err == nil && (!audit.OK || audit.Entries != int64(documents)) {
		err = fmt.Errorf("the audit fails: %+v", audit)
	}
	return err
}

// peakMiB needs Linux.
func peakMiB(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return "unknown"
	}
	kib, _ := strconv.Atoi(string(match[1]))
	return strconv.Itoa(kib >> 10)
}

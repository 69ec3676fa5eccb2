package process_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func daysAgo(days int) string { return time.Now().UTC().AddDate(0, 0, -days).Format(time.DateOnly) }

func archivingConfig(databaseURL, archive string) string {
	return fmt.Sprintf("database: %q\narchive: %s\nseries: {invoices: {backdate_days: 60}}", databaseURL, archive)
}

func TestNodesThatAreKilledWhileTheyArchiveLoseNothing(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		const days, perDay = 12, 300
		ctx, config := t.Context(), newShell(t).write("gapless.yaml", archivingConfig(databaseURL, `{url: "file://old"}`))
		victim, other := startNode(t, config), startNode(t, config)
		for day := days; day > 0; day-- {
			batch := make([]client.Submission, perDay)
			for i := range batch {
				batch[i] = submission(fmt.Sprint(day, "-", i))
				batch[i].IssueDate = daysAgo(day)
			}
			Must(other.SubmitBatch(ctx, "invoices", batch))(t)
		}
		Eventually(t, "all are issued", func() bool { return Must(other.Series(ctx, "invoices"))(t).Counts[client.Issued] == days*perDay })
		before := Must(other.Audit(ctx, "invoices", client.AuditOptions{Payloads: true}))(t)

		began := time.Now()
		Must(victim.Archive(ctx, "invoices", daysAgo(days-1)))(t)
		oneDay := time.Since(began)
		for day := days - 2; day > 0; day-- {
			var racers sync.WaitGroup
			racers.Go(func() { _, _ = victim.Archive(ctx, "invoices", daysAgo(day)) })
			if day%3 == 0 {
				racers.Go(func() {
					if _, err := other.Archive(ctx, "invoices", daysAgo(day)); err != nil {
						t.Error(err)
					}
				})
			}
			time.Sleep(rand.N(oneDay))
			_ = victim.Stop(syscall.SIGKILL)
			racers.Wait()
			Equal(t, "the audit after a kill", Must(other.Audit(ctx, "invoices", client.AuditOptions{}))(t).OK, true)
			Check(t, victim.Start())
		}
		Equal(t, "left behind", Must(victim.Archive(ctx, "invoices", daysAgo(0)))(t).LeftCount, 0)
		after := Must(other.Audit(ctx, "invoices", client.AuditOptions{Payloads: true}))(t)
		Equal(t, "the audit", []any{after.OK, after.Head, after.Counters, *after.Payloads}, []any{true, before.Head, before.Counters, *before.Payloads})
	})
}

func TestAnArchiveInS3WithObjectLocks(t *testing.T) {
	t.Parallel()
	sh, server := newShell(t), OwnS3(t)
	sh.write("gapless.yaml", archivingConfig("", fmt.Sprintf("{url: 's3://%s/gapless', endpoint: %q}", S3Bucket, server.Endpoint)))
	sh.write("old.jsonl", fmt.Sprintf(`{"key":"a","issue_date":%[1]q,"payload":{"name":"Ayşe"}}`+"\n"+`{"key":"b","issue_date":%[1]q,"payload":{}}`, daysAgo(5)))
	sh.write("new.jsonl", `{"key":"c","payload":{}}`)
	sh.env = []string{"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=wrong"}
	sh.says(0, "issue old.jsonl", "2 new documents")
	sh.says(1, "archive --before "+daysAgo(1), "00000001.segment", "signature")

	sh.env[1] = "AWS_SECRET_ACCESS_KEY=" + S3SecretKey
	sh.says(0, "archive --before "+daysAgo(1), "Archived 2 documents in 1 segment")
	sh.says(0, "get a --payload", "Ayşe")
	sh.says(0, "erase a")
	sh.says(0, "archive --before "+daysAgo(1), "Archived 1 document in 1 segment")
	sh.says(1, "get a --payload", "has been erased")
	sh.says(0, "verify --payloads", "no gap and no duplicate")
	sh.says(0, "export --bundle all.zip")
	sh.says(0, "verify --file all.zip", "no gap and no duplicate")

	sh.says(0, "issue old.jsonl", "not audited, because that reads the whole archive")
	sh.says(0, "series show invoices", "archived before", daysAgo(1))

	server.Crash()
	sh.says(1, "get b", "00000001.segment", "cannot be read")
	sh.says(0, "issue old.jsonl", "2 documents issued before", "not audited")
	sh.says(0, "issue new.jsonl", "1 new document")
	sh.write("former.csv", "key,number,issue_date\nd,4,"+daysAgo(0))
	sh.says(0, "import former.csv", "1 document", "not audited")
}

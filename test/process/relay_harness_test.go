package process_test

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/gapless/gapless/internal/testenv"
)

// producer is an application's database, with an intake queue of its own.
type producer struct {
	*shell
	db            *sql.DB
	source, queue string
	rabbit        *Rabbit
}

func newProducer(t *testing.T, rabbit *Rabbit, server any) *producer {
	t.Helper()
	p := &producer{shell: newShell(t), rabbit: rabbit, queue: rand.Text()}
	switch server := server.(type) {
	case *Postgres:
		p.source = Must(server.NewDatabase())(t)
		p.db = Must(sql.Open("pgx", p.source))(t)
	case *MariaDB:
		p.source = Must(server.NewDatabase())(t)
		p.db = Must(server.Open(path.Base(p.source)))(t)
	}
	t.Cleanup(func() { _ = p.db.Close() })
	p.env = []string{"GAPLESS_RELAY_SOURCE=" + p.source, "GAPLESS_RABBITMQ_URL=" + rabbit.URL()}
	return p
}

func onBothProducers(t *testing.T, test func(*testing.T, *producer)) {
	t.Helper()
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newProducer(t, servers.Rabbit(t), servers.Postgres(t)))
	})
	t.Run("mariadb", func(t *testing.T) {
		t.Parallel()
		test(t, newProducer(t, servers.Rabbit(t), servers.MariaDB(t)))
	})
}

func pickFor[T any](p *producer, postgres, mariaDB T) T {
	if strings.HasPrefix(p.source, "mysql") {
		return mariaDB
	}
	return postgres
}

func (p *producer) exec(statements string) {
	p.t.Helper()
	Must(p.db.ExecContext(p.t.Context(), statements))(p.t)
}

// begin runs statements in a transaction, and leaves it open.
func (p *producer) begin(statements string) *sql.Tx {
	p.t.Helper()
	tx := Must(p.db.BeginTx(p.t.Context(), nil))(p.t)
	Must(tx.ExecContext(p.t.Context(), statements))(p.t)
	return tx
}

func (p *producer) count(rows string) (count int) {
	p.t.Helper()
	Check(p.t, p.db.QueryRowContext(p.t.Context(), "SELECT count(*) FROM "+rows).Scan(&count))
	return count
}

func (p *producer) createOutbox(flags ...string) {
	p.t.Helper()
	ddl, _ := p.run(0, append([]string{"relay", "--print-ddl"}, flags...)...)
	p.exec(ddl)
}

// insertRows is the statement that adds the rows from first to last, each with its id as its payload.
func insertRows(first, last int) string {
	var values []string
	for id := first; id <= last; id++ {
		values = append(values, fmt.Sprintf("(%d, '%[1]d')", id))
	}
	return "INSERT INTO outbox (id, payload) VALUES " + strings.Join(values, ", ")
}

func (p *producer) awaitAllPublished() {
	p.t.Helper()
	Eventually(p.t, "every row is published", func() bool { return p.count("outbox WHERE published_at IS NULL") == 0 })
}

func (p *producer) relayOnce(status int, flags ...string) (log string) {
	p.t.Helper()
	_, log = p.run(status, append([]string{"relay", "--once", "--queue", p.queue}, flags...)...)
	return log
}

// take empties a queue, and returns its messages' ids and bodies.
func (p *producer) take(queue string) (ids, bodies []string) {
	p.t.Helper()
	conn := Must(amqp.Dial(p.rabbit.URL()))(p.t)
	defer conn.Close()
	channel := Must(conn.Channel())(p.t)
	// A last message of the test's own tells when the queue has been read.
	Check(p.t, channel.PublishWithContext(p.t.Context(), "", queue, false, false, amqp.Publishing{Type: "end"}))
	for delivery := range Must(channel.Consume(queue, "", true, false, false, false, nil))(p.t) {
		if delivery.Type == "end" {
			break
		}
		ids, bodies = append(ids, delivery.MessageId), append(bodies, string(delivery.Body))
	}
	return ids, bodies
}

// relayProcess is a running "gapless relay".
type relayProcess struct {
	t       *testing.T
	process *exec.Cmd
	logPath string
}

func (p *producer) startRelay(flags ...string) *relayProcess {
	p.t.Helper()
	r := &relayProcess{t: p.t, logPath: filepath.Join(p.folder, rand.Text())}
	log := Must(os.Create(r.logPath))(p.t)
	defer log.Close()
	r.process = p.command(append([]string{"relay", "--queue", p.queue, "--poll", "20ms"}, flags...)...)
	r.process.Stderr = log
	Check(p.t, r.process.Start())
	p.t.Cleanup(func() {
		_ = r.process.Wait() // the test's context has killed it
		if p.t.Failed() {
			p.t.Logf("the relay's log:\n%s", r.log())
		}
	})
	return r
}

func (r *relayProcess) log() string { return string(Must(os.ReadFile(r.logPath))(r.t)) }

func (r *relayProcess) awaitLog(part string) {
	r.t.Helper()
	Eventually(r.t, "the relay logs "+part, func() bool { return strings.Contains(r.log(), part) })
}

func (r *relayProcess) signal(signal syscall.Signal) {
	r.t.Helper()
	Check(r.t, r.process.Process.Signal(signal))
}

// stop demands a clean exit, and a log of JSON lines without the broker's password.
func (r *relayProcess) stop() {
	r.t.Helper()
	r.awaitLog("relaying")
	r.signal(syscall.SIGTERM)
	Check(r.t, r.process.Wait())
	for line := range strings.Lines(r.log()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "guest") {
			r.t.Errorf("the relay logged %s", line)
		}
	}
}

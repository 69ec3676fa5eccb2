package process_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// requireRows demands that the messages are the rows from 1 to last, each at least once.
func requireRows(t *testing.T, ids []string, last int) {
	t.Helper()
	var want []string
	for id := range last {
		want = append(want, strconv.Itoa(id+1))
	}
	Equal(t, "rows", slices.Compact(slices.Sorted(slices.Values(ids))), slices.Sorted(slices.Values(want)))
}

// startStuckRelay returns a relay that has published the rows 1 to 10 and holds their locks. It cannot mark them
// until the test calls release.
func (p *producer) startStuckRelay(flags ...string) (relay *relayProcess, release func()) {
	p.t.Helper()
	return p.startStuckRelayOn(insertRows(1, 10), flags...)
}

func (p *producer) startStuckRelayOn(insert string, flags ...string) (relay *relayProcess, release func()) {
	p.t.Helper()
	p.exec("CREATE TABLE gate (passed int); INSERT INTO gate VALUES (0)")
	p.exec(pickFor(p, `CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE gate SET passed = 1; RETURN NEW; END';
		CREATE TRIGGER pass BEFORE UPDATE ON outbox FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION pass()`,
		"CREATE TRIGGER pass BEFORE UPDATE ON outbox FOR EACH ROW IF NEW.id = 1 THEN UPDATE gate SET passed = 1; END IF"))
	gate := p.begin("UPDATE gate SET passed = 2")
	p.exec(insert)
	relay = p.startRelay(flags...)
	Eventually(p.t, "the relay is marking its batch", func() bool {
		return p.count(pickFor(p, "pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'",
			"information_schema.processlist WHERE db = database() AND info LIKE 'UPDATE gate%'")) > 0
	})
	return relay, func() { Check(p.t, gate.Rollback()) }
}

func TestRelayKilledMidBatchLosesNothing(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		p.createOutbox()
		doomed, release := p.startStuckRelay()
		// Neither the producer nor other relays wait for the stuck one, and those share the rows without overlap.
		second, third := p.startRelay("--batch", "7"), p.startRelay("--batch", "7")
		second.awaitLog("relaying")
		third.awaitLog("relaying")
		p.exec(insertRows(11, 300))
		Eventually(t, "only the locked rows are left", func() bool { return p.count("outbox WHERE published_at IS NULL") == 10 })
		ids, _ := p.take(p.queue)
		requireRows(t, ids, 300)
		Equal(t, "messages", len(ids), 300)

		doomed.signal(syscall.SIGKILL)
		release()
		p.awaitAllPublished()
		second.stop()
		third.stop()
		ids, _ = p.take(p.queue)
		requireRows(t, ids, 10)
	})
}

func TestFrozenRelayLosesItsRows(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		p.createOutbox()
		frozen, release := p.startStuckRelay("--lock-timeout", "2s")
		frozen.signal(syscall.SIGSTOP)
		release()
		other := p.startRelay()
		p.awaitAllPublished()
		other.stop()

		frozen.signal(syscall.SIGCONT)
		p.exec(insertRows(11, 11))
		p.awaitAllPublished()
		frozen.stop()
		ids, _ := p.take(p.queue)
		requireRows(t, ids, 11)
	})
}

func TestRelayPublishesLateCommitsAndNoRollbacks(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		p.createOutbox()
		late, undone := p.begin(insertRows(1, 1)), p.begin(insertRows(2, 2))
		p.exec(insertRows(3, 4))
		relay := p.startRelay()
		p.awaitAllPublished()
		Check(t, undone.Rollback())
		Check(t, late.Commit())
		p.awaitAllPublished()
		relay.stop()
		ids, _ := p.take(p.queue)
		Equal(t, "messages", ids, []string{"3", "4", "1"})
	})
}

func TestRelayWaitsOutTheBrokerAndTheDatabase(t *testing.T) {
	t.Parallel()
	rabbit, postgres, mariaDB := OwnRabbit(t), OwnPostgres(t), OwnMariaDB(t)
	producers := []*producer{newProducer(t, rabbit, postgres), newProducer(t, rabbit, mariaDB)}
	var relays []*relayProcess
	for _, p := range producers {
		p.db.SetMaxIdleConns(0) // none survives the crash
		p.createOutbox()
		p.exec(insertRows(1, 500))
		relays = append(relays, p.startRelay("--batch", "5", "--retention", "0"))
	}
	for _, p := range producers {
		Eventually(t, "the relay is under way", func() bool { return p.count("outbox WHERE published_at IS NOT NULL") > 0 })
	}

	rabbit.Crash()
	for i, p := range producers {
		p.exec(insertRows(501, 600))
		relays[i].awaitLog("the broker is unavailable")
	}
	Check(t, rabbit.Start())
	for _, relay := range relays {
		relay.awaitLog("the broker is back")
	}

	postgres.Crash()
	mariaDB.Crash()
	for _, relay := range relays {
		relay.awaitLog("the database is unavailable")
	}
	Check(t, postgres.Start())
	Check(t, mariaDB.Start())
	for i, p := range producers {
		p.exec(insertRows(601, 610))
		p.awaitAllPublished()
		relays[i].awaitLog("the database is back")
		relays[i].stop()
		ids, _ := p.take(p.queue)
		requireRows(t, ids, 610)
		Equal(t, "lines about an outage", strings.Count(relays[i].log(), "is unavailable"), 2)
	}
}

func TestRelayTakesAnyIDAndPayloadType(t *testing.T) {
	const uuid, hex, object = "00ff5c27-89ab-4def-8123-456789abcdef", "00ff5c2789ab4def8123456789abcdef", `{"b":1.10,  "a":"ş"}`
	type shape struct{ idType, id, messageID, payloadType, payload, body string }
	onBothProducers(t, func(t *testing.T, p *producer) {
		native := shape{"uuid", "'" + uuid + "'", uuid, "json", "'" + object + "'", object}
		// MySQL has no type for a UUID, and rewrites JSON.
		if pickFor(p, false, true) && p.count("DUAL WHERE VERSION() LIKE '%MariaDB%'") == 0 {
			native.idType, native.body = "char(36)", `{"a": "ş", "b": 1.1}`
		}
		for i, s := range append(pickFor(p, []shape{
			{"bytea", `'\x` + hex + "'", uuid, "bytea", `'\xff0041'`, "\xff\x00A"},
			{"numeric", "18446744073709551615", "18446744073709551615", "jsonb", `'{"a": 1}'`, `{"a": 1}`},
		}, []shape{
			{"binary(16)", "x'" + hex + "'", uuid, "blob", "x'ff0041'", "\xff\x00A"},
			{"bigint unsigned", "18446744073709551615", "18446744073709551615", "text", "''", ""},
		}),
			native,
			shape{"varchar(40)", "'o''ş?$1'", "o'ş?$1", "text", "'not JSON'", "not JSON"},
		) {
			table := fmt.Sprint("outbox", i)
			p.exec(fmt.Sprintf("CREATE TABLE %s (id %s PRIMARY KEY, payload %s, created_at date, published_at timestamp NULL)", table, s.idType, s.payloadType))
			p.exec(fmt.Sprintf("INSERT INTO %s (id, payload) VALUES (%s, %s)", table, s.id, s.payload))
			p.relayOnce(0, "--table", table)
			ids, bodies := p.take(p.queue)
			Equal(t, s.idType, ids, []string{s.messageID})
			Equal(t, s.payloadType, bodies, []string{s.body})
			Equal(t, "pending rows", p.count(table+" WHERE published_at IS NULL"), 0)
		}
	})
}

func TestRelayOrdersRoutesAndPassesPoisonRows(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		p.createOutbox()
		p.exec(pickFor(p, "ALTER TABLE outbox ALTER payload DROP NOT NULL", "ALTER TABLE outbox MODIFY payload longtext"))
		// As floating point, the last two ids are equal.
		p.exec(fmt.Sprintf(`INSERT INTO outbox (id, created_at, payload) VALUES
			(1, '2026-01-01', NULL), (2, '2026-01-01', repeat('secret', %d)), (3, '2026-01-03', '{"payload": {"priority": "interactive"}}'),
			(9, '2026-01-02', '{}'), (10, '2026-01-02', '{}'), (11, '2026-01-02', '{"priority": "interactive"}'),
			(9007199254740992, '2026-01-01', NULL), (9007199254740993, '2026-01-04', '{}')`, RabbitMaxMessage/5))
		log := p.relayOnce(1, "--batch", "2")
		Contains(t, log, `"id":"1","error":"the payload is NULL"`, `"id":"2","error":"RabbitMQ refuses`, `"poison_rows":3`)
		Equal(t, "the log shows a payload", strings.Contains(log, "secret"), false)
		ids, _ := p.take(p.queue)
		Equal(t, "messages", ids, []string{"9", "10", "3", "9007199254740993"})
		ids, _ = p.take(p.queue + ".interactive")
		Equal(t, "interactive messages", ids, []string{"11"})
		Equal(t, "pending rows", p.count("outbox WHERE published_at IS NULL"), 3)
	})
}

func TestRelayPrunesOnlyOldPublishedRows(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		p.createOutbox()
		p.exec(insertRows(1, 12))
		p.exec("UPDATE outbox SET created_at = '2001-01-01'; UPDATE outbox SET published_at = '2001-01-02' WHERE id <= 10")
		p.relayOnce(0, "--retention", "0")
		Equal(t, "rows kept for ever", p.count("outbox"), 12)
		p.relayOnce(0, "--retention", "1h", "--batch", "3")
		Equal(t, "old rows", p.count("outbox WHERE id <= 10"), 0)
		Equal(t, "rows published just now", p.count("outbox"), 2)
	})
}

func TestRelayWritesPublishedAtInUTCWhateverTheServersZone(t *testing.T) {
	t.Parallel()
	p := newProducer(t, servers.Rabbit(t), servers.MariaDB(t))
	Equal(t, "the server is not in UTC", p.count("DUAL WHERE NOW() <> UTC_TIMESTAMP()"), 1)
	p.createOutbox()
	p.exec("ALTER TABLE outbox ADD stamped timestamp(6) NULL, ADD local_time datetime(6) NULL; " + insertRows(1, 1))
	p.relayOnce(0)
	p.relayOnce(0, "--published-at-column", "stamped")
	p.relayOnce(0, "--published-at-column", "local_time", "--source", p.source+"?time_zone=%27%2B03:00%27")
	Equal(t, "a datetime", p.count("outbox WHERE published_at BETWEEN created_at AND UTC_TIMESTAMP(6)"), 1)
	Equal(t, "a timestamp", p.count("outbox WHERE stamped BETWEEN created_at + INTERVAL 3 HOUR AND NOW(6)"), 1)
	Equal(t, "in the URL's zone", p.count("outbox WHERE local_time BETWEEN stamped AND NOW(6)"), 1)

	p.exec("UPDATE outbox SET published_at = UTC_TIMESTAMP() - INTERVAL 1 HOUR")
	p.relayOnce(0, "--retention", "2h")
	Equal(t, "rows within the retention", p.count("outbox"), 1)
}

func TestRelayMapsNamesAndAStatusColumn(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		quoted := strings.NewReplacer("~", pickFor(p, `"`, "`"), "SHOP", p.queue).Replace
		table := quoted("~SHOP~.~Out box~")
		p.exec(quoted("CREATE SCHEMA ~SHOP~; CREATE TABLE " + table + " (~key~ int PRIMARY KEY, ~a~~b~ text, ~order~ date, state varchar(9))"))
		p.exec("INSERT INTO " + table + ` VALUES (1, 'a', '2001-01-01', 'sent'), (2, 'b', '2001-01-01', 'failed'), (3, 'c', CURRENT_DATE, 'pending')`)
		p.relayOnce(0, "--table", p.queue+".Out box", "--id-column", "key", "--payload-column", quoted("a~b"), "--created-at-column", "order",
			"--status-column", "state", "--published-value", "sent")
		_, bodies := p.take(p.queue)
		Equal(t, "messages", bodies, []string{"c"})
		Equal(t, "sent rows", p.count(table+" WHERE state = 'sent'"), 1)
		Equal(t, "rows", p.count(table), 2)

		p.createOutbox("--status-column", "status")
		p.exec(insertRows(1, 2))
		p.relayOnce(0, "--status-column", "status")
		Equal(t, "marked rows", p.count("outbox WHERE status = 'published' AND published_at IS NOT NULL"), 2)
	})
}

func TestRelayNamesMistakes(t *testing.T) {
	onBothProducers(t, func(t *testing.T, p *producer) {
		p.createOutbox()
		for _, flag := range []string{"--table", "--payload-column", "--published-at-column", "--status-column"} {
			Contains(t, p.relayOnce(2, flag, "mistyped"), "mistyped")
		}
		Contains(t, p.relayOnce(2, "--source", strings.Replace(p.source, "/db", "/mistyped", 1)), "mistyped")
		Equal(t, "the password is shown", strings.Contains(p.relayOnce(2, "--source", strings.Replace(p.source, "@", ":4711%@", 1)), "4711"), false)

		// Marking the first row by this column would mark the second, which was never published.
		p.exec("INSERT INTO outbox (payload) VALUES ('same'), ('same')")
		Contains(t, p.relayOnce(2, "--id-column", "payload", "--batch", "1"), "must be unique")
		Equal(t, "pending rows", p.count("outbox WHERE published_at IS NULL"), 2)
	})
}

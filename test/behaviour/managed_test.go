package behaviour_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAPostgresWithoutItsTimelineIssuesAndStillNoticesARestore(t *testing.T) {
	t.Parallel()
	for name, withhold := range map[string]string{
		"forbidden": `REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC`,
		"missing":   `ALTER FUNCTION pg_walfile_name RENAME TO gone`,
		"unsupported": `ALTER FUNCTION pg_walfile_name RENAME TO gone;
			CREATE FUNCTION pg_walfile_name(pg_lsn) RETURNS text LANGUAGE plpgsql AS 'BEGIN RAISE feature_not_supported; END'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, role := servers.Postgres(t), "r"+strings.ToLower(rand.Text())
			Check(t, errors.Join(Exec(server.URL("postgres"), `CREATE ROLE `+role+` LOGIN`), Exec(server.URL("postgres"), `CREATE DATABASE `+role+` OWNER `+role)))
			w := newWorld(t, strings.Replace(server.URL(role), "postgres@", role+"@", 1))
			// The first has a timeline on record when it loses the function, and the others never had one.
			if name == "forbidden" {
				w.start(client.Settings{})
			}
			Check(t, Exec(server.URL(role), withhold))
			if name == "forbidden" {
				w.restart()
			} else {
				w.start(client.Settings{})
			}
			Equal(t, "number", w.issue(order("a")), "1")
			Contains(t, w.log.String(), "does not report its timeline")

			w.tamper(`UPDATE installation SET lineage = 'backup'`)
			w.restart()
			w.awaitHalt("restored backup")
		})
	}
}

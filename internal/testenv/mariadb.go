package testenv

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	_ "github.com/go-sql-driver/mysql" // the driver
)

// MariaDB is a private server on a free loopback port. Its user is root, with no password, and its zone is not UTC.
// It is MySQL if GAPLESS_TEST_MYSQL names a mysqld.
type MariaDB struct {
	daemon
	Port int

	program string
	// own are the options that only one of the two takes.
	own       []string
	databases atomic.Int64
}

// StartMariaDB makes a new data folder and starts a server on it.
func StartMariaDB() (*MariaDB, error) {
	m := &MariaDB{program: os.Getenv("GAPLESS_TEST_MYSQL"), own: []string{"--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=16M"}}
	install, installOptions := m.program, []string{"--initialize-insecure"}
	var err error
	if m.program == "" {
		m.own, installOptions = []string{"--innodb-log-file-size=16M"}, []string{"--auth-root-authentication-method=normal", "--skip-test-db"}
		if install, err = findProgram("MariaDB", "mariadb-install-db"); err != nil {
			return nil, err
		}
		if m.program, err = findProgram("MariaDB", "mariadbd", "/usr/sbin/mariadbd"); err != nil {
			return nil, err
		}
	}
	if m.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if m.home, err = os.MkdirTemp("", "gapless-mariadb-"); err != nil {
		return nil, err
	}
	if err = m.run(install, m.options(installOptions...)...); err == nil {
		err = m.Start()
	}
	if err != nil {
		m.Remove()
		return nil, err
	}
	return m, nil
}

func (m *MariaDB) options(more ...string) []string {
	// A commit survives a killed server, though not a power cut, which no test causes.
	options := append([]string{"--no-defaults", "--datadir=" + m.path("data"), "--tmpdir=" + m.home, "--innodb-flush-log-at-trx-commit=2"}, m.own...)
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	return append(options, more...)
}

// Start starts the server, and waits until it takes connections.
func (m *MariaDB) Start() error {
	// MySQL takes a killed server that has not been reaped yet for a running one.
	_ = os.Remove(m.path("data/server.sock.lock"))
	return m.start(killServer, func() error { return m.exec("SELECT 1") }, m.program,
		m.options("--bind-address=127.0.0.1", "--port="+strconv.Itoa(m.Port), "--socket=server.sock", "--character-set-server=utf8mb4", "--default-time-zone=+03:00")...)
}

// NewDatabase returns the mysql:// URL of an empty database.
func (m *MariaDB) NewDatabase() (string, error) {
	name := fmt.Sprintf("db%d", m.databases.Add(1))
	return "mysql://root@" + loopback(m.Port) + "/" + name, m.exec("CREATE DATABASE " + name)
}

// Open connects to a database of the server, or with "" to none. One call may hold several statements.
func (m *MariaDB) Open(database string) (*sql.DB, error) {
	return sql.Open("mysql", "root@tcp("+loopback(m.Port)+")/"+database+"?multiStatements=true")
}

func (m *MariaDB) exec(statement string) error {
	db, err := m.Open("")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

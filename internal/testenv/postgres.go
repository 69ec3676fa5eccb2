// Package testenv starts the real parts that tests and benchmarks run against, and simulates the outside target.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// Postgres is a private server on a free loopback port.
type Postgres struct {
	daemon
	Port int

	bin       string
	settings  []string
	databases atomic.Int64
}

// StartPostgres makes a new cluster and starts it with the given name=value settings.
func StartPostgres(settings ...string) (*Postgres, error) {
	p, err := newPostgres(settings)
	if err != nil {
		return nil, err
	}
	if err = p.Run("initdb", "--pgdata", p.dataDir(), "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"); err == nil {
		err = p.Start()
	}
	if err != nil {
		p.Remove()
	}
	return p, err
}

// StartStandby starts a streaming replica of the server.
func (p *Postgres) StartStandby() (*Postgres, error) {
	standby, err := newPostgres(p.settings)
	if err != nil {
		return nil, err
	}
	if err = standby.Run("pg_basebackup", "--dbname", p.URL("postgres"), "--pgdata", standby.dataDir(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"); err == nil {
		err = standby.Start()
	}
	if err != nil {
		standby.Remove()
	}
	return standby, err
}

func newPostgres(settings []string) (*Postgres, error) {
	p := &Postgres{settings: settings}
	var err error
	if p.bin, err = findPostgres(); err != nil {
		return nil, err
	}
	if p.Port, err = FreePort(); err != nil {
		return nil, err
	}
	return p, p.makeUnprivilegedHome("gapless-postgres-")
}

func findPostgres() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	// Debian keeps them off the PATH.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(slices.Max(found)), nil
	}
	return "", fmt.Errorf("PostgreSQL's initdb was %w", ErrNotInstalled)
}

func (p *Postgres) dataDir() string { return p.path("data") }

// Path names a file that the server's programs may write.
func (p *Postgres) Path(name string) string { return p.path(name) }

// Run runs one of PostgreSQL's programs as the server's owner.
func (p *Postgres) Run(program string, args ...string) error {
	return p.run(filepath.Join(p.bin, program), args...)
}

// Start starts the server, and waits until it takes connections.
func (p *Postgres) Start() error {
	args := []string{"-D", p.dataDir(), "-h", "127.0.0.1", "-p", strconv.Itoa(p.Port), "-k", ""}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	return p.start(quitServer, func() error { return Exec(p.URL("postgres"), "SELECT 1") }, filepath.Join(p.bin, "postgres"), args...)
}

// URL leads to a database of the server.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", p.Port, database)
}

// NewDatabase returns the URL of an empty database.
func (p *Postgres) NewDatabase() (string, error) {
	name := fmt.Sprintf("db%d", p.databases.Add(1))
	return p.URL(name), Exec(p.URL("postgres"), "CREATE DATABASE "+name)
}

// Exec runs statements on a connection of their own.
func Exec(url, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

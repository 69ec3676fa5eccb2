// Package testenv starts the real parts that tests and benchmarks run against, and simulates the outside target.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNoPostgres means that the server's programs are not installed.
var ErrNoPostgres = errors.New("PostgreSQL's server programs were not found; scripts/test installs them")

// Postgres is a private server on a free loopback port.
type Postgres struct {
	Port int

	bin, home string
	settings  []string
	owner     *syscall.Credential
	server    *exec.Cmd
	lifeline  io.Closer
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
	if p.home, err = os.MkdirTemp("", "gapless-postgres-"); err != nil || os.Geteuid() != 0 {
		return p, err
	}
	// The server refuses to run as root.
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, _ := strconv.ParseUint(nobody.Gid, 10, 32)
	p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return p, os.Chown(p.home, int(p.owner.Uid), int(p.owner.Gid))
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
	return "", ErrNoPostgres
}

// FreePort returns a loopback port that was free a moment ago. It lies below the range that outgoing connections
// use, so it stays free while its server is down.
func FreePort() (port int, err error) {
	for range 100 {
		port = 10000 + rand.IntN(20000)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

func (p *Postgres) dataDir() string { return filepath.Join(p.home, "data") }

// Path names a file that the server's programs may write.
func (p *Postgres) Path(name string) string { return filepath.Join(p.home, name) }

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), program, args...)
	command.Dir, command.SysProcAttr = p.home, &syscall.SysProcAttr{Credential: p.owner}
	command.Env = append(os.Environ(), "HOME="+p.home)
	return command
}

// Run runs one of PostgreSQL's programs as the server's owner.
func (p *Postgres) Run(program string, args ...string) error {
	if output, err := p.command(filepath.Join(p.bin, program), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// Start starts the server, and waits until it takes connections.
func (p *Postgres) Start() (err error) {
	// The shell crashes the server when its input closes, which also happens if this process is killed.
	args := []string{
		"-c", `"$@" >>server.log 2>&1 & read -r _; kill -QUIT $!; wait`, "sh", filepath.Join(p.bin, "postgres"),
		"-D", p.dataDir(), "-h", "127.0.0.1", "-p", strconv.Itoa(p.Port), "-k", "",
	}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	p.server = p.command("sh", args...)
	if p.lifeline, err = p.server.StdinPipe(); err == nil {
		err = p.server.Start()
	}
	if err != nil {
		p.server = nil
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = Exec(p.URL("postgres"), "SELECT 1"); err == nil {
			return nil
		}
	}
	log, _ := os.ReadFile(p.Path("server.log"))
	return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, log)
}

// Crash ends the server at once, with no checkpoint.
func (p *Postgres) Crash() {
	if p.server != nil {
		_ = p.lifeline.Close()
		_ = p.server.Wait()
		p.server = nil
	}
}

// Remove ends the server and deletes its files.
func (p *Postgres) Remove() {
	p.Crash()
	_ = os.RemoveAll(p.home)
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

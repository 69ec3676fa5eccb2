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
	"strconv"
	"syscall"
	"time"
)

// ErrNotInstalled means that a server's programs are missing.
var ErrNotInstalled = errors.New("not found; scripts/test installs it")

// The ways to crash a daemon, as shell commands. They signal its own group, which unlike a process id cannot have
// passed to another program if the server has ended.
const (
	// quitServer lets the server take its own children down.
	quitServer = "trap '' QUIT; kill -QUIT 0; wait"
	killServer = "kill -KILL 0"
)

// daemon is a server with a folder of its own, which cannot outlive this process.
type daemon struct {
	home  string
	env   []string
	owner *syscall.Credential

	shell    *exec.Cmd
	lifeline io.Closer
}

// makeUnprivilegedHome is for a server that refuses to run as root.
func (d *daemon) makeUnprivilegedHome(pattern string) (err error) {
	if d.home, err = os.MkdirTemp("", pattern); err != nil || os.Geteuid() != 0 {
		return err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, _ := strconv.ParseUint(nobody.Gid, 10, 32)
	d.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(d.home, int(d.owner.Uid), int(d.owner.Gid))
}

func (d *daemon) path(name string) string { return filepath.Join(d.home, name) }

func (d *daemon) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), program, args...) //nolint:gosec // whoever runs the tests may name a server
	command.Dir, command.SysProcAttr = d.home, &syscall.SysProcAttr{Credential: d.owner}
	command.Env = append(append(os.Environ(), "HOME="+d.home), d.env...)
	return command
}

func (d *daemon) run(program string, args ...string) error {
	if output, err := d.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, output)
	}
	return nil
}

// start runs a program, and waits until ready succeeds.
func (d *daemon) start(crash string, ready func() error, program string, args ...string) (err error) {
	// The shell crashes the server when its input closes, which also happens if this process is killed.
	script := `"$@" >>server.log 2>&1 & read -r _; ` + crash
	d.shell = d.command("sh", append([]string{"-c", script, "sh", program}, args...)...)
	d.shell.SysProcAttr.Setpgid = true
	if d.lifeline, err = d.shell.StdinPipe(); err == nil {
		err = d.shell.Start()
	}
	if err != nil {
		d.shell = nil
		return err
	}
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = ready(); err == nil {
			return nil
		}
	}
	log, _ := os.ReadFile(d.path("server.log"))
	return fmt.Errorf("%s did not start: %w\n%s", filepath.Base(program), err, log)
}

// Crash ends the server at once, with no time to save anything.
func (d *daemon) Crash() {
	if d.shell != nil {
		_ = d.lifeline.Close()
		_ = d.shell.Wait()
		d.shell = nil
	}
}

// Remove ends the server and deletes its files.
func (d *daemon) Remove() {
	d.Crash()
	_ = os.RemoveAll(d.home)
}

// findProgram returns the first of the candidates, names or paths, that exists.
func findProgram(what string, candidates ...string) (string, error) {
	for _, candidate := range candidates {
		if program, err := exec.LookPath(candidate); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s was %w", what, ErrNotInstalled)
}

// FreePort returns a loopback port that was free a moment ago. It lies below the range that outgoing connections
// use, so it stays free while its server is down.
func FreePort() (port int, err error) {
	for range 100 {
		port = 10000 + rand.IntN(20000)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// knock succeeds if something listens on a loopback port.
func knock(port int) error {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", loopback(port))
	if err != nil {
		return err
	}
	return conn.Close()
}

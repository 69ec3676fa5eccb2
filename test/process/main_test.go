// Package process_test runs the real program: as servers that are killed, and as the commands that people type.
package process_test

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

var (
	servers Servers
	program string
)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "gapless-program-")
	if err == nil {
		program, err = Build("../..", folder, raceFlags()...)
	}
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	servers.Close()
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

// raceFlags builds the program with the race detector if the tests have it. A race then ends it with status 66.
func raceFlags() []string {
	build, _ := debug.ReadBuildInfo()
	if !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return nil
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	return []string{"-race", "-gcflags=modernc.org/...=-d=checkptr=0", "-gcflags=modernc.org/sqlite/lib=-race=false"}
}

// shell is a folder in which commands are run.
type shell struct {
	t      *testing.T
	folder string
	env    []string
	stdin  string
}

func newShell(t *testing.T) *shell {
	t.Helper()
	return &shell{t: t, folder: t.TempDir()}
}

func (s *shell) write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.folder, name)
	Check(s.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return path
}

func (s *shell) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir, command.Stdin = s.folder, strings.NewReader(s.stdin)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GAPLESS_") })
	command.Env = append(command.Env, s.env...)
	return command
}

// run demands an exit status, and returns standard output and standard error.
func (s *shell) run(status int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, errOut bytes.Buffer
	command := s.command(args...)
	command.Stdout, command.Stderr = &out, &errOut
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		s.t.Fatalf("gapless %s: %v, want status %d\n%s%s", strings.Join(args, " "), err, status, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// says demands an exit status, and parts in either stream. Runs of spaces count as one.
func (s *shell) says(status int, args string, parts ...string) {
	s.t.Helper()
	stdout, stderr := s.run(status, strings.Fields(args)...)
	Contains(s.t, regexp.MustCompile(` +`).ReplaceAllString(stdout+stderr, " "), parts...)
}

func startNode(t *testing.T, config string) *Node {
	t.Helper()
	node := Must(NewNode(program, config))(t)
	Check(t, node.Start())
	t.Cleanup(func() {
		_ = node.Stop(syscall.SIGKILL)
		if log := node.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("the node's log:\n%s", log)
		} else if t.Failed() {
			t.Logf("the end of the node's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return node
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

// node is a "gapless serve" process. Unlike testenv's, it is supervised: it may be started while the database is
// away, and must never end unless it is told to.
type node struct {
	*client.Client
	wire *wire

	program, configPath, logPath, address, databaseURL string

	process *exec.Cmd
	ended   chan struct{}
	// endedAt may be read once ended is closed.
	endedAt time.Time
	// logStart is where this process's output begins in the log.
	logStart int64
}

func newNode(program, configPath, logPath string, databasePort int) (*node, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	n := &node{program: program, configPath: configPath, logPath: logPath, address: loopback(port)}
	if n.wire, err = newWire(databasePort); err != nil {
		return nil, err
	}
	n.Client, n.databaseURL = client.New("http://"+n.address, testenv.Token), databaseURL(n.wire.port)
	n.HTTPClient = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: ordersInFlight}}
	return n, nil
}

// exitFailed is the status of a node that cannot reach its database as it starts. A panic's is 2.
const exitFailed = 1

// start returns once the node answers.
func (n *node) start(ctx context.Context) error {
	var death error
	err := await(ctx, "a node has started", func() error {
		ended := n.process != nil && n.hasEnded()
		if ended && n.process.ProcessState.ExitCode() != exitFailed {
			death = n.death()
			return nil
		}
		if n.process == nil || ended {
			if err := n.launch(); err != nil {
				return err
			}
		}
		if _, err := n.ListSeries(ctx, client.Page{Limit: 1}); err != nil {
			return fmt.Errorf("%w\n%s", err, n.lastWords())
		}
		return nil
	})
	return errors.Join(err, death)
}

func (n *node) launch() error {
	log, err := os.OpenFile(n.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	n.logStart, err = log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	process := exec.CommandContext(context.Background(), n.program, "serve", "--config", n.configPath, "--listen", n.address, "--log-level", "warn")
	process.Env, process.Stderr = append(os.Environ(), "GAPLESS_ADMIN_TOKEN="+testenv.Token, "TORTURE_DATABASE="+n.databaseURL), log
	if err := process.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	n.process, n.ended = process, ended
	go func() {
		_ = process.Wait() // stop reads the status
		n.endedAt = time.Now()
		close(ended)
	}()
	return nil
}

func (n *node) hasEnded() bool {
	select {
	case <-n.ended:
		return true
	default:
		return false
	}
}

func (n *node) signal(signal syscall.Signal) error {
	err := n.process.Process.Signal(signal)
	if errors.Is(err, os.ErrProcessDone) {
		<-n.ended
		return n.death()
	}
	return err
}

// death describes a process that has ended without being told to.
func (n *node) death() error {
	return fmt.Errorf("a node has ended by itself at %s, with %s\n%s", n.endedAt.Format(time.StampMilli), n.process.ProcessState, n.lastWords())
}

// stop ends the node, if it was started. After SIGTERM it must exit with 0.
func (n *node) stop(signal syscall.Signal) error {
	if n.process == nil {
		return nil
	} else if err := n.signal(signal); err != nil {
		return err
	}
	select {
	case <-n.ended:
	case <-time.After(patience):
		return errors.New("a node does not stop")
	}
	defer func() { n.process = nil }()
	state := n.process.ProcessState
	switch {
	case signal == syscall.SIGTERM && !state.Success():
		return fmt.Errorf("a node's clean stop ended with %s\n%s", state, n.lastWords())
	case signal == syscall.SIGKILL && state.Exited():
		// It was already on its way out.
		return n.death()
	}
	return nil
}

// lastWords are the end of this process's output, or the start of its crash report.
func (n *node) lastWords() []byte {
	const most = 2000
	log, _ := os.ReadFile(n.logPath)
	log = log[min(int(n.logStart), len(log)):]
	crash := crashReport.FindIndex(log)
	if crash != nil {
		return log[crash[0]:min(crash[0]+most, len(log))]
	}
	return log[max(0, len(log)-most):]
}

var crashReport = regexp.MustCompile(`(?m)^(panic|fatal error): `)

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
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

// start returns once the node answers.
func (n *node) start(ctx context.Context) error {
	return await(ctx, "a node has started", func() error {
		if n.process == nil || n.hasEnded() {
			if err := n.launch(); err != nil {
				return err
			}
		}
		if _, err := n.Series(ctx, plain); err != nil {
			return fmt.Errorf("%w\n%s", err, n.lastWords())
		}
		return nil
	})
}

func (n *node) launch() error {
	log, err := os.OpenFile(n.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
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
		return fmt.Errorf("a node has ended by itself at %s, with %s\n%s", n.endedAt.Format(time.StampMilli), n.process.ProcessState, n.lastWords())
	}
	return err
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
	state := n.process.ProcessState
	if n.process = nil; signal == syscall.SIGTERM && !state.Success() {
		return fmt.Errorf("a node's clean stop ended with %s\n%s", state, n.lastWords())
	}
	return nil
}

// lastWords are the end of the log, or the start of a panic.
func (n *node) lastWords() []byte {
	const most = 2000
	log, _ := os.ReadFile(n.logPath)
	if at := bytes.LastIndex(log, []byte("panic: ")); at >= 0 {
		return log[at:min(at+most, len(log))]
	}
	return log[max(0, len(log)-most):]
}

package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gapless/gapless/client"
)

// Token is the admin token of every Node.
const Token = "test-token"

// Build compiles gapless from the module at root into folder, and returns the program's path.
func Build(root, folder string, flags ...string) (string, error) {
	program := filepath.Join(folder, "gapless")
	args := append(append([]string{"build", "-C", root, "-o", program}, flags...), "./cmd/gapless")
	if output, err := exec.CommandContext(context.Background(), "go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building gapless: %w\n%s", err, output)
	}
	return program, nil
}

// Node is a real "gapless serve" process. It keeps its port and its log across restarts.
type Node struct {
	*client.Client
	URL, LogPath string
	// Env is added to the environment at the next start.
	Env []string

	program, config, address string
	process                  *exec.Cmd
}

// NewNode prepares a node for a configuration file, with its log beside that.
func NewNode(program, config string) (*Node, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	n := &Node{program: program, config: config, address: "127.0.0.1:" + strconv.Itoa(port)}
	n.URL, n.LogPath = "http://"+n.address, filepath.Join(filepath.Dir(config), fmt.Sprintf("node-%d.log", port))
	n.Client = client.New(n.URL, Token)
	n.HTTPClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	return n, nil
}

// Start returns once the node answers.
func (n *Node) Start() error {
	log, err := os.OpenFile(n.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	n.process = exec.CommandContext(context.Background(), n.program, "serve", "--config", n.config, "--listen", n.address)
	n.process.Env, n.process.Stderr = append(append(os.Environ(), n.Env...), "GAPLESS_ADMIN_TOKEN="+Token), log
	if err := n.process.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err = n.ListSeries(context.Background(), client.Page{Limit: 1}); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the node did not start: %w\n%s", errors.Join(err, n.Stop(syscall.SIGKILL)), n.Log())
}

// PID is the running process's id.
func (n *Node) PID() int { return n.process.Process.Pid }

// Stop sends a signal and waits for the process to end. An exit status other than 0 is an error.
func (n *Node) Stop(signal syscall.Signal) error {
	if n.process == nil || n.process.Process == nil {
		return nil
	}
	defer func() { n.process = nil }()
	n.HTTPClient.CloseIdleConnections()
	return errors.Join(n.process.Process.Signal(signal), n.process.Wait())
}

// Log is all that the node has logged.
func (n *Node) Log() string {
	log, _ := os.ReadFile(n.LogPath)
	return string(log)
}

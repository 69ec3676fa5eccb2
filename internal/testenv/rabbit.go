package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// RabbitMaxMessage is the most bytes that a Rabbit takes in one message: little, so that exceeding it is cheap.
const RabbitMaxMessage = 4 << 20

// erlangFlags also reach the helper nodes that the server starts, none of which may leave an epmd behind.
const erlangFlags = "+S 2:2 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"

// Rabbit is a private RabbitMQ on a free loopback port.
type Rabbit struct {
	Port int

	server, epmd daemon
	program      string
}

// StartRabbit starts an empty broker: the installed one, or the rabbitmq-server that GAPLESS_TEST_RABBITMQ names.
func StartRabbit() (r *Rabbit, err error) {
	r = &Rabbit{}
	if named := os.Getenv("GAPLESS_TEST_RABBITMQ"); named != "" {
		r.program, err = exec.LookPath(named)
	} else {
		// The one on Debian's PATH is a wrapper for the system's own broker.
		r.program, err = findProgram("RabbitMQ", "/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server")
	}
	if err != nil {
		return nil, err
	}
	if r.server.home, err = os.MkdirTemp("", "gapless-rabbit-"); err != nil {
		return nil, err
	}
	if err = r.prepare(); err == nil {
		err = r.Start()
	}
	if err != nil {
		r.Remove()
		return nil, err
	}
	return r, nil
}

// prepare writes the settings, and starts the broker's own port mapper.
func (r *Rabbit) prepare() error {
	var ports [3]int
	for i := range ports {
		var err error
		if ports[i], err = FreePort(); err != nil {
			return err
		}
	}
	r.Port = ports[0]
	nodePort, epmdPort, path := ports[1], ports[2], r.server.path
	r.server.env = []string{
		// A broker in a prefix of its own has its Erlang beside it.
		"PATH=" + filepath.Dir(r.program) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"ERL_FLAGS=" + erlangFlags, "ERL_EPMD_PORT=" + strconv.Itoa(epmdPort), "ERL_CRASH_DUMP_SECONDS=0",
		fmt.Sprintf("RABBITMQ_NODENAME=gapless%d@localhost", r.Port), "RABBITMQ_DIST_PORT=" + strconv.Itoa(nodePort),
		"RABBITMQ_NODE_IP_ADDRESS=127.0.0.1", "RABBITMQ_NODE_PORT=" + strconv.Itoa(r.Port),
		"RABBITMQ_CONF_ENV_FILE=" + path("none"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + path("none.config"),
		"RABBITMQ_CONFIG_FILE=" + path("rabbitmq.config"), "RABBITMQ_CONFIG_FILES=" + path("conf.d"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + path("data"), "RABBITMQ_LOG_BASE=" + path("log"), "RABBITMQ_LOGS=-",
	}
	settings := fmt.Appendf(nil, "[{rabbit, [{max_message_size, %d}]}].\n", RabbitMaxMessage)
	epmd, err := findProgram("Erlang's epmd", filepath.Join(filepath.Dir(r.program), "epmd"), "epmd")
	if err = errors.Join(err, os.WriteFile(path("rabbitmq.config"), settings, 0o600)); err != nil {
		return err
	}
	r.epmd.home = r.server.home
	return r.epmd.start(killServer, func() error { return knock(epmdPort) }, epmd, "-address", "127.0.0.1", "-port", strconv.Itoa(epmdPort))
}

// URL leads to the broker.
func (r *Rabbit) URL() string { return "amqp://guest:guest@" + loopback(r.Port) + "/" }

// Start starts the broker with what it had stored, and waits until it takes connections.
func (r *Rabbit) Start() error {
	return r.server.start(killServer, func() error {
		conn, err := amqp.Dial(r.URL())
		if err != nil {
			return err
		}
		return conn.Close()
	}, r.program)
}

// Crash ends the broker with SIGKILL.
func (r *Rabbit) Crash() {
	r.server.Crash()
	// The broker is not this process's child, so only its port tells that it has gone.
	for deadline := time.Now().Add(Patience); knock(r.Port) == nil && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// Remove ends the broker and deletes its files.
func (r *Rabbit) Remove() {
	r.Crash()
	r.epmd.Crash()
	r.server.Remove()
}

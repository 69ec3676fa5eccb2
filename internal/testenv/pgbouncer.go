package testenv

import (
	"fmt"
	"os"
)

// PgBouncer is a private pooler in transaction mode, on a free loopback port.
type PgBouncer struct {
	daemon
	Port int

	program string
}

// StartPgBouncer pools connections to the PostgreSQL server on a loopback port, which need not be up yet.
func StartPgBouncer(serverPort int) (*PgBouncer, error) {
	program, err := findProgram("PgBouncer", "pgbouncer", "/usr/sbin/pgbouncer")
	if err != nil {
		return nil, err
	}
	b := &PgBouncer{program: program}
	if b.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if err = b.makeUnprivilegedHome("gapless-pgbouncer-"); err != nil {
		return nil, err
	}
	// By default it would wait 15 s after each failure to reach the server.
	settings := fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%d user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_login_retry = 0.2
log_connections = 0
log_disconnections = 0
`, serverPort, b.Port)
	if err = os.WriteFile(b.path("pgbouncer.ini"), settings, 0o644); err == nil { //nolint:gosec // another user may run it
		err = b.Start()
	}
	if err != nil {
		b.Remove()
		return nil, err
	}
	return b, nil
}

// Start starts the pooler, and waits until it listens.
func (b *PgBouncer) Start() error {
	return b.start(killServer, func() error { return knock(b.Port) }, b.program, "pgbouncer.ini")
}

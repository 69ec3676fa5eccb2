// Package integrator simulates Nilvera and İzibiz from their specifications; see docs/integrators.md.
// It shares no wire code with the clients, so that a mistake in one is not mirrored in the other.
package integrator

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/ubltr"
)

// The vendors.
const (
	Nilvera = "nilvera"
	Izibiz  = "izibiz"
)

// WrongSecret is refused as an API key, a user name and a password.
const WrongSecret = "wrong"

const maxBodyBytes = 32 << 20

// Simulator is one account at a vendor. Its documents outlast a restart; its sessions and settings do not.
type Simulator struct {
	http.Handler
	sandbox.FaultCounts
	// Logins counts the attempts to open a session since Open.
	Logins atomic.Int64

	faults sandbox.Faults
	db     *sql.DB

	mu          sync.Mutex
	clock       func() time.Time
	secret      string
	creditSpent bool
	// registered has the series that were registered or unregistered by name. Any other counts as registered.
	registered map[series]bool
	sessions   map[string]time.Time
}

type series struct {
	service ubltr.Kind
	prefix  string
}

// Open keeps the account's documents in the SQLite file at statePath.
func Open(ctx context.Context, vendor, statePath string, faults sandbox.Faults) (*Simulator, error) {
	s := &Simulator{faults: faults, clock: time.Now, registered: map[series]bool{}, sessions: map[string]time.Time{}}
	switch vendor {
	case Nilvera:
		s.Handler = nilvera{s}.routes()
	case Izibiz:
		s.Handler = izibiz{s}.routes()
	default:
		return nil, fmt.Errorf("there is no simulator for %q, only for %s and %s", vendor, Nilvera, Izibiz)
	}
	s.Handler = http.MaxBytesHandler(s.Handler, maxBodyBytes)
	var err error
	if s.db, err = sandbox.OpenState(ctx, statePath, ledgerSchema); err != nil {
		return nil, fmt.Errorf("opening the simulator's state in %s: %w", statePath, err)
	}
	return s, nil
}

// Close closes the file.
func (s *Simulator) Close() error { return s.db.Close() }

// SetClock replaces the clock by which deliveries advance and sessions expire.
func (s *Simulator) SetClock(now func() time.Time) { s.locked(func() { s.clock = now }) }

// RequireSecret makes secret the only API key or password that is accepted. An empty one admits any again.
func (s *Simulator) RequireSecret(secret string) { s.locked(func() { s.secret = secret }) }

// SetCreditSpent makes every send fail for lack of credit, or work again.
func (s *Simulator) SetCreditSpent(spent bool) { s.locked(func() { s.creditSpent = spent }) }

// SetRegistered adds a prefix to Nilvera's list of series, or has its sends refused. İzibiz has no such list.
func (s *Simulator) SetRegistered(kind ubltr.Kind, prefix string, registered bool) {
	s.locked(func() { s.registered[series{serviceOf(kind), prefix}] = registered })
}

// ExpireSessions ends İzibiz's sessions. Nilvera has none.
func (s *Simulator) ExpireSessions() { s.locked(func() { clear(s.sessions) }) }

func (s *Simulator) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Simulator) now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clock()
}

func (s *Simulator) admits(secret string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return secret != "" && secret != WrongSecret && (s.secret == "" || secret == s.secret)
}

// serviceOf folds internet sales into e-Arşiv, and exports into e-Fatura.
func serviceOf(kind ubltr.Kind) ubltr.Kind {
	switch kind {
	case ubltr.Internet:
		return ubltr.EArchive
	case ubltr.Export:
		return ubltr.EInvoice
	}
	return kind
}

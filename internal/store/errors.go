package store

import (
	"errors"
	"fmt"

	"github.com/gapless/gapless/internal/fault"
)

// Every failure of the database is one of three kinds: an outage, contention, or a *Damage.
var (
	// ErrUnavailable is an outage: no connection, a full disk, a read-only server. Keep the work, and try again later.
	// After a write, the commit may or may not have happened.
	ErrUnavailable = fault.New(fault.Unavailable, "the database is unavailable; repeat the request, which is safe")
	// ErrContention means that another transaction was in the way, and nothing was committed. Try again at once.
	ErrContention = fault.New(fault.Unavailable, "another transaction has the rows locked; repeat the request, which is safe")
	// ErrMoved means that the database is not the one last written to, and no one has dealt with that yet.
	ErrMoved = errors.New("the database was restored or promoted")
)

// Damage is a failure that trying again would only repeat: a row that cannot be read, a broken constraint, a panic.
// Nothing was committed.
type Damage struct {
	// Place names the row, or else says what was being done.
	Place string
	Cause error
	// Stack is set for a panic.
	Stack string
}

func (d *Damage) Error() string { return d.Place + ": " + d.Cause.Error() }

// Unwrap lets users see the message.
func (d *Damage) Unwrap() error { return fault.New(fault.Internal, "%s", d.Error()) }

// AsDamage returns the damage in err's chain, or nil.
func AsDamage(err error) *Damage {
	damage, _ := errors.AsType[*Damage](err)
	return damage
}

// errorClass is what a driver's code means.
type errorClass int

const (
	outage errorClass = iota
	contention
	// duplicate, refusedValue and corruption are damage.
	duplicate
	refusedValue
	corruption
)

// classify is the one place that decides an error's kind.
func (s *session) classify(err error) error {
	if AsDamage(err) != nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	switch s.store.database.classOf(err) {
	case contention:
		return fmt.Errorf("%w: %w", ErrContention, err)
	case duplicate:
		return &Damage{Place: "the database refused a number as a duplicate, or another row that must be unique", Cause: err}
	case refusedValue:
		if s.mode == reading {
			return err // the value came from the request, and says nothing about what is stored
		}
		return &Damage{Place: "the database refused a write", Cause: err}
	case corruption:
		return &Damage{Place: "the database cannot read one of its pages", Cause: err}
	default:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// unreadable blames a row for the failure to read it, unless that has been classified already.
func unreadable(err error, format string, args ...any) error {
	if err == nil || AsDamage(err) != nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return &Damage{Place: fmt.Sprintf(format, args...) + " cannot be read", Cause: err}
}

package series

import "time"

// State says what a series may do. Package protocol has the changes between states.
type State string

// The states. Users see the last three as "halted", with the state as the halt's code.
const (
	Active State = "active"
	Paused State = "paused"
	// Exhausted: no prefix has a number left. A person resumes it.
	Exhausted State = "exhausted"
	// Diverged: the database may differ from the target.
	Diverged State = "diverged"
	// Damaged: a row cannot be read, or the database refuses a write.
	Damaged State = "damaged"
)

// States lists them all.
func States() []State { return []State{Active, Paused, Exhausted, Diverged, Damaged} }

// Halted reports whether the series stopped by itself.
func (s State) Halted() bool { return s == Exhausted || s.NeedsReconcile() }

// NeedsReconcile reports whether only a reconcile ends the halt.
func (s State) NeedsReconcile() bool { return s == Diverged || s == Damaged }

// Sends reports whether numbered documents may be sent. Lookups go on in every state.
func (s State) Sends() bool { return s == Active || s == Exhausted }

// Condition is a series' state, with what belongs to it.
type Condition struct {
	State  State
	Reason string
	// PauseAfter is the reason of a pause that is to outlive a halt.
	PauseAfter   string
	HaltedAt     time.Time
	ReconciledAt time.Time
	// ReconcileDue is when some node must take up the requested reconcile, and zero if there is none.
	ReconcileDue time.Time
}

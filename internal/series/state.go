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
	// Closed says who has closed the series and why, and is empty while it takes new keys.
	Closed string
	Moves
}

// Moves are a series' changes of target. Its JSON is stored.
type Moves struct {
	// Former are its earlier targets, oldest first. A document's target index counts from the first, and on to the present one.
	Former []string `json:"former,omitempty"`
	// Unreconciled counts the last of them that were left during a halt, and so may have numbers that the database lacks.
	Unreconciled int `json:"unreconciled,omitempty"`
	// NextTarget is that of a move which waits for open numbers. Actor has asked for it, for a reason.
	NextTarget string `json:"-"`
	Actor      string `json:"actor,omitempty"`
	MoveReason string `json:"reason,omitempty"`
}

// CanNumber reports whether queued documents may be numbered.
func (c Condition) CanNumber() bool { return c.State == Active && c.NextTarget == "" }

// CanMove reports whether a requested move can be finished. A halted series does not wait for its open numbers, since the
// move may be one that a restore has lost, and its reconcile must then ask both targets.
func (c Condition) CanMove(anyOpen bool) bool {
	return c.NextTarget != "" && (!anyOpen || c.State.NeedsReconcile())
}

// TargetAt names the target with an index, in a series with these rules.
func (m Moves) TargetAt(index int, rules *Rules) string {
	if index >= 0 && index < len(m.Former) {
		return m.Former[index]
	}
	return rules.Target
}

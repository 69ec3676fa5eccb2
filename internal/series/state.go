package series

// State says what a series may do.
type State string

// The states. Users see the last two as "halted".
const (
	Active State = "active"
	Paused State = "paused"
	// Exhausted: no prefix has a number left. A person resumes it.
	Exhausted State = "exhausted"
	// Diverged: the rows may not be the truth. Only reconcile ends it.
	Diverged State = "diverged"
)

// Halted reports whether the series stopped by itself.
func (s State) Halted() bool { return s == Exhausted || s == Diverged }

// Sends reports whether numbered documents may be sent. Lookups go on in every state.
func (s State) Sends() bool { return s == Active || s == Exhausted }

package series

import (
	"fmt"
	"slices"
	"time"
)

// maxReportLines bounds each list in a reconcile's report. The register has every change.
const maxReportLines = 200

// ReconcileRequest is what a person tells reconcile.
type ReconcileRequest struct {
	Actor string `json:"actor"`
	// Window is how many absent numbers in a row end the walk of a counter; 0 is four times the concurrency.
	Window int `json:"window"`
	// Since, if set, is the date to walk periods from, in place of the series' creation.
	Since string `json:"since"`
	// LastNumbers are the last used in each counter, for a target that cannot be asked. Empty says that none is
	// beyond ours; nil says nothing.
	LastNumbers []string `json:"last_numbers"`
	// IgnoreFutureDates is a person's word that an outsider's date after today is a mistake.
	IgnoreFutureDates bool `json:"ignore_future_dates,omitempty"`
}

// Reconciliation is a reconcile's request, progress and report. It is stored with each change that it makes.
type Reconciliation struct {
	ReconcileRequest
	RequestedAt time.Time `json:"requested_at"`
	FinishedAt  time.Time `json:"finished_at,omitzero"`
	// Runner is the random id of the run that may write. A new halt or request resets it.
	Runner int64 `json:"runner"`
	// Obstacle is why the reconcile is not getting on.
	Obstacle string `json:"obstacle"`

	Restored int      `json:"restored"`
	External int      `json:"external"`
	Requeued int      `json:"requeued"`
	Released int      `json:"released"`
	Changes  []string `json:"changes"`
	Problems []string `json:"problems"`
	// Acknowledged says who has dealt with the problems, and how.
	Acknowledged string `json:"acknowledged,omitempty"`
}

// HasOpenProblems reports whether it has finished with problems that await a person.
func (r *Reconciliation) HasOpenProblems() bool {
	return !r.FinishedAt.IsZero() && len(r.Problems) > 0 && r.Acknowledged == ""
}

// Changed counts a change and describes it.
func (r *Reconciliation) Changed(count *int, format string, args ...any) {
	*count++
	if len(r.Changes) < maxReportLines {
		r.Changes = append(r.Changes, fmt.Sprintf(format, args...))
	}
}

// Problem describes a disagreement that reconcile cannot mend, once.
func (r *Reconciliation) Problem(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); len(r.Problems) < maxReportLines && !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

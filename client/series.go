package client

import (
	"encoding/json"
	"time"
)

// Settings describe a series. What is left out takes its default; see docs/settings.md.
type Settings struct {
	Target           string          `json:"target" required:"false"`
	Issuer           string          `json:"issuer" required:"false"`
	Format           string          `json:"format" required:"false"`
	Prefixes         []string        `json:"prefixes" required:"false"`
	Reset            string          `json:"reset" required:"false" doc:"never, yearly, monthly, weekly or daily."`
	Timezone         string          `json:"timezone" required:"false"`
	YearStarts       string          `json:"year_starts" required:"false"`
	ContinueFrom     []Start         `json:"continue_from" required:"false"`
	Max              int64           `json:"max" required:"false"`
	BackdateDays     int             `json:"backdate_days" required:"false"`
	Ordered          bool            `json:"ordered" required:"false"`
	OnReject         string          `json:"on_reject" required:"false" doc:"hold or reuse."`
	Schema           json.RawMessage `json:"schema" required:"false" doc:"A JSON Schema for payloads."`
	Searchable       []string        `json:"searchable" required:"false" doc:"JSON pointers into the payload, or paths in its XML."`
	RetainPayloads   int             `json:"retain_payloads" required:"false" doc:"How many days a payload is kept after the document is final. 0 means forever."`
	Encoding         string          `json:"encoding" required:"false" doc:"json, xml or ubl-tr."`
	MaxQueued        int             `json:"max_queued,omitempty" doc:"How many documents may wait for a number. 0 means no limit."`
	ArchiveAfterDays int             `json:"archive_after_days,omitempty" doc:"Final documents older than this are archived. 0 means never."`
	UBLTR            *UBLTR          `json:"ubl_tr,omitempty"`
	XML              *XMLPaths       `json:"xml,omitempty"`
	Rules            string          `json:"rules,omitempty" doc:"The name of XSD and Schematron files in the nodes' configuration."`
}

// XMLPaths say where in a document its number, date and UUID go, as in /Invoice/ID or /Invoice/@number.
type XMLPaths struct {
	Number    string `json:"number"`
	IssueDate string `json:"issue_date"`
	UUID      string `json:"uuid" required:"false"`
}

// Start is where a former system left a counter.
type Start struct {
	Prefix   string `json:"prefix" required:"false"`
	Period   string `json:"period" required:"false"`
	Last     int64  `json:"last"`
	LastDate string `json:"last_date" required:"false"`
}

// The states of a series.
const (
	Active = "active"
	Paused = "paused"
	Halted = "halted"
	Closed = "closed"
)

// Series is a series' settings and condition.
type Series struct {
	Name string `json:"name"`
	Settings
	State          string           `json:"state" enum:"active,paused,halted,closed"`
	Reason         *string          `json:"reason" doc:"Why it is paused, halted or closed."`
	MovingTo       string           `json:"moving_to,omitempty" doc:"The target of a move that waits for open numbers."`
	FormerTargets  []string         `json:"former_targets,omitempty" doc:"Oldest first."`
	ArchivedBefore string           `json:"archived_before,omitempty" doc:"The date up to which it has been archived. No document can take an earlier date."`
	HaltCode       *string          `json:"halt_code" doc:"A stable code for reason, if the series is halted."`
	Actions        Actions          `json:"actions" doc:"The actions that are useful now: pause, resume or reconcile."`
	Counts         map[Status]int64 `json:"counts"`
	Counters       []Counter        `json:"counters" doc:"The counters in use that can still give a number."`
	Warnings       []string         `json:"warnings"`
	WarningCodes   []string         `json:"warning_codes,omitempty" enum:"running_out,kept,stays_paused,moving,no_target" doc:"One for each of warnings."`
	Reconciliation *Reconciliation  `json:"reconciliation" doc:"The running or the last reconcile."`
	QueuedSince    *time.Time       `json:"queued_since" doc:"Since when the first queued document has waited."`
	OpenSince      *time.Time       `json:"open_since" doc:"Since when a document has held a number without a final status."`
	Released       int64            `json:"released" doc:"Numbers that wait for another document, or to be voided."`
	Undelivered    int64            `json:"undelivered" doc:"Failed deliveries that nobody has acknowledged yet."`
	Entries        int64            `json:"entries" doc:"The length of the register."`
}

// Counter is the run of numbers for one prefix and period.
type Counter struct {
	Prefix     string `json:"prefix"`
	Period     string `json:"period"`
	First      int64  `json:"first"`
	Last       int64  `json:"last"`
	LastNumber string `json:"last_number"`
	LastDate   string `json:"last_date"`
	Remaining  int64  `json:"remaining"`
}

// SeriesPage is a page of series.
type SeriesPage struct {
	Series []Series  `json:"series"`
	Next   *string   `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
	Now    time.Time `json:"now" doc:"The database's clock."`
}

// ReconcileRequest guides a reconcile. All of it is optional, unless the target cannot be asked by number.
type ReconcileRequest struct {
	Window            int      `json:"window,omitempty" doc:"The search in a counter stops after this many consecutive numbers that the target does not have. By default, four times the target's concurrency."`
	Since             string   `json:"since,omitempty" format:"date" doc:"Search the periods from this date on. By default, from the series' creation."`
	LastNumbers       []string `json:"last_numbers" required:"false" doc:"The last number used in each counter, in full. An empty list means that no counter is further than the database shows."`
	IgnoreFutureDates bool     `json:"ignore_future_dates,omitempty" doc:"You confirm that future dates on external numbers are mistakes. Later numbers may then have earlier dates."`
}

// The states of a reconcile.
const (
	ReconcileWaiting  = "waiting"
	ReconcileRunning  = "running"
	ReconcileStopped  = "stopped"
	ReconcileFinished = "finished"
)

// Reconciliation is a reconcile's progress and report.
type Reconciliation struct {
	_            struct{}   `nullable:"true"`
	State        string     `json:"state" enum:"waiting,running,stopped,finished"`
	Actor        string     `json:"actor"`
	RequestedAt  time.Time  `json:"requested_at"`
	StartsAt     *time.Time `json:"starts_at" doc:"While the reconcile waits: the time when the settle time ends for sends from before the halt."`
	FinishedAt   *time.Time `json:"finished_at"`
	Obstacle     *string    `json:"obstacle" doc:"Why the reconcile makes no progress, or has stopped."`
	Restored     int        `json:"restored" doc:"Documents whose number or status was corrected."`
	External     int        `json:"external" doc:"Numbers recorded as used outside gapless."`
	Requeued     int        `json:"requeued" doc:"Documents that lost their number."`
	Released     int        `json:"released" doc:"Numbers that no document has any more."`
	Changes      []string   `json:"changes" doc:"The first 200 changes. The register has all of them."`
	Problems     []string   `json:"problems" doc:"Differences from the target that the reconcile could not repair."`
	Acknowledged string     `json:"acknowledged,omitempty" doc:"Who has dealt with the problems, and how."`
}

// SettingChange is one line of the history of a series' settings.
type SettingChange struct {
	At      time.Time       `json:"at"`
	Actor   string          `json:"actor" doc:"A token's name, or the node whose file made the change."`
	Setting string          `json:"setting"`
	Old     json.RawMessage `json:"old"`
	New     json.RawMessage `json:"new"`
}

// SettingChangePage is a page of that history, oldest first.
type SettingChangePage struct {
	Changes []SettingChange `json:"changes"`
	Next    *string         `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

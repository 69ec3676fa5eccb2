package client

import "time"

// Entry is one link of a series' register. docs/audit.md says how Hash is computed.
type Entry struct {
	Seq         int64     `json:"seq"`
	Kind        string    `json:"kind" enum:"issued,voided,released,external,revoked,undelivered,acknowledged,moved,closed" doc:"Entries of the kinds moved and closed have no number."`
	Number      string    `json:"number"`
	Prefix      string    `json:"prefix"`
	Period      string    `json:"period"`
	Ordinal     int64     `json:"ordinal"`
	IssueDate   string    `json:"issue_date" nullable:"true"`
	Key         string    `json:"key" nullable:"true"`
	UUID        string    `json:"uuid" nullable:"true"`
	ContentHash string    `json:"content_hash" nullable:"true"`
	Actor       string    `json:"actor" nullable:"true"`
	Reason      string    `json:"reason" nullable:"true"`
	At          time.Time `json:"at"`
	Hash        string    `json:"hash"`
}

// MarshalJSON writes null for what has no value.
func (e Entry) MarshalJSON() ([]byte, error) {
	type plain Entry
	return marshal(struct {
		plain
		IssueDate   *string `json:"issue_date"`
		Key         *string `json:"key"`
		UUID        *string `json:"uuid"`
		ContentHash *string `json:"content_hash"`
		Actor       *string `json:"actor"`
		Reason      *string `json:"reason"`
	}{plain(e), orNull(e.IssueDate), orNull(e.Key), orNull(e.UUID), orNull(e.ContentHash), orNull(e.Actor), orNull(e.Reason)})
}

// EntryPage is a page of a register, in chain order.
type EntryPage struct {
	Entries []Entry `json:"entries"`
	Next    *string `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// Audit accounts for every number of a series.
type Audit struct {
	Series       string         `json:"series"`
	OK           bool           `json:"ok" doc:"The hash chain is intact, no number is missing and there is no problem. Open numbers are allowed."`
	ChainOK      bool           `json:"chain_ok"`
	Entries      int64          `json:"entries"`
	Head         string         `json:"head" doc:"The last entry's hash. Store it elsewhere, to prove later that no entries were removed from the end."`
	Counters     []CounterAudit `json:"counters"`
	Problems     []string       `json:"problems" doc:"The first 1000."`
	ProblemCount int            `json:"problem_count"`
	Halted       *string        `json:"halted,omitempty" doc:"Why the series needs a reconcile, if it needs one."`
	Remote       *RemoteAudit   `json:"remote,omitempty"`
	Payloads     *PayloadAudit  `json:"payloads,omitempty"`
}

// PayloadAudit counts the documents whose payloads an audit has found in order.
type PayloadAudit struct {
	Checked int64 `json:"checked" doc:"Payloads that were decrypted and match their hashes."`
	Erased  int64 `json:"erased" doc:"Payloads whose erasure is recorded."`
}

// CounterAudit accounts for one counter. First and Last are ordinals.
type CounterAudit struct {
	Prefix       string   `json:"prefix"`
	Period       string   `json:"period"`
	First        int64    `json:"first"`
	Last         int64    `json:"last"`
	Issued       int64    `json:"issued" doc:"Includes revoked documents, because their numbers stay used."`
	Revoked      int64    `json:"revoked"`
	Voided       int64    `json:"voided"`
	External     int64    `json:"external"`
	Open         int64    `json:"open" doc:"Reserved or released, and not final yet."`
	Missing      []string `json:"missing" doc:"The first 1000 numbers that have no record."`
	MissingCount int64    `json:"missing_count"`
}

// RemoteAudit counts the lookups of an audit against the target.
type RemoteAudit struct {
	Checked      int      `json:"checked"`
	Unverifiable int      `json:"unverifiable" doc:"The target no longer has this information, or has no lookup by number."`
	Gone         []string `json:"gone,omitempty" doc:"Former targets that no longer exist, whose documents count as unverifiable."`
}

// Number says what became of one number.
type Number struct {
	Number   string    `json:"number"`
	Prefix   string    `json:"prefix"`
	Period   string    `json:"period"`
	Ordinal  int64     `json:"ordinal"`
	Fate     string    `json:"fate" enum:"issued,revoked,voided,external,open,released,unused,inherited,missing" doc:"unused: the counter has not reached it. inherited: it is at or below continue_from."`
	Document *Document `json:"document,omitempty"`
	Actions  Actions   `json:"actions" doc:"Contains void if the number is released and can be voided now."`
	Entries  []Entry   `json:"entries" doc:"The register's entries about the number, except the entry for an ordinary issue."`
}

// NumberVoiding gives up a released number.
type NumberVoiding struct {
	Number string `json:"number"`
	Reason string `json:"reason"`
}

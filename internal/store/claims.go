package store

import "time"

// Claims is the tables resources and claims.
type Claims Tx

// Claims gives access to it.
func (tx *Tx) Claims() *Claims { return (*Claims)(tx) }

// Resource is a bounded counter.
type Resource struct {
	Name              string
	Capacity, Winners int64
	CreatedAt         time.Time
}

// Win is a claim that won.
type Win struct {
	Rank     int64     `json:"rank"`
	Claimant string    `json:"claimant"`
	ClaimID  string    `json:"claim_id,omitempty"`
	At       time.Time `json:"at"`
}

// WinEvent is a win as an event stores it.
type WinEvent struct {
	Resource string `json:"resource"`
	Capacity int64  `json:"capacity"`
	Win
}

// PublishWins tells of a locked resource's new wins.
func (tx *Claims) PublishWins(resource *Resource, wins []Win) {
	events := make([]Event, len(wins))
	for i, win := range wins {
		events[i] = Event{Type: "gapless.claim.won", Subject: resource.Name + "/" + win.Claimant, Win: &WinEvent{resource.Name, resource.Capacity, win}}
	}
	tx.publish(events)
}

const selectResources = `SELECT name, capacity, winners, created_at FROM resources `

func scanResource(r row) (*Resource, error) {
	var resource Resource
	var created int64
	err := r.Scan(&resource.Name, &resource.Capacity, &resource.Winners, &created)
	resource.CreatedAt = instant(created)
	return &resource, err
}

func scanWin(r row) (w Win, err error) {
	var at int64
	err = r.Scan(&w.Rank, &w.Claimant, &w.ClaimID, &at)
	w.At = instant(at)
	return w, err
}

// AddResource reports whether it is new. One that exists stays as it is.
func (tx *Claims) AddResource(name string, capacity int64) bool {
	return len(query(tx, scanOne[string], `INSERT INTO resources (name, capacity, winners, created_at) VALUES ($1, $2, 0, $3)
		ON CONFLICT DO NOTHING RETURNING name`, name, capacity, micros(tx.Now))) > 0
}

// LockResource returns the resource, or nil, with the wins of some claimants, and reads the clock again.
func (tx *Claims) LockResource(name string, claimants []string) (*Resource, []Win) {
	var found []*Resource
	var wins []Win
	collect(tx, &found, scanResource, selectResources+`WHERE name = $1 FOR UPDATE`, name)
	collect(tx, &wins, scanWin, `SELECT rank, claimant, claim_id, at FROM claims /* INDEXED BY sqlite_autoindex_claims_2 */
		WHERE claimant = ANY($1) AND resource = $2`, claimants, name)
	tx.readClock()
	resource, _ := first(found)
	return resource, wins
}

// SaveResource stores a locked resource with its new wins.
func (tx *Claims) SaveResource(resource *Resource, wins []Win) {
	tx.exec(`UPDATE resources SET capacity = $2, winners = $3 WHERE name = $1`, resource.Name, resource.Capacity, resource.Winners)
	rows := make([][]any, len(wins))
	for i, w := range wins {
		rows[i] = []any{resource.Name, w.Rank, w.Claimant, w.ClaimID, micros(w.At)}
	}
	tx.insert(bulk{table: "claims", columns: "resource, rank, claimant, claim_id, at", rows: rows})
}

// Resource returns one, or nil.
func (tx *Claims) Resource(name string) *Resource {
	resource, _ := first(query(tx, scanResource, selectResources+`WHERE name = $1`, name))
	return resource
}

// Wins returns a page of a resource's winners.
func (tx *Claims) Wins(name string, afterRank int64, limit int) []Win {
	return query(tx, scanWin, `SELECT rank, claimant, claim_id, at FROM claims WHERE resource = $1 AND rank > $2 ORDER BY rank LIMIT $3`, name, afterRank, limit)
}

// Resources returns a page in order of name: of the open ones, the taken ones, or with nil all.
func (tx *Claims) Resources(open *bool, after string, limit int) []*Resource {
	return query(tx, scanResource, selectResources+`WHERE name > $1 AND ($2 OR (winners < capacity) = $3) ORDER BY name LIMIT $4`,
		after, open == nil, open != nil && *open, limit)
}

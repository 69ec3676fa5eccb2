package store

import (
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/message"
)

// LetterState says why a message is stored.
type LetterState string

// The states.
const (
	// Dead: it can never be carried out as things stand, and waits for a person.
	Dead LetterState = "dead"
	// Kept: it will be tried again by itself.
	Kept LetterState = "kept"
)

// Letter is a message that was acknowledged but not carried out.
type Letter struct {
	ID    int64
	State LetterState
	// Series is empty unless the message names one that could exist.
	Series     string
	ReceivedAt time.Time
	Cover
	// Body is left out of lists of dead letters.
	Body []byte
}

// Cover is what is listed about a letter. It is stored sealed.
type Cover struct {
	message.Envelope
	Key   string     `json:"key,omitempty"`
	Code  fault.Code `json:"code"`
	Cause string     `json:"cause"`
	Bytes int        `json:"bytes"`
}

// Notice is a dead letter as an event stores it.
type Notice struct {
	ID int64 `json:"id"`
	Cover
}

// Notice leaves the body out.
func (l *Letter) Notice() *Notice { return &Notice{l.ID, l.Cover} }

// SeriesWithKeptLetters names them.
func (tx *Tx) SeriesWithKeptLetters() []string {
	return query(tx, scanOne[string], `SELECT DISTINCT series FROM letters WHERE state = 'kept'`)
}

// SaveLetter stores a message and sets its id, unless the same one is stored in that state already.
func (tx *Tx) SaveLetter(letter *Letter, state LetterState) (saved bool) {
	digest := hex.EncodeToString(tx.store.Keyring.Hash(letter.Body, "letter", letter.Series, letter.Key))
	letter.Bytes, letter.ReceivedAt = len(letter.Body), tx.Now
	cover, err := json.Marshal(letter.Cover, lenientText)
	tx.fail(err)
	letter.ID, saved = first(query(tx, scanOne[int64], `INSERT INTO letters (digest, state, series, received_at, cover, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (digest) DO UPDATE SET state = excluded.state, cover = excluded.cover WHERE letters.state <> excluded.state RETURNING id`,
		digest, string(state), letter.Series, micros(tx.Now), tx.sealBytes(cover, "cover", digest), tx.sealBytes(letter.Body, "letter", digest)))
	return saved
}

// DeleteLetter reports whether there was one.
func (tx *Tx) DeleteLetter(id int64, state LetterState) bool {
	return len(query(tx, scanOne[int64], `DELETE FROM letters WHERE id = $1 AND state = $2 RETURNING id`, id, string(state))) > 0
}

const selectLetters = `SELECT id, state, digest, series, received_at, cover, `

func (tx *Tx) scanLetter(r row) (*Letter, error) {
	var letter Letter
	var digest string
	var received int64
	var cover []byte
	err := r.Scan(&letter.ID, (*string)(&letter.State), &digest, &letter.Series, &received, &cover, &letter.Body)
	if letter.ReceivedAt = instant(received); err == nil {
		cover, err = tx.store.Keyring.Open(cover, "cover", digest)
	}
	if err == nil && len(letter.Body) > 0 {
		letter.Body, err = tx.store.Keyring.Open(letter.Body, "letter", digest)
	}
	if err == nil {
		err = json.Unmarshal(cover, &letter.Cover)
	}
	return &letter, err
}

// Letters returns a page of those in some series, or with none given in any.
func (tx *Tx) Letters(state LetterState, series []string, after int64, limit int) []*Letter {
	return query(tx, tx.scanLetter, selectLetters+`CASE WHEN state = 'kept' THEN body END FROM letters
		WHERE state = $1 AND id > $2 AND ($3 OR series = ANY($4)) ORDER BY state, id LIMIT $5`, string(state), after, len(series) == 0, series, limit)
}

// Letter returns one with its body, or nil.
func (tx *Tx) Letter(id int64) *Letter {
	letter, _ := first(query(tx, tx.scanLetter, selectLetters+`body FROM letters WHERE id = $1`, id))
	return letter
}

// DeadLetterCounts returns how many there are in each series.
func (tx *Tx) DeadLetterCounts() map[string]int64 {
	counts := map[string]int64{}
	var name string
	var count int64
	tx.queue(`SELECT series, count(*) FROM letters WHERE state = 'dead' GROUP BY series`, func(r row) error {
		err := r.Scan(&name, &count)
		counts[name] = count
		return err
	})
	tx.flush()
	return counts
}

package store

import (
	"encoding/hex"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/series"
)

// Letters is the table letters.
type Letters Tx

// Letters gives access to it.
func (tx *Tx) Letters() *Letters { return (*Letters)(tx) }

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
	LetterHeader
	// Body is left out of lists of dead letters.
	Body []byte
}

// LetterHeader is what is listed about a letter. It is stored sealed.
type LetterHeader struct {
	message.Envelope
	Key   string     `json:"key,omitempty"`
	Code  fault.Code `json:"code"`
	Cause string     `json:"cause"`
	Bytes int        `json:"bytes"`
}

// Notice is a dead letter as an event stores it.
type Notice struct {
	ID int64 `json:"id"`
	LetterHeader
}

// Notice leaves the body out.
func (l *Letter) Notice() *Notice { return &Notice{l.ID, l.LetterHeader} }

// SeriesWithKept names them.
func (tx *Letters) SeriesWithKept() []string {
	return query(tx, scanOne[string], `SELECT DISTINCT series FROM letters WHERE state = 'kept' ORDER BY series`)
}

// Save stores a message and sets its id, unless the same one is stored in that state already.
func (tx *Letters) Save(letter *Letter, state LetterState) (saved bool) {
	digest := hex.EncodeToString(tx.store.Keyring.Hash(letter.Body, "letter", letter.Series, letter.Key))
	letter.Bytes = len(letter.Body)
	letter.ReceivedAt = tx.Now
	cover, err := json.Marshal(letter.LetterHeader, lenientText)
	tx.fail(err)
	letter.ID, saved = first(query(tx, scanOne[int64], `INSERT INTO letters (digest, state, series, received_at, cover, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (digest) DO UPDATE SET state = excluded.state, cover = excluded.cover WHERE letters.state <> excluded.state RETURNING id`,
		digest, string(state), letter.Series, micros(tx.Now), tx.sealBytes(cover, "cover", digest), tx.sealBytes(letter.Body, "letter", digest)))
	return saved
}

// Delete reports whether there was one.
func (tx *Letters) Delete(id int64, state LetterState) bool {
	return len(query(tx, scanOne[int64], `DELETE FROM letters WHERE id = $1 AND state = $2 RETURNING id`, id, string(state))) > 0
}

// DeleteAll removes the series' letters in a state.
func (tx *Letters) DeleteAll(state LetterState) {
	tx.exec(`DELETE FROM letters WHERE state = $1 AND series = $2`, string(state), tx.Series.Name)
}

const selectLetters = `SELECT id, state, digest, series, received_at, cover, `

func (tx *Letters) scanLetter(r row) (*Letter, error) {
	var letter Letter
	var digest string
	var received int64
	var cover []byte
	err := r.Scan(&letter.ID, (*string)(&letter.State), &digest, &letter.Series, &received, &cover, &letter.Body)
	letter.ReceivedAt = instant(received)
	if err == nil {
		cover, err = tx.openBytes(cover, "cover", digest)
	}
	if err == nil && len(letter.Body) > 0 {
		letter.Body, err = tx.openBytes(letter.Body, "letter", digest)
	}
	if err == nil {
		err = json.Unmarshal(cover, &letter.LetterHeader)
	}
	err = unreadable(err, "row %d of table letters", letter.ID)
	// A dead one is still listed, so that it can be dropped. A kept one may be a cancel, and halts its series.
	if AsDamage(err) != nil && letter.State == Dead {
		letter.LetterHeader = LetterHeader{Code: fault.Internal, Cause: err.Error()}
		letter.Body = nil
		return &letter, nil
	}
	return &letter, err
}

// List returns a page of those in some series.
func (tx *Letters) List(state LetterState, among series.Set, after int64, limit int) []*Letter {
	names, starts := among.Split()
	if len(starts) > 0 {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(tx.Counts(state))), func(name string) bool { return !among.Has(name) })
	}
	return query(tx, tx.scanLetter, selectLetters+`CASE WHEN state = 'kept' THEN body END FROM letters
		WHERE state = $1 AND id > $2 AND ($3 OR series = ANY($4)) ORDER BY state, id LIMIT $5`, string(state), after, len(among) == 0, append([]string{}, names...), limit)
}

// Pages yields those of the transaction's series.
func (tx *Letters) Pages(state LetterState) iter.Seq[[]*Letter] {
	const pageSize = 1024
	return func(yield func([]*Letter) bool) {
		for after := int64(0); ; {
			letters := tx.List(state, []string{tx.Series.Name}, after, pageSize)
			if !yield(letters) || len(letters) < pageSize {
				return
			}
			after = letters[len(letters)-1].ID
		}
	}
}

// ByID returns one with its body, or nil.
func (tx *Letters) ByID(id int64) *Letter {
	letter, _ := first(query(tx, tx.scanLetter, selectLetters+`body FROM letters WHERE id = $1`, id))
	return letter
}

// Counts returns how many there are in each series.
func (tx *Letters) Counts(state LetterState) map[string]int64 {
	counts := map[string]int64{}
	var name string
	var count int64
	tx.queue(`SELECT series, count(*) FROM letters WHERE state = $1 GROUP BY series`, func(r row) error {
		err := r.Scan(&name, &count)
		counts[name] = count
		return err
	}, string(state))
	tx.flush()
	return counts
}

// Package sandbox is a target to try things on. It speaks the http target's protocol, and fails on request.
package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"
)

// Faults say how the target misbehaves. A share is 0 to 1.
type Faults struct {
	// Latency is the mean time that a send takes.
	Latency time.Duration
	// LostReplies is the share of sends that are stored, and whose connection is then cut.
	LostReplies float64
	// Errors is the share of sends that get a 500 and are not stored.
	Errors float64
	// Throttling is the share of sends that get a 429, with RetryAfter if that is set.
	Throttling float64
	RetryAfter time.Duration
	// Rejections is the share of documents that get a 422 at every attempt, until their content changes.
	Rejections float64
	// Pending is how long an accepted document has no verdict.
	Pending time.Duration
}

// Target is an http.Handler.
type Target struct {
	http.Handler
	// These count the faults since Open.
	LostReplies, Errors, Throttled atomic.Int64

	faults Faults
	ledger ledger
}

// Open keeps the target's documents in the SQLite file at path.
func Open(ctx context.Context, path string, faults Faults) (*Target, error) {
	ledger, err := openLedger(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("opening the sandbox's state in %s: %w", path, err)
	}
	mux := http.NewServeMux()
	t := &Target{Handler: mux, faults: faults, ledger: ledger}
	mux.HandleFunc("POST /documents", t.receive)
	mux.HandleFunc("GET /documents", t.lookUp)
	mux.HandleFunc("POST /revocations", t.revoke)
	return t, nil
}

// Close closes the file.
func (t *Target) Close() error { return t.ledger.db.Close() }

type submission struct {
	Issuer      string `json:"issuer"`
	Number      string `json:"number"`
	UUID        string `json:"uuid"`
	IssueDate   string `json:"issue_date"`
	ContentHash string `json:"content_hash"`
	Payload     struct {
		Sandbox any `json:"sandbox"`
	} `json:"payload"`
}

const maxBodyBytes = 32 << 20

func (t *Target) receive(w http.ResponseWriter, r *http.Request) {
	var s submission
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&s) != nil || s.UUID == "" || s.Number == "" {
		refuse(w, http.StatusUnprocessableEntity, "the body must be JSON with a uuid, a number and a payload object")
		return
	}
	// Like a real target, it goes on when the sender has given up.
	ctx := context.WithoutCancel(r.Context())
	time.Sleep(t.faults.Latency/2 + rand.N(t.faults.Latency+1))
	switch {
	case happens(t.faults.Throttling, &t.Throttled):
		if t.faults.RetryAfter > 0 {
			w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(t.faults.RetryAfter.Seconds())))
		}
		refuse(w, http.StatusTooManyRequests, "too many requests")
	case happens(t.faults.Errors, &t.Errors):
		refuse(w, http.StatusInternalServerError, "a simulated failure")
	case s.Payload.Sandbox == "reject":
		refuse(w, http.StatusUnprocessableEntity, `the payload has "sandbox": "reject"`)
	case float64(crc32.ChecksumIEEE([]byte(s.ContentHash)))/(1<<32) < t.faults.Rejections:
		refuse(w, http.StatusUnprocessableEntity, "a simulated rejection; amend the document")
	default:
		t.store(ctx, w, s)
	}
}

func (t *Target) store(ctx context.Context, w http.ResponseWriter, s submission) {
	added, err := t.ledger.add(ctx, s, time.Now().Add(t.faults.Pending))
	var stored []record
	if added {
		stored, err = t.ledger.byUUID(ctx, s.UUID)
	}
	switch {
	case err != nil:
		refuse(w, http.StatusInternalServerError, err.Error())
	case !added:
		refuse(w, http.StatusConflict, "this number or UUID is taken")
	case happens(t.faults.LostReplies, &t.LostReplies):
		panic(http.ErrAbortHandler)
	default:
		answer(w, http.StatusCreated, stored[0])
	}
}

// lookUp lists everything if it is asked for nothing in particular.
func (t *Target) lookUp(w http.ResponseWriter, r *http.Request) {
	var records []record
	var err error
	switch query := r.URL.Query(); {
	case query.Has("uuid"):
		records, err = t.ledger.byUUID(r.Context(), query.Get("uuid"))
	case query.Has("number"):
		records, err = t.ledger.byNumber(r.Context(), query.Get("issuer"), query.Get("number"))
	default:
		records, err = t.ledger.all(r.Context())
	}
	if err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	answer(w, http.StatusOK, map[string][]record{"documents": records})
}

func (t *Target) revoke(w http.ResponseWriter, r *http.Request) {
	var s submission
	_ = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&s) // an unreadable one names no document
	switch revoked, err := t.ledger.revoke(r.Context(), s.UUID, s.Number); {
	case err != nil:
		refuse(w, http.StatusInternalServerError, err.Error())
	case !revoked:
		refuse(w, http.StatusUnprocessableEntity, "there is no document with this UUID and number")
	default:
		answer(w, http.StatusOK, struct{}{})
	}
}

func happens(share float64, count *atomic.Int64) bool {
	if rand.Float64() >= share {
		return false
	}
	count.Add(1)
	return true
}

func refuse(w http.ResponseWriter, status int, reason string) {
	answer(w, status, map[string]string{"reason": reason})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) //nolint:errchkjson // if the client has gone, no one is left to tell
}

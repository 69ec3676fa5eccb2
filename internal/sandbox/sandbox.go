// Package sandbox is a target to try things on. It speaks the http target's protocol, and fails on request.
package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gapless/gapless/internal/compatjson"
)

// Target is an http.Handler.
type Target struct {
	http.Handler
	FaultCounts

	faults Faults
	ledger ledger
}

// Open keeps the target's documents in the SQLite file at path.
func Open(ctx context.Context, path string, faults Faults) (*Target, error) {
	db, err := OpenState(ctx, path, ledgerSchema)
	if err != nil {
		return nil, fmt.Errorf("opening the sandbox's state in %s: %w", path, err)
	}
	mux := http.NewServeMux()
	t := &Target{Handler: mux, faults: faults, ledger: ledger{db}}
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
	if compatjson.UnmarshalFirst(http.MaxBytesReader(w, r.Body, maxBodyBytes), &s) != nil || s.UUID == "" || s.Number == "" {
		refuse(w, http.StatusUnprocessableEntity, "the body must be JSON with a uuid, a number and a payload object")
		return
	}
	// Like a real target, it goes on when the sender has given up.
	ctx := context.WithoutCancel(r.Context())
	status, reason := t.faults.Disturb(w.Header(), &t.FaultCounts)
	switch {
	case status != 0:
		refuse(w, status, reason)
	case s.Payload.Sandbox == "reject":
		refuse(w, http.StatusUnprocessableEntity, `the payload has "sandbox": "reject"`)
	case t.faults.Rejects([]byte(s.ContentHash)):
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
	case t.faults.LosesReply(&t.FaultCounts):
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
	_ = compatjson.UnmarshalFirst(http.MaxBytesReader(w, r.Body, maxBodyBytes), &s) // an unreadable one names no document
	switch revoked, err := t.ledger.revoke(r.Context(), s.UUID, s.Number); {
	case err != nil:
		refuse(w, http.StatusInternalServerError, err.Error())
	case !revoked:
		refuse(w, http.StatusUnprocessableEntity, "there is no document with this UUID and number")
	default:
		answer(w, http.StatusOK, struct{}{})
	}
}

func refuse(w http.ResponseWriter, status int, reason string) {
	answer(w, status, map[string]string{"reason": reason})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = compatjson.WriteLine(w, body) // if the client has gone, no one is left to tell
}

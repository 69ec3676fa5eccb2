package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
)

// This file recognises moments in PostgreSQL's protocol. If the product's statements change so that one is no longer
// seen, its fault never takes effect, and that fails the run.

var commitDigest = sha256.Sum256([]byte("COMMIT"))

// commitAt is where a client names COMMIT, as text or as pgx's prepared statement, or else -1.
func commitAt(chunk []byte) int {
	return max(bytes.Index(chunk, []byte("\x00COMMIT\x00")), bytes.Index(chunk, []byte(hex.EncodeToString(commitDigest[:24]))))
}

func has(chunk []byte, text string) bool { return bytes.Contains(chunk, []byte(text)) }

// commits are three kinds of commit: as they go to the server, and as it confirms them.
var commits = []struct{ request, confirmation func([]byte) bool }{
	{commitsIntake, func(chunk []byte) bool {
		return confirms(chunk) && !has(chunk, "DELETE ") && bytes.Count(chunk, []byte("INSERT 0 ")) >= intakeTables
	}},
	{commitsReservation, func(chunk []byte) bool { return confirms(chunk) && has(chunk, "DELETE ") && !deletesFirst(chunk) }},
	{commitsResults, func(chunk []byte) bool { return confirms(chunk) && has(chunk, "DELETE ") && deletesFirst(chunk) }},
}

// intakeTables are documents, arrivals, revisions and live.
const intakeTables = 4

// deletesFirst tells results from a reservation, which stores counters and numbers before it replaces rows of live.
func deletesFirst(chunk []byte) bool {
	return bytes.Index(chunk, []byte("DELETE ")) < bytes.Index(chunk, []byte("INSERT 0 "))
}

func commitsIntake(chunk []byte) bool { return commitAt(chunk) >= 0 && has(chunk, "queued") }

func commitsReservation(chunk []byte) bool {
	// "document" is the holder of a new row in the table of numbers.
	return commitAt(chunk) >= 0 && has(chunk, "sending") && (has(chunk, "\x08document") || has(chunk, "{document"))
}

func commitsResults(chunk []byte) bool { return commitAt(chunk) >= 0 && has(chunk, "issued") }

// confirms matches the answer to a commit that stored rows.
func confirms(chunk []byte) bool { return has(chunk, "INSERT 0 ") && has(chunk, "COMMIT\x00") }

// grantsLocks matches the server's answer to the opening of a write to a series, which leaves the transaction open.
func grantsLocks(chunk []byte) bool {
	return has(chunk, "gapless write") && has(chunk, "active") && bytes.HasSuffix(chunk, []byte("Z\x00\x00\x00\x05T"))
}

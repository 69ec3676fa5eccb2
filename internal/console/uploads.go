package console

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sheet"
)

const (
	maxUploadBytes     = 8 << 20
	maxUploadDocuments = 10_000
	// maxUploadContent bounds one upload's documents once they are read, and maxKeptContent those of all.
	maxUploadContent = 32 << 20
	maxKeptContent   = 128 << 20
	maxUploadsRead   = 2
	uploadLife       = 2 * time.Hour
)

// upload is a spreadsheet between its dry run and its results.
type upload struct {
	id, series string
	owner      [sha256.Size]byte
	size       int

	// mu guards the rest, and keeps a second click from submitting beside the first.
	mu        sync.Mutex
	fileName  string
	notes     []string
	rows      []*uploadRow
	confirmed bool
}

// uploadRow is one document, which may have several rows of the file.
type uploadRow struct {
	source sheet.Document
	// Row and Column are the place of the problem, or else the document's first row.
	Row         int
	Column, Key string
	problem     error
	Repeat      bool
	// Document is the dry run's until the row is submitted.
	Document  *client.Document
	Submitted bool
}

// uploads are in this node's memory only. Losing one loses no document, since uploading a file again issues nothing twice.
type uploads struct {
	mu sync.Mutex
	// kept has the oldest first.
	kept []*upload
}

func ownerOf(v *visit) [sha256.Size]byte { return sha256.Sum256([]byte(sessionToken(v.r))) }

// keep makes room by forgetting the oldest.
func (s *uploads) keep(v *visit, u *upload) {
	id := rand.Text()
	u.id, u.series, u.owner = id, v.Series.Name, ownerOf(v)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = append(s.kept, u)
	total := 0
	for i, other := range slices.Backward(s.kept) {
		if total += other.size; total > maxKeptContent {
			s.kept = slices.Delete(s.kept, 0, i+1)
			break
		}
	}
	time.AfterFunc(uploadLife, func() { s.forget(id) })
}

func (s *uploads) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = slices.DeleteFunc(s.kept, func(u *upload) bool { return u.id == id })
}

// find returns the upload that the address names, if it is this token's.
func (s *uploads) find(v *visit) *upload {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range s.kept {
		if u.id == v.query("id") && u.series == v.Series.Name && u.owner == ownerOf(v) {
			return u
		}
	}
	return nil
}

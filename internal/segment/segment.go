// Package segment is the format of the archive's files. docs/archive-format.md describes every byte, and none may change.
package segment

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/gapless/gapless/internal/vault"
)

const (
	magic      = "gapless archive 1\n"
	keySize    = 32
	secretSize = 12
)

// Name is that of a series' nth segment. The installation's id keeps apart those that share a bucket.
func Name(installation, seriesName string, nth int64) string {
	return fmt.Sprintf("%s/%s/%08d.segment", installation, seriesName, nth)
}

// Manifest lets a segment be read without the database's rows about it.
type Manifest struct {
	// Before is the date up to which the series was being archived.
	Before string `json:"before"`
	// HeadSeq and HeadHash are the end of the series' register at that time.
	HeadSeq  int64  `json:"head_seq"`
	HeadHash []byte `json:"head_hash"`
	Key      Key    `json:"key"`
	Records  []Part `json:"records"`
	Register Part   `json:"register"`
}

// Part is some bytes of a segment.
type Part struct {
	Start int64 `json:"-"`
	Size  int64 `json:"size"`
	// Secret is needed beside the segment's key. Whoever forgets it has erased the part.
	Secret []byte `json:"secret,omitzero"`
}

// End is where the next part starts.
func (p Part) End() int64 { return p.Start + p.Size }

// Key is a segment's own.
type Key []byte

func randomBytes(count int) []byte {
	drawn := make([]byte, count)
	_, _ = rand.Read(drawn) // it never fails
	return drawn
}

// These two fail only over their options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1))
	decompressor, _ = zstd.NewReader(nil)
)

// cipherOf is used for one part only, so its nonce can be zero. Neither constructor fails with a key of 32 bytes.
func (k Key) cipherOf(secret []byte) (aead cipher.AEAD, nonce []byte) {
	mac := hmac.New(sha256.New, k)
	mac.Write(secret)
	block, _ := aes.NewCipher(mac.Sum(nil))
	aead, _ = cipher.NewGCM(block)
	return aead, make([]byte, aead.NonceSize())
}

func (k Key) seal(to, plain, secret []byte) ([]byte, Part) {
	aead, nonce := k.cipherOf(secret)
	// Given to, Seal would copy all of it each time.
	sealed := aead.Seal(nil, nonce, compressor.EncodeAll(plain, nil), nil)
	return append(to, sealed...), Part{Size: int64(len(sealed)), Secret: secret}
}

// ErrChanged means that bytes are not those that were written.
var ErrChanged = errors.New("it was changed")

func (k Key) open(sealed, secret []byte) ([]byte, error) {
	aead, nonce := k.cipherOf(secret)
	compressed, err := aead.Open(nil, nonce, sealed, nil)
	if err != nil {
		return nil, ErrChanged
	}
	return decompressor.DecodeAll(compressed, nil)
}

// Record opens the bytes of one.
func (k Key) Record(sealed, secret []byte) (*Record, error) {
	plain, err := k.open(sealed, secret)
	if err != nil {
		return nil, err
	}
	var r Record
	return &r, r.unmarshal(plain)
}

// Entries opens the bytes of the register's part.
func (k Key) Entries(sealed []byte) (entries []Entry, err error) {
	plain, err := k.open(sealed, nil)
	if err != nil {
		return nil, err
	}
	return entries, json.Unmarshal(plain, &entries)
}

// Writer builds a segment in memory.
type Writer struct {
	manifest Manifest
	body     []byte
	// PlainBytes is the size of the records so far, before compression.
	PlainBytes int
}

// NewWriter draws the segment's key.
func NewWriter(before string) *Writer {
	return &Writer{manifest: Manifest{Before: before, Key: randomBytes(keySize)}}
}

// Len counts the records.
func (w *Writer) Len() int { return len(w.manifest.Records) }

// Add appends a record.
func (w *Writer) Add(r *Record) error {
	plain, err := r.marshal()
	if err != nil {
		return err
	}
	var part Part
	w.body, part = w.manifest.Key.seal(w.body, plain, randomBytes(secretSize))
	w.manifest.Records = append(w.manifest.Records, part)
	w.PlainBytes += len(plain)
	return nil
}

// Finish returns the segment, whose manifest is sealed with a key of the keyring.
func (w *Writer) Finish(name string, key vault.Key, entries []Entry, headSeq int64, headHash []byte) ([]byte, error) {
	plain, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	w.manifest.HeadSeq, w.manifest.HeadHash = headSeq, headHash
	w.body, w.manifest.Register = w.manifest.Key.seal(w.body, plain, nil)
	manifest, err := json.Marshal(w.manifest)
	sealed := key.Seal(compressor.EncodeAll(manifest, nil), "manifest", name)
	header := binary.BigEndian.AppendUint32([]byte(magic), uint32(len(sealed))) //nolint:gosec // a manifest has a few thousand parts
	return append(append(header, sealed...), w.body...), err
}

// Segment is a whole one in memory.
type Segment struct {
	Manifest
	Name    string
	Entries []Entry
	content []byte
}

// Open checks the manifest and the register's part. Record checks the others.
func Open(name string, content []byte, keyring *vault.Keyring) (*Segment, error) {
	rest, known := bytes.CutPrefix(content, []byte(magic))
	if !known || len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
		return nil, errors.New("it is not a segment of a format that this release knows")
	}
	sealed := rest[4 : 4+binary.BigEndian.Uint32(rest)]
	s := &Segment{Name: name, content: content}
	plain, err := keyring.Open(sealed, "manifest", name)
	if err == nil {
		plain, err = decompressor.DecodeAll(plain, nil)
	}
	if err == nil {
		err = json.Unmarshal(plain, &s.Manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("its manifest: %w", err)
	}
	s.Register.Start = int64(len(magic) + 4 + len(sealed))
	for i := range s.Records {
		s.Records[i].Start = s.Register.Start
		s.Register.Start += s.Records[i].Size
	}
	if s.Register.End() != int64(len(content)) {
		return nil, ErrChanged
	}
	s.Entries, err = s.Key.Entries(content[s.Register.Start:])
	return s, err
}

// Record opens one of the manifest's.
func (s *Segment) Record(part Part) (*Record, error) {
	return s.Key.Record(s.content[part.Start:part.End()], part.Secret)
}

// Hash is the SHA-256 of its bytes.
func (s *Segment) Hash() []byte { return Hash(s.content) }

// Hash is that of any content.
func Hash(content []byte) []byte {
	sum := sha256.Sum256(content)
	return sum[:]
}

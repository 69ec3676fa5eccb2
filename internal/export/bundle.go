package export

import (
	"archive/zip"
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"regexp"
	"time"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/document"
)

// The files of a bundle, beside the documents' own; see docs/audit.md.
const (
	bundleHeader   = "bundle.json"
	bundleRegister = "register.jsonl"
	bundleManifest = "documents.jsonl"
	bundleList     = "documents.csv"
	bundleFolder   = "documents/"
	bundleVersion  = 1
)

// Bundle is a series in the clear, or its documents between two dates with the whole register.
type Bundle struct {
	Register Source
	From, To string
	// These two are the same documents, read once each.
	Files     iter.Seq2[document.Files, error]
	Documents Documents
}

type header struct {
	Version int    `json:"version"`
	Series  string `json:"series"`
	From    string `json:"from"`
	To      string `json:"to"`
	// ListHash is the SHA-256 of the list, which nothing else in the bundle vouches for.
	ListHash string `json:"list_sha256"`
}

// manifestLine is one document. Files has the SHA-256 of each of its own, by path.
type manifestLine struct {
	Key       string            `json:"key"`
	UUID      string            `json:"uuid"`
	Status    string            `json:"status"`
	Number    string            `json:"number"`
	IssueDate string            `json:"issue_date"`
	Erased    bool              `json:"erased"`
	Damage    string            `json:"damage,omitempty"`
	Files     map[string]string `json:"files"`
}

type bundleWriter struct {
	*zip.Writer
	began time.Time
}

// Write streams the zip. The manifest waits in a temporary file, since a zip takes one file at a time.
func (b Bundle) Write(out io.Writer) error {
	manifest, err := os.CreateTemp("", "gapless-manifest-")
	if err != nil {
		return err
	}
	defer manifest.Close()
	_ = os.Remove(manifest.Name()) // so that not even a killed process leaves it behind
	w := bundleWriter{zip.NewWriter(out), time.Now()}
	listHash := sha256.New()
	for _, write := range []func() error{
		func() error {
			return w.file(bundleRegister, func(out io.Writer) error { return JSONLines(out, b.Register) })
		},
		func() error { return w.documents(b.Files, manifest) },
		func() error { return w.copy(bundleManifest, manifest) },
		func() error {
			return w.file(bundleList, func(out io.Writer) error { return DocumentTable(b.Documents).CSV(io.MultiWriter(out, listHash)) })
		},
		func() error {
			return w.file(bundleHeader, func(out io.Writer) error {
				return compatjson.WriteLine(out, header{bundleVersion, b.Register.Rules.Name, b.From, b.To, hex.EncodeToString(listHash.Sum(nil))})
			})
		},
	} {
		if err := write(); err != nil {
			return err
		}
	}
	return w.Close()
}

func (w bundleWriter) file(path string, write func(io.Writer) error) error {
	out, err := w.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Deflate, Modified: w.began})
	if err != nil {
		return err
	}
	return write(out)
}

func (w bundleWriter) copy(path string, from *os.File) error {
	return w.file(path, func(out io.Writer) error {
		_, err := io.Copy(out, io.NewSectionReader(from, 0, math.MaxInt64))
		return err
	})
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

func (w bundleWriter) documents(all iter.Seq2[document.Files, error], manifest io.Writer) error {
	lines, count := bufio.NewWriter(manifest), 0
	for d, err := range all {
		if err != nil {
			return err
		}
		count++
		line := manifestLine{d.Key, d.UUID, string(d.Status), d.Number, d.Date, d.Erased || d.Revision == 0, d.Damage, map[string]string{}}
		// The count keeps apart numbers that differ only in what a file's name cannot have.
		stem := fmt.Sprintf("%s%07d_%.100s", bundleFolder, count, unsafeInName.ReplaceAllString(cmp.Or(d.Number, line.Status), "_"))
		for i, content := range [][]byte{d.Payload, d.XML} {
			if content == nil {
				continue
			}
			path, sum := stem+[]string{".json", ".xml"}[i], sha256.Sum256(content)
			line.Files[path] = hex.EncodeToString(sum[:])
			err = errors.Join(err, w.file(path, func(out io.Writer) error {
				_, err := out.Write(content)
				return err
			}))
		}
		if err := errors.Join(err, compatjson.WriteLineUnescaped(lines, line)); err != nil {
			return err
		}
	}
	return lines.Flush()
}

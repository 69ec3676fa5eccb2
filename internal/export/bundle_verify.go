package export

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/strictjson"
)

// maxBundledFile is well above any payload or XML, and keeps a crafted zip from filling the memory.
const maxBundledFile = 256 << 20

// bundleCheck compares a bundle's documents with its register.
type bundleCheck struct {
	verifier
	header header
	// unlisted are the documents' files that the manifest has not named yet.
	unlisted map[string]*zip.File
	// expected are the register's entries for the documents that the manifest has not had yet, by number.
	expected map[string]*register.Entry
	payloads client.PayloadAudit
}

// VerifyBundle is Verify for a bundle. It also checks that each document of the register is there, with the files that the
// manifest has the hashes of.
func VerifyBundle(archive *zip.Reader, earlierHead []byte) (client.Audit, error) {
	c := bundleCheck{verifier: verifier{Auditor: register.NewAuditor("", earlierHead)}, unlisted: map[string]*zip.File{}, expected: map[string]*register.Entry{}}
	c.onEntry = c.expect
	for _, file := range archive.File {
		if c.unlisted[file.Name] != nil {
			c.Problem("%s is in the bundle twice", file.Name)
		}
		c.unlisted[file.Name] = file
	}
	if err := c.withFile(bundleHeader, c.readHeader); err != nil {
		return client.Audit{}, err
	}
	if err := cmp.Or(c.withFile(bundleRegister, c.readAll), c.withFile(bundleManifest, c.readManifest)); err != nil {
		return client.Audit{}, err
	}
	if err := c.withFile(bundleList, func(in io.Reader) error { return checkHash(in, c.header.ListHash) }); err != nil {
		c.Problem("%v", err)
	}
	for _, number := range slices.Sorted(maps.Keys(c.expected)) {
		c.Problem("number %s is %s in the register, and its document is not in the bundle", number, c.expected[number].Kind)
	}
	for _, path := range slices.Sorted(maps.Keys(c.unlisted)) {
		if strings.HasPrefix(path, bundleFolder) && !strings.HasSuffix(path, "/") {
			c.Problem("%s belongs to no document", path)
		}
	}
	audit := Audit(c.SeriesName, &c.Report)
	audit.Payloads = &c.payloads
	return audit, nil
}

func (c *bundleCheck) withFile(path string, read func(io.Reader) error) error {
	file := c.unlisted[path]
	if file == nil {
		return fmt.Errorf("%s is not in the bundle", path)
	}
	delete(c.unlisted, path)
	content, err := file.Open()
	if err == nil {
		defer content.Close()
		err = read(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (c *bundleCheck) readHeader(in io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(in, 1<<20))
	if err := cmp.Or(err, strictjson.Decode(text, &c.header)); err != nil {
		return err
	}
	if c.header.Version != bundleVersion {
		return fmt.Errorf("its version is %d, and this program reads %d", c.header.Version, bundleVersion)
	}
	c.SeriesName = c.header.Series
	return nil
}

func (c *bundleCheck) expect(e *register.Entry) {
	switch inRange := e.Date >= c.header.From && e.Date <= cmp.Or(c.header.To, e.Date); {
	case e.Kind == register.Released || e.Kind == register.External:
		delete(c.expected, e.Number)
	case inRange && e.Key != "" && (e.Kind == register.Issued || e.Kind == register.Voided):
		c.expected[e.Number] = e
	}
}

func (c *bundleCheck) readManifest(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		var d manifestLine
		if err := strictjson.Decode(lines.Bytes(), &d); err != nil {
			c.Problem("line %d of %s: %v", number, bundleManifest, err)
			continue
		}
		c.checkDocument(d)
	}
	return lines.Err()
}

// checkDocument lets one be newer than the register, which was read first.
func (c *bundleCheck) checkDocument(d manifestLine) {
	name := fmt.Sprintf("key %q", d.Key)
	if d.Number != "" {
		name = "number " + d.Number
	}
	if e := c.expected[d.Number]; e != nil && (e.Key != d.Key || e.UUID != d.UUID || e.Date != d.IssueDate) {
		c.Problem("%s has another key, UUID or date than in the register", name)
	}
	delete(c.expected, d.Number)
	problems := c.ProblemCount
	for _, path := range slices.Sorted(maps.Keys(d.Files)) {
		if err := c.withFile(path, func(in io.Reader) error { return checkFile(in, path, d) }); err != nil {
			c.Problem("%s: %v", name, err)
		}
	}
	switch {
	case d.Damage != "":
		c.Problem("%s was damaged when it was exported: %s", name, d.Damage)
	case d.Erased:
		c.payloads.Erased++
	case len(d.Files) == 0:
		c.Problem("%s has no file, and is not erased", name)
	case c.ProblemCount == problems:
		c.payloads.Checked++
	}
}

func checkFile(in io.Reader, path string, d manifestLine) error {
	content, err := io.ReadAll(io.LimitReader(in, maxBundledFile))
	switch err := cmp.Or(err, checkHash(bytes.NewReader(content), d.Files[path])); {
	case err != nil:
		return err
	case strings.HasSuffix(path, ".xml") && !hasText(content, d.Number):
		return errors.New("it does not have the document's number")
	}
	return nil
}

func hasText(document []byte, text string) bool {
	var escaped bytes.Buffer
	_ = xml.EscapeText(&escaped, []byte(text)) // it writes to memory
	return bytes.Contains(document, escaped.Bytes())
}

func checkHash(in io.Reader, wanted string) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, in); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != wanted {
		return errors.New("it does not match its hash")
	}
	return nil
}

package cli

import (
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
)

// rehearsal remembers what a dry run would have stored, since the server forgets each batch before the next.
type rehearsal struct {
	contents map[string][sha256.Size]byte
	uuids    map[string]bool
}

func newRehearsal() *rehearsal {
	return &rehearsal{contents: map[string][sha256.Size]byte{}, uuids: map[string]bool{}}
}

// admit corrects the answer to a submission that the server took for new.
func (h *rehearsal) admit(line *fileLine, s client.Submission, uuid string) {
	canonical, _ := jsontext.AppendFormat(nil, s.Payload, jsontext.ReorderRawObjects(true)) // the server has read it
	content := sha256.Sum256(fmt.Appendf(canonical, "%q%q%q", s.IssueDate, s.Prefix, uuid))
	switch earlier, known := h.contents[line.Key]; {
	case known && earlier == content:
		line.repeat = true
	case known:
		line.refuse(fault.New(fault.KeyTaken, "key %q appears earlier in the file with another payload, issue_date, prefix or uuid", s.Key))
	case h.uuids[uuid]:
		line.refuse(fault.New(fault.Invalid, "uuid %s belongs to a document with another key", uuid))
	default:
		h.contents[line.Key], h.uuids[uuid] = content, true
	}
}

func (r *issuing) reportRehearsal() error {
	fresh, repeats := 0, 0
	for _, line := range r.lines {
		outcome := "new"
		switch {
		case line.Error != nil:
			r.report(line, nil)
			continue
		case line.repeat:
			outcome, repeats = "repeat", repeats+1
		default:
			fresh++
		}
		r.print(map[string]any{"line": line.Line, "key": line.Key, "outcome": outcome}, func() {})
	}
	t := r.newSummary()
	defer t.end()
	t.field("Dry run", "nothing was issued or stored")
	t.field("Would issue", plural(fresh, "new document")+" in series "+r.session.series)
	if repeats > 0 {
		t.field("Unchanged", plural(repeats, "repeat")+" of a document that is stored, or earlier in the file")
	}
	if r.refused > 0 {
		t.field("Not issued", plural(r.refused, r.file.itemNoun())+" refused")
		return errFindings
	}
	return nil
}

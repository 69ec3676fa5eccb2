package document

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"

	"github.com/gapless/gapless/internal/target"
)

// Disagreement says how the target's record differs from the document, as far as the record tells.
func (d *Document) Disagreement(record target.Record) string {
	switch {
	case record.UUID != d.UUID:
		return fmt.Sprintf("the target has number %s under another UUID, %s", d.Number, record.UUID)
	case record.Number != d.Number:
		return fmt.Sprintf("the target has this UUID as number %s, not %s", record.Number, d.Number)
	case record.IssueDate != "" && d.Date != "" && record.IssueDate != d.Date:
		return fmt.Sprintf("the target has number %s dated %s, not %s", d.Number, record.IssueDate, d.Date)
	case !SameContent(record, d.ContentHash):
		return fmt.Sprintf("the target has number %s under this UUID with other content", d.Number)
	}
	return ""
}

// Keep takes what a record tells beside its verdict. What it leaves out stays as an earlier one told it.
func (d *Document) Keep(record target.Record) {
	d.Reference = cmp.Or(record.Reference, d.Reference)
	if len(record.Details) > 0 && !d.Erased {
		details := maps.Clone(record.Details)
		for name, value := range d.Details {
			details[name] = cmp.Or(details[name], value)
		}
		d.Details = details
	}
}

// Agrees reports whether the record is of this document, with its number, date and content.
func (d *Document) Agrees(record target.Record) bool { return d.Disagreement(record) == "" }

// SameContent is true unless both sides have a hash, and the two differ.
func SameContent(record target.Record, contentHash []byte) bool {
	return record.ContentHash == "" || len(contentHash) == 0 || record.ContentHash == hex.EncodeToString(contentHash)
}

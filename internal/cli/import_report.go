package cli

import (
	"context"
	"fmt"
	"net/http"
)

// importReport is what --json prints.
type importReport struct {
	Imported   int             `json:"imported"`
	Unchanged  int             `json:"unchanged"`
	Holes      []inheritedHole `json:"holes"`
	Duplicates []fileLine      `json:"duplicates"`
	Refused    []fileLine      `json:"refused"`
	Notes      []string        `json:"notes"`
}

func (m *importing) tally() importReport {
	report := importReport{
		Holes: append([]inheritedHole{}, m.holes...), Duplicates: []fileLine{}, Refused: []fileLine{}, Notes: append([]string{}, m.notes...),
	}
	for _, f := range m.formers {
		switch {
		case f.Error != nil && f.Error.Status == http.StatusConflict:
			report.Duplicates = append(report.Duplicates, f.fileLine)
		case f.Error != nil:
			report.Refused = append(report.Refused, f.fileLine)
		case f.repeat:
			report.Unchanged++
		default:
			report.Imported++
		}
	}
	return report
}

func (m *importing) complainOfHoles() (missing int64) {
	for _, hole := range m.holes {
		numbers := hole.First
		if missing += hole.Count; hole.Count > 1 {
			numbers = fmt.Sprintf("the %d numbers %s to %s", hole.Count, hole.First, hole.Last)
		}
		m.file.complain(fileLine{Line: hole.Line}, "a hole before this row: no document has "+numbers)
	}
	return missing
}

func (m *importing) report(ctx context.Context) error {
	report := m.tally()
	for _, f := range m.formers {
		if f.Error != nil {
			m.file.complain(f.fileLine, "refused: "+f.Error.Detail)
		}
	}
	missing, failed := m.complainOfHoles(), len(report.Duplicates)+len(report.Refused)
	for _, note := range m.notes {
		fmt.Fprintf(m.errOut, "%s: %s\n", m.file.path, printable(note))
	}
	m.print(report, func() {})
	register, sound, err := m.session.checkRegister(ctx)
	if err != nil {
		return err
	}
	t := m.newSummary()
	defer t.end()
	t.field("Imported", plural(report.Imported, "document")+" into series "+m.session.series)
	if report.Unchanged > 0 {
		t.field("Unchanged", plural(report.Unchanged, "repeat")+" of a document that is stored, or earlier in the file")
	}
	if missing > 0 {
		t.field("Holes", plural(missing, "number")+" without a document, which will never be issued; a later file can fill them")
	}
	if failed > 0 {
		t.field("Not imported", fmt.Sprintf("%s, %d refused; the series may use their keys and numbers again, so fix them before it issues anything",
			plural(len(report.Duplicates), "duplicate"), len(report.Refused)))
	}
	t.field("Register", register)
	if missing > 0 || failed > 0 || m.lostAnswer || !sound {
		return errFindings
	}
	return nil
}

package judge

import "fmt"

// Rule is what a violation breaks.
type Rule string

// The guarantees, and three further promises.
const (
	NoDuplicate   Rule = "1. No duplicate"
	NoGap         Rule = "2. No gap"
	OneKey        Rule = "3. One key, one document"
	NothingLost   Rule = "4. Nothing acknowledged is lost"
	Agreement     Rule = "5. The register agrees with the target"
	DatesFollow   Rule = "6. Dates follow numbers"
	ServerDecides Rule = "7. The server decides"
	NothingStuck  Rule = "8. Nothing is silently stuck"
	FailsAlone    Rule = "9. A series fails alone"
	EventsArrive  Rule = "Every final status reaches the sink"
	NoFalseAlarm  Rule = "Halts and audits raise no false alarm"
	InOrder       Rule = "An ordered series arrives in order"
)

// Violation is one finding.
type Violation struct {
	Rule   Rule
	Detail string
}

type trial struct {
	Evidence
	byUUID, byNumber map[string]Record
	documents        map[string]Document
	violations       []Violation
}

func (t *trial) demand(holds bool, rule Rule, format string, args ...any) {
	if !holds {
		t.violations = append(t.violations, Violation{rule, fmt.Sprintf(format, args...)})
	}
}

// Check returns every violation.
func Check(e Evidence) []Violation {
	t := &trial{Evidence: e, byUUID: map[string]Record{}, byNumber: map[string]Record{}, documents: map[string]Document{}}
	for _, r := range e.Ledger {
		t.byUUID[r.UUID], t.byNumber[r.Number] = r, r
	}
	for _, s := range e.Series {
		for _, d := range s.Documents {
			_, twice := t.documents[d.Key]
			t.demand(!twice, OneKey, "%s is stored twice", d.Key)
			t.documents[d.Key] = d
			t.checkDocument(d)
		}
	}
	for _, s := range e.Series {
		t.checkNumbers(s, t.checkRegister(s))
		t.demand(s.State == "active", NothingStuck, "series %s is %s", s.Name, s.State)
		t.demand(s.Audit.OK, NoFalseAlarm, "the audit of %s fails: %.300s", s.Name, fmt.Sprint(s.Audit.Problems))
	}
	for _, o := range e.Orders {
		t.checkOrder(o)
	}
	t.checkLedger()
	t.checkHalts()
	t.checkIsolation()
	return t.violations
}

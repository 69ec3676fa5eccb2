package register_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

// The hash was computed independently, by the recipe in docs/audit.md.
func TestHashIsTheDocumentedOne(t *testing.T) {
	t.Parallel()
	var head register.Head
	head.Append("invoices", &register.Entry{
		Kind: register.Voided, Key: "order-7", UUID: "2e8e9078-03bb-5c36-9424-120711739013", ContentHash: []byte{0xab, 0xcd},
		Slot:  series.Slot{CounterID: series.CounterID{Prefix: "ABC", Period: "2026"}, Ordinal: 7, Number: "ABC7", Date: "2026-12-25"},
		Actor: "ayşe", Reason: "why", At: time.Date(2026, 12, 25, 10, 0, 0, 120e6, time.UTC),
	})
	Equal(t, "hash", hex.EncodeToString(head.Hash), "f74bd2f064120a372b3b65dfb0098232173b09314956cd7b3bc5f13811f920e1")
}

func TestSoundChainThatIssuesANumberTwiceFailsItsAudit(t *testing.T) {
	t.Parallel()
	var head register.Head
	auditor := register.NewAuditor("s", nil)
	for _, key := range []string{"a", "b"} {
		entry := &register.Entry{Kind: register.Issued, Key: key, Slot: series.Slot{Ordinal: 1, Number: "1"}}
		head.Append("s", entry)
		auditor.Entry(entry)
	}
	report := auditor.Finish(head, []series.Counter{{First: 1, Last: 1}}, nil)
	Equal(t, "report", []any{report.ChainOK, report.OK(), report.Problems}, []any{true, false, "[entry 2 makes number 1 issued, but it was issued]"})
}

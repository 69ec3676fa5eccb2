package ubltr_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gapless/gapless/internal/fault"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

// checkAnyPayload demands a refusal, or XML that survives storing and passes through again as ready XML, unchanged.
func checkAnyPayload(t *testing.T, s *ubltr.Settings, payload string) {
	document, err := ubltr.Parse(s, []byte(payload))
	if err != nil {
		Equal(t, "code", fault.CodeOf(err), fault.Invalid)
		Equal(t, "the message names a field", strings.HasPrefix(err.Error(), "payload"), true)
		return
	}
	Equal(t, "the payload is JSON", json.Valid([]byte(payload)), true)
	frozen, err := document.Freeze(ettn, nil)
	if len(document.Kinds()) == 2 {
		if frozen, err = document.Freeze(ettn, registered); err != nil {
			Contains(t, err.Error(), "payload/customer/alias")
			return
		}
	}
	Check(t, err)
	checkStoring(t, frozen)
	xml := fill(frozen)
	Contains(t, xml, ">"+number+"</", ">"+ettn+"</", ">"+issueDate+"</")
	again := freeze(t, s, ready(xml))
	Equal(t, "XML", fill(again), xml)
	if again.Totals != nil {
		Equal(t, "totals", again.Totals, frozen.Totals)
	}
}

func FuzzPayload(f *testing.F) {
	f.Add(with(sale, auto, online, `prices_include_vat=true`, `lines/0/discount=1.5e1`, `lines/0/vat_amount=30.84`))
	f.Add(with(sale, `type="IADE"`, returning, withheld, person, `currency="USD"`, `exchange_rate=41.5`, `notes=["<\r"]`))
	f.Add(with(sale, archive, anonymous, noVAT, `lines/0/exemption_code=351`))
	f.Add(with(shipment, `trailers=["06 dr 4088"]`, `despatch_date="2026-06-16"`, `despatch_time="9:30"`))
	f.Fuzz(func(t *testing.T, payload string) {
		checkAnyPayload(t, invoices, payload)
		checkAnyPayload(t, despatches, payload)
	})
}

func FuzzReadyXML(f *testing.F) {
	f.Add(handMade)
	f.Add(edited("<b:ID>old-number</b:ID>", "<b:ID a='/>' />", "KAMU", "EARSIVFATURA"))
	f.Fuzz(func(t *testing.T, xml string) { checkAnyPayload(t, invoices, ready(xml)) })
}

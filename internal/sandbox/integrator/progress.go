package integrator

import (
	"time"

	"github.com/gapless/gapless/internal/ubltr"
)

// Step is how long a delivery stays at each stage.
const Step = time.Second

// stage is how far a document has come. For e-Arşiv, delivered means reported.
type stage int

const (
	queued stage = iota
	sentToGIB
	delivered
	awaitingBuyer
	approved
	rejected
	failed
)

// envelopeCodes are GİB's. A queued document has none yet.
var envelopeCodes = map[stage]int{sentToGIB: 1200, delivered: 1300, awaitingBuyer: 1300, approved: 1300, rejected: 1300, failed: 1215}

var descriptions = map[stage]string{
	queued: "queued", sentToGIB: "on its way", delivered: "completed", awaitingBuyer: "awaiting the buyer's answer",
	approved: "accepted by the buyer", rejected: "rejected by the buyer", failed: "could not be delivered",
}

// stageOf depends on the time alone, so it needs no worker and survives a restart.
func (s *Simulator) stageOf(d Document) stage {
	switch age := s.now().Sub(d.received) - s.faults.Pending; {
	case age < Step:
		return queued
	case age < 2*Step:
		return sentToGIB
	case d.fate == fateUndeliverable || d.fate == fateUnsigned:
		return failed
	case d.Kind != ubltr.EInvoice || d.Profile != "TICARIFATURA":
		return delivered
	case age < 3*Step:
		return awaitingBuyer
	case d.fate == fateBuyerRejects:
		return rejected
	}
	return approved
}

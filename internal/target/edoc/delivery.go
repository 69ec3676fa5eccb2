package edoc

import (
	"strconv"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
)

const (
	envelopeRetried   = 1210
	envelopeCompleted = 1300
)

// Status is what an integrator tells of an e-Fatura or an e-İrsaliye.
type Status struct {
	// Stage and Code are the integrator's own status.
	Stage         target.Stage
	Code, Message string
	// Envelope is GİB's code, or 0.
	Envelope int
	// AnswerDue means that the buyer may still accept or reject.
	AnswerDue bool
}

// Answerable reports whether an e-Fatura of this profile can get an answer. One of no known profile can.
func Answerable(profile string) bool {
	return profile == "" || profile == "TICARIFATURA" || profile == "IHRACAT" || profile == "YOLCUBERABERFATURA"
}

// Delivery weighs the integrator's status against GİB's code.
func (s Status) Delivery() target.Delivery {
	delivery := target.Delivery{Code: wire.Text(s.Code), Message: wire.Text(s.Message)}
	if s.Envelope != 0 {
		delivery.Code = strconv.Itoa(s.Envelope)
	}
	stage, final := envelopeStage(s.Envelope)
	switch {
	case s.Stage == target.AcceptedByBuyer || s.Stage == target.RejectedByBuyer || s.Stage == target.CancelledOutside:
		stage, final = s.Stage, true
	case stage == "":
		stage, final = s.Stage, s.Envelope == 0 && (s.Stage == target.AtBuyer || s.Stage == target.Undelivered)
	case stage == target.Undelivered && !final:
		delivery.Message = wire.Text("GİB has this document from an earlier envelope, so do not issue it again. " + s.Message)
	case stage == target.AtAuthority && s.Stage == target.Undelivered && s.Envelope != envelopeRetried:
		stage = target.Undelivered // a person should look, though GİB has not had its last word
	}
	delivery.Stage, delivery.Final = stage, final && (stage != target.AtBuyer || !s.AnswerDue)
	return delivery
}

// envelopeStage is empty for a code that GİB does not define.
func envelopeStage(code int) (stage target.Stage, final bool) {
	switch code {
	case 1000, 1100, 1200, envelopeRetried, 1220:
		return target.AtAuthority, false
	case 1163, 1164:
		return target.Undelivered, false
	case 1215, 1230:
		return target.Undelivered, true
	case 1235:
		return target.CancelledOutside, true
	case envelopeCompleted:
		return target.AtBuyer, true
	}
	if code >= 1110 && code <= 1195 {
		return target.Undelivered, true
	}
	return "", false
}

package izibiz

import (
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
)

const (
	codeRepeated   = 10011
	codeBadRequest = 10013
)

var sessionCodes = []int{10004, 2005}

var codes = edoc.Table{
	{Codes: []int{10009, 10017, codeRepeated}, Outcome: target.Duplicate, Meaning: "İzibiz has this number or UUID already"},
	{Codes: []int{10008}, Outcome: target.Absent, Meaning: "İzibiz has no such record"},

	{Codes: []int{10003}, Outcome: target.Refused, Meaning: "the document fails İzibiz's validation"},
	{Codes: []int{10010}, Outcome: target.Refused, Meaning: "the document is too large"},

	{Codes: sessionCodes, Outcome: target.NotTaken, Meaning: "İzibiz does not accept the session"},
	{Codes: []int{10002}, Outcome: target.NotTaken, Meaning: "İzibiz does not open a session"},
	{Codes: []int{10005, 10006, 10012, 10016, 10018}, Outcome: target.NotTaken, Meaning: "the account is inactive, or does not have the product or the permission"},
	// A missing stylesheet gets codeBadRequest, so it does not show that the document is at fault.
	{Codes: []int{10007, codeBadRequest, 10014, 10015}, Outcome: target.NotTaken, Meaning: "İzibiz refuses the request"},

	{Codes: []int{-1, 10001}, Outcome: target.NoAnswer, Meaning: "İzibiz failed, perhaps after it stored the document"},
}

// The statuses of an e-Arşiv invoice that are more than a stage.
const (
	archiveDraft    = "105"
	archiveNotFound = "200"
)

var archiveStages = map[string]target.Stage{
	"100": target.AtIntegrator, archiveDraft: target.AtIntegrator, "110": target.AtIntegrator, "120": target.AtIntegrator,
	"130": target.Reported, "150": target.CancelledOutside,
}

const (
	signingFailed  = "106"
	awaitingAnswer = "111"
)

// envelopeStages has the statuses of an outgoing e-Fatura or e-İrsaliye. İzibiz itself retries after 105 and 134.
var envelopeStages = map[string]target.Stage{
	"100": target.AtIntegrator, "101": target.AtIntegrator, "102": target.AtIntegrator, "103": target.AtIntegrator,
	"104": target.AtIntegrator, "105": target.AtIntegrator, "107": target.AtIntegrator,
	"134": target.AtIntegrator, "135": target.AtIntegrator, "140": target.AtIntegrator, "141": target.AtIntegrator,
	"109": target.AtAuthority, "110": target.AtAuthority, "137": target.AtAuthority,
	awaitingAnswer: target.AtBuyer, "112": target.AcceptedByBuyer, "117": target.RejectedByBuyer, "120": target.RejectedByBuyer,
	signingFailed: target.Undelivered, "136": target.Undelivered, "139": target.Undelivered,
}

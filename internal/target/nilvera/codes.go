package nilvera

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
)

var codes = edoc.Table{
	{Codes: []int{1001, 1004, 1009, 1012}, Outcome: target.Duplicate, Meaning: "Nilvera has this document already"},
	{Codes: []int{1005, 1010}, Outcome: target.Duplicate, Meaning: "Nilvera has this number already"},
	{Codes: []int{3003, 3004, 3006}, Outcome: target.Absent, Meaning: "Nilvera has no such record"},

	{Codes: []int{2007, 2008, 2009, 2012}, Outcome: target.Refused, Meaning: "Nilvera cannot read the document"},
	{Codes: []int{2015}, Outcome: target.Refused, Meaning: "the document fails GİB's schema or schematron"},
	{Codes: []int{2100}, Outcome: target.Refused, Meaning: "the number's year is not the document's"},
	{Codes: []int{2025}, Outcome: target.Refused, Meaning: "the buyer is an e-Fatura user, and takes no e-Arşiv invoice"},
	{Codes: []int{2053, 2054}, Outcome: target.Refused, Meaning: "the buyer is not a registered user on the document's date"},
	{Codes: []int{2052, 2055}, Outcome: target.Refused, Meaning: "the buyer's alias is missing or unusable"},

	{Codes: []int{400}, Outcome: target.NotTaken, Meaning: "Nilvera refuses a parameter of the call"},
	{Codes: []int{2000, 2075, 2078}, Outcome: target.NotTaken, Meaning: "the account's credit is spent or has expired"},
	{Codes: []int{2032, 2064, 2073}, Outcome: target.NotTaken, Meaning: "the prefix is inactive at Nilvera"},
	{Codes: []int{3009}, Outcome: target.NotTaken, Meaning: "the prefix is not registered as a series at Nilvera"},
	{Codes: []int{3000, 3001, 3002, 3010, 3011, 3012}, Outcome: target.NotTaken, Meaning: "the account lacks an alias, a series or a template"},

	{Codes: []int{1000}, Outcome: target.NoAnswer, Meaning: "either the seller's tax id is not the account's, or Nilvera has this UUID already"},
	{Codes: []int{2004, 2005, 2011}, Outcome: target.NoAnswer, Meaning: "a step at Nilvera failed, perhaps after it stored the document"},
}

// byCaution orders outcomes for a reply with several errors: the one that concludes least wins.
var byCaution = []target.Outcome{target.NoAnswer, target.Duplicate, target.NotTaken, target.Refused, target.Absent}

// failure judges any reply but a 200.
func failure(reply wire.Reply) target.Answer {
	var body struct {
		Message string
		Errors  []struct {
			Code                int
			Description, Detail string
		}
	}
	err := compatjson.Unmarshal(reply.Body, &body)
	answer, reasons := edoc.ByStatus(reply), []string{body.Message}
	// A code proves nothing beside a server's error, and adds nothing to a refusal at the door.
	coded := err == nil && reply.Status/100 == 4 && answer.Outcome == target.NoAnswer
	for i, problem := range body.Errors {
		reasons = append(reasons, problem.Description, problem.Detail)
		outcome, detail := codes.Explain(problem.Code)
		if outcome == target.Absent && reply.Status != http.StatusNotFound {
			outcome = target.NoAnswer
		}
		if coded && (i == 0 || slices.Index(byCaution, outcome) < slices.Index(byCaution, answer.Outcome)) {
			answer.Outcome, answer.Detail = outcome, detail
		}
	}
	answer.Reason = wire.Text(sentences(reasons...))
	return answer
}

func sentences(texts ...string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(texts, func(text string) bool { return text == "" })), "; ")
}

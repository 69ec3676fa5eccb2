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

const codeCancelled = 2026

var codes = edoc.Table{
	{Codes: []int{1001, 1004, 1009, 1012}, Outcome: target.Duplicate, Meaning: "Nilvera has this document already"},
	{Codes: []int{1005, 1010}, Outcome: target.Duplicate, Meaning: "Nilvera has this number already"},
	{Codes: []int{3003, 3004, 3006}, Outcome: target.Absent, Meaning: "Nilvera has no such record"},

	{Codes: []int{2007, 2008, 2009, 2012}, Outcome: target.Refused, Meaning: "Nilvera cannot read the document"},
	{Codes: []int{2015}, Outcome: target.Refused, Meaning: "the document fails GİB's schema or schematron"},
	{Codes: []int{2100}, Outcome: target.Refused, Meaning: "the number's year is not the document's"},
	{Codes: []int{2025}, Outcome: target.Refused, Meaning: "the buyer is an e-Fatura user, and cannot receive an e-Arşiv invoice"},
	{Codes: []int{2053, 2054}, Outcome: target.Refused, Meaning: "the buyer is not a registered user on the document's date"},
	{Codes: []int{2052, 2055, 2056, 3000}, Outcome: target.Refused, Meaning: "the buyer's alias is missing or unusable"},
	{Codes: []int{2017, 2020}, Outcome: target.Refused, Meaning: "the file is not of the type that the service accepts"},
	{Codes: []int{2018}, Outcome: target.Refused, Meaning: "the e-Arşiv invoice has no valid sending type"},
	{Codes: []int{2024, 2058, 2060, 2061, 2063, 2072}, Outcome: target.Refused, Meaning: "the document's profile does not fit the buyer or the service"},
	{Codes: []int{2059}, Outcome: target.Refused, Meaning: "the buyer is a public body, and needs the profile KAMU"},
	{Codes: []int{2033, 2065, 2074}, Outcome: target.Refused, Meaning: "Nilvera finds no prefix in the document's number"},
	{Codes: []int{2067, 2068, 2069}, Outcome: target.Refused, Meaning: "the despatch note is addressed wrongly for the buyer's registration on its date"},
	{Codes: []int{codeCancelled}, Outcome: target.Refused, Meaning: "the invoice is cancelled already"},
	{Codes: []int{2027}, Outcome: target.Refused, Meaning: "an invoice whose report has failed cannot be cancelled"},
	{Codes: []int{2028, 2029}, Outcome: target.NotTaken, Meaning: "Nilvera cannot cancel the invoice yet"},
	{Codes: []int{2002, 2076, 2077}, Outcome: target.NotTaken, Meaning: "the account's storage or package is used up or has expired"},
	{Codes: []int{2051, 2066}, Outcome: target.NotTaken, Meaning: "the seller is not registered for this kind of document"},

	{Codes: []int{400}, Outcome: target.NotTaken, Meaning: "Nilvera refuses a parameter of the call"},
	{Codes: []int{2000, 2075, 2078}, Outcome: target.NotTaken, Meaning: "the account's credit is used up or has expired"},
	{Codes: []int{2032, 2064, 2073}, Outcome: target.NotTaken, Meaning: "the prefix is inactive at Nilvera"},
	{Codes: []int{3009}, Outcome: target.NotTaken, Meaning: "the prefix is not registered as a series at Nilvera"},
	{Codes: []int{3001, 3002, 3010, 3011, 3012}, Outcome: target.NotTaken, Meaning: "the account lacks an alias, a series or a template"},

	{Codes: []int{1000}, Outcome: target.NoAnswer, Meaning: "either the seller's tax id is not the account's, or Nilvera has this UUID already"},
	{Codes: []int{2004, 2005, 2011}, Outcome: target.NoAnswer, Meaning: "a step at Nilvera failed, perhaps after it stored the document"},
}

// byCaution orders outcomes for a reply with several errors: the one that concludes least wins.
var byCaution = []target.Outcome{target.NoAnswer, target.Duplicate, target.NotTaken, target.Refused, target.Absent}

// failure judges any reply but a 200, and returns the code that decided.
func failure(reply wire.Reply) (answer target.Answer, code int) {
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
		meant := answer
		codes.Explain(problem.Code, &meant)
		if meant.Outcome == target.Absent && reply.Status != http.StatusNotFound {
			meant.Outcome = target.NoAnswer
		}
		if coded && (i == 0 || slices.Index(byCaution, meant.Outcome) < slices.Index(byCaution, answer.Outcome)) {
			answer, code = meant, problem.Code
		}
	}
	answer.Reason = wire.Text(sentences(reasons...))
	return answer, code
}

func sentences(texts ...string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(texts, func(text string) bool { return text == "" })), "; ")
}

// Package edoc holds what the clients of all integrators share: GİB's rules, and what each call may answer.
package edoc

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

// Mailbox is where a document goes. The alias is empty if the route has none.
func Mailbox(route ubltr.Route) (taxID, alias string) {
	if route.Kind == ubltr.Despatch && (route.Alias == "" || route.Alias == ubltr.VirtualAlias) {
		return ubltr.VirtualTaxID, ubltr.VirtualAlias
	}
	return route.RecipientTaxID, route.Alias
}

// Service names the integrator's service for a kind: internet sales and exports have none of their own.
func Service(kind ubltr.Kind) ubltr.Kind {
	switch kind {
	case ubltr.Internet:
		return ubltr.EArchive
	case ubltr.Export:
		return ubltr.EInvoice
	}
	return kind
}

// Preferred puts a buyer's default mailbox first, since its others are often for one department.
func Preferred(aliases []string) ubltr.Registration {
	isDefault := func(alias string) bool { return strings.Contains(strings.ToLower(alias), "defaultpk") }
	if i := slices.IndexFunc(aliases, isDefault); i > 0 {
		aliases = slices.Concat(aliases[i:i+1], aliases[:i], aliases[i+1:])
	}
	return ubltr.Registration{Aliases: aliases}
}

// Table maps a vendor's error codes to outcomes.
type Table []struct {
	Codes   []int
	Outcome target.Outcome
	Meaning string
}

// Explain sets the outcome that a code means, and our words for it.
func (t Table) Explain(code int, answer *target.Answer) {
	for _, row := range t {
		if slices.Contains(row.Codes, code) {
			answer.Outcome, answer.Detail, answer.UnknownCode = row.Outcome, fmt.Sprintf("%s (the integrator's code %d)", row.Meaning, code), ""
			return
		}
	}
	answer.Outcome, answer.Detail, answer.UnknownCode = target.NoAnswer, fmt.Sprintf("the integrator answered with the unknown code %d", code), strconv.Itoa(code)
}

// ByStatus judges a failed call whose reply has no code of the vendor's, and so may be a proxy's.
func ByStatus(reply wire.Reply) target.Answer {
	switch reply.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		reply.Outcome, reply.Detail = target.NotTaken, reply.Detail+": check the credentials and their rights"
	case http.StatusPaymentRequired, http.StatusTooManyRequests:
		reply.Outcome = target.NotTaken
	case http.StatusRequestEntityTooLarge:
		reply.Outcome, reply.Detail = target.Refused, reply.Detail+": the document is too large"
	}
	return reply.Answer
}

// Only turns every outcome that a call must not give into NoAnswer.
func Only(answer target.Answer, allowed ...target.Outcome) target.Answer {
	if !slices.Contains(allowed, answer.Outcome) {
		answer.Outcome = target.NoAnswer
	}
	return answer
}

// Unclear is the answer to a reply that cannot be used.
func Unclear(flaw string) target.Answer {
	return target.Answer{Outcome: target.NoAnswer, Detail: "the integrator's reply " + flaw}
}

// UnknownKind is the answer to a call that names no service. Nothing was sent.
func UnknownKind(kind ubltr.Kind) target.Answer {
	return target.Answer{Outcome: target.NotTaken, Detail: fmt.Sprintf("the integrator has no such service for the kind %q", kind)}
}

// OnlyService is the service that a query of Track or PDF is for, and empty unless there is just one.
func OnlyService(query target.Query) ubltr.Kind {
	if distinct := services(query.Kinds); len(distinct) == 1 {
		return distinct[0]
	}
	return ""
}

// Sent is the answer to a send that the integrator acknowledged, with the number that it gave back, if any.
func Sent(document target.Document, number, reference string) target.Answer {
	if number != "" && number != document.Number {
		answer := Unclear("acknowledges another number than " + document.Number)
		answer.Reason = wire.Text(number)
		return answer
	}
	return target.Answer{Outcome: target.Stored, Record: target.Record{
		UUID: strings.ToLower(document.UUID), Number: document.Number, Verdict: target.Accepted, Reference: wire.Text(reference),
	}}
}

// Revocations is a target.RevocationLimiter by GİB's rules.
type Revocations struct{}

// WhyIrrevocable is empty for an e-Arşiv invoice, and for a kind that is not known.
func (Revocations) WhyIrrevocable(kind ubltr.Kind) string {
	switch Service(kind) {
	case ubltr.EInvoice:
		return "an e-Fatura cannot be revoked through the integrator: have the buyer reject it or issue a return invoice, or agree on a cancellation in GİB's portal"
	case ubltr.Despatch:
		return "an e-İrsaliye cannot be revoked through the integrator: have the recipient refuse it with a receipt advice"
	}
	return ""
}

// Irrevocable refuses the revocation of anything but an e-Arşiv invoice.
func Irrevocable(kind ubltr.Kind) target.Answer {
	return target.Answer{Outcome: target.Refused, Detail: cmp.Or(Revocations{}.WhyIrrevocable(kind), UnknownKind(kind).Detail)}
}

package integrator

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/ubltr"
)

// A document asks for one of these with a note such as "sandbox: undeliverable".
const (
	fateRefused       = "reject"
	fateUndeliverable = "undeliverable"
	fateBuyerRejects  = "buyer rejects"
	fateUnsigned      = "signing fails"
	// fateCode is followed by the error code that the send is to get.
	fateCode = "code "
)

const standInAlias = "urn:mail:irsaliyepk@gib.gov.tr"

// isUser is the simulated list of GİB's users: companies are on it, and persons and the foreign buyer are not.
func isUser(taxID string) bool { return len(taxID) == 10 && taxID != "2222222222" }

func mailbox(taxID string) string { return "urn:mail:defaultpk@" + taxID + ".example" }

// publicBody takes only the profile KAMU.
const publicBody = "1111111114"

// askedCode is 0 unless the document asks for an error code.
func (s submission) askedCode() int {
	text, asked := strings.CutPrefix(s.fate, fateCode)
	code, err := strconv.Atoi(text)
	if !asked || err != nil {
		return 0
	}
	return code
}

// objection is why a document is not accepted. Each vendor has its own code for it.
type objection int

const (
	noObjection objection = iota
	invalid
	wrongYear
	buyerIsUser
	buyerIsNoUser
	badAlias
	buyerIsPublic
	noCredit
	uuidTaken
	numberTaken
	broken
)

// disturb delays a send, and reports whether it has answered it with a fault.
func (s *Simulator) disturb(w http.ResponseWriter) bool {
	status, reason := s.faults.Disturb(w.Header(), &s.FaultCounts)
	if status != 0 {
		http.Error(w, reason, status)
	}
	return status != 0
}

// admit stores a document that was sent to a service, or says why not. It may then cut the connection.
func (s *Simulator) admit(ctx context.Context, service ubltr.Kind, sent submission) (objection, string) {
	if why, text := s.examine(service, sent); why != noObjection {
		return why, text
	}
	added, err := s.insert(ctx, sent.Document)
	var namesakes []Document
	if err == nil && !added {
		namesakes, err = s.documents(ctx, "uuid = ?", sent.UUID)
	}
	switch {
	case err != nil:
		return broken, err.Error()
	case len(namesakes) > 0:
		return uuidTaken, "the UUID " + sent.UUID + " is taken"
	case !added:
		return numberTaken, "the number " + sent.Number + " is taken"
	case s.faults.LosesReply(&s.FaultCounts):
		panic(http.ErrAbortHandler)
	}
	return noObjection, ""
}

func (s *Simulator) examine(service ubltr.Kind, sent submission) (objection, string) {
	var creditSpent bool
	s.locked(func() { creditSpent = s.creditSpent })
	switch {
	case creditSpent:
		return noCredit, "the account has no credit left"
	case serviceOf(sent.Kind) != service:
		return invalid, "the profile " + sent.Profile + " does not belong to this service"
	case sent.fate == fateRefused:
		return invalid, `the document has the note "sandbox: reject"`
	case s.faults.Rejects(sent.XML):
		return invalid, "a simulated rejection; amend the document"
	case sent.Number[3:7] != sent.IssueDate[:4]:
		return wrongYear, "the number's year differs from the date's"
	case service == ubltr.EArchive && isUser(sent.buyer):
		return buyerIsUser, sent.buyer + " is an e-Fatura user"
	case service == ubltr.EArchive:
	case !isUser(sent.buyer) && (service != ubltr.Despatch || sent.Alias != standInAlias):
		return buyerIsNoUser, sent.buyer + " is not a registered user"
	case service == ubltr.EInvoice && sent.buyer == publicBody && sent.Profile != "KAMU":
		return buyerIsPublic, sent.buyer + " is a public body"
	case !strings.HasPrefix(sent.Alias, "urn:mail:"):
		return badAlias, "the buyer's alias is missing or malformed"
	}
	return noObjection, ""
}

// Package ubltr turns payloads into UBL-TR, the XML of Turkey's e-Fatura, e-Arşiv and e-İrsaliye.
//
// A payload passes three stages, so that whatever can refuse it comes before it takes a number: Parse checks it, Freeze
// settles its kind and writes the XML, and Fill, which cannot fail, puts in the number, the date and the time.
package ubltr

import (
	"regexp"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/xmldoc"
)

const (
	autoProfile       = "auto"
	basicProfile      = "TEMELFATURA"
	commercialProfile = "TICARIFATURA"
	archiveProfile    = "EARSIVFATURA"
	exportProfile     = "IHRACAT"
	publicProfile     = "KAMU"
	despatchProfile   = "TEMELIRSALIYE"
)

// GİB's virtual recipient takes the despatch notes of those who have no mailbox.
const (
	VirtualTaxID = "3900892152"
	VirtualAlias = "urn:mail:irsaliyepk@gib.gov.tr"
)

// Document is a payload that has passed Parse. It is immutable.
type Document struct {
	summary                  document.Summary
	sender, recipient, alias string
	// email is where the buyer wants an e-Arşiv invoice sent.
	email                                 string
	despatch, internet, export, toCustoms bool
	dates                                 []dateRule
	// ownDate is the issue date that ready XML came with.
	ownDate string
	doubts
	// profileField is where the payload names its profile.
	profileField string
	write        func(profile, uuid string) xmldoc.Template
}

// dateRule ties a date in the payload to the issue date.
type dateRule struct {
	field string
	date  date
	// ahead is set for a date that cannot be before the issue date. Any other cannot be after it.
	ahead bool
}

// Parse makes every check that needs neither the issue date nor the recipient's registration.
func Parse(s *Settings, payload []byte) (*Document, error) {
	parse := parseInvoice
	if s.Document == DespatchDocument {
		parse = parseDespatch
	}
	parsed, bad := parse(s, payload)
	return parsed, bad.ofPayload()
}

// OwnDate is the issue date that ready XML came with, or empty.
func (d *Document) OwnDate() string { return d.ownDate }

// CheckRecipient refuses what cannot be a recipient's tax id, and reports whether GİB's list can have it.
func CheckRecipient(taxID string) (listable bool, err error) {
	if isStandIn(taxID) {
		return false, nil
	}
	if bad := checkTaxID(taxID); bad != nil {
		return false, fault.New(fault.Invalid, "tax_id %s", bad.reason)
	}
	return true, nil
}

// RecipientTaxID is the id to look up in GİB's list.
func (d *Document) RecipientTaxID() string { return d.recipient }

// NeedsRegistration is false for a recipient whom GİB's list says nothing about: an anonymous consumer, a foreign
// buyer, or the customs office on an export.
func (d *Document) NeedsRegistration() bool { return !isStandIn(d.recipient) && !d.toCustoms }

// Kinds lists what the document can become: one kind, or two when the recipient's registration decides.
func (d *Document) Kinds() []Kind {
	if d.summary.Profile == autoProfile {
		return []Kind{EInvoice, d.kindUnder(archiveProfile)}
	}
	return []Kind{d.kindUnder(d.summary.Profile)}
}

func (d *Document) kindUnder(profile string) Kind {
	switch {
	case d.despatch:
		return Despatch
	case d.export:
		return Export
	case profile != archiveProfile:
		return EInvoice
	case d.internet:
		return Internet
	}
	return EArchive
}

// CheckDate compares the payload's dates with the date of issue.
func (d *Document) CheckDate(issueDate string) error {
	if err := checkIssueDate(issueDate); err != nil {
		return err
	}
	for _, rule := range d.dates {
		if rule.ahead && rule.date < date(issueDate) {
			return refuse(rule.field, "must not be before the issue date, %s", issueDate).ofPayload()
		}
		if !rule.ahead && rule.date > date(issueDate) {
			return refuse(rule.field, "must not be after the issue date, %s", issueDate).ofPayload()
		}
	}
	return nil
}

var uuidPattern = regexp.MustCompile(`^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$`)

// Freeze settles the kind and the mailbox, and writes the XML. r is nil if the recipient was not looked up. Given a
// well-formed UUID, it fails only where the payload's profile or alias does not fit r.
func (d *Document) Freeze(uuid string, r *Registration) (*Frozen, error) {
	if !uuidPattern.MatchString(uuid) {
		return nil, fault.New(fault.Invalid, "uuid must be hexadecimal digits in groups of 8, 4, 4, 4 and 12")
	}
	if !d.NeedsRegistration() {
		r = nil
	}
	profile, bad := d.profileFor(r)
	if bad != nil {
		return nil, bad.ofPayload()
	}
	route, bad := d.routeFor(d.kindUnder(profile), r)
	if bad != nil {
		return nil, bad.ofPayload()
	}
	frozen := &Frozen{Route: route, Summary: d.Summary(), Template: d.write(profile, uuid)}
	frozen.Profile = profile
	return frozen, nil
}

func (d *Document) profileFor(r *Registration) (string, *refusal) {
	profile := d.summary.Profile
	registered := r != nil && len(r.Aliases) > 0
	switch {
	case profile == autoProfile && r == nil:
		return "", refuse(d.profileField, "is auto, but the target cannot check the recipient; name the profile: %s, %s or %s",
			basicProfile, commercialProfile, archiveProfile)
	case profile == autoProfile && registered:
		return basicProfile, nil
	case profile == autoProfile:
		return archiveProfile, nil
	case profile == archiveProfile && registered:
		return "", refuse(d.profileField, "is %s, but the customer is registered for e-Fatura and must get one", profile)
	case profile != archiveProfile && !d.despatch && r != nil && !registered:
		return "", refuse(d.profileField, "is %s, but the customer is not registered for e-Fatura and must get %s", profile, archiveProfile)
	}
	return profile, nil
}

func (d *Document) routeFor(kind Kind, r *Registration) (Route, *refusal) {
	route := Route{Kind: kind, SenderTaxID: d.sender, RecipientTaxID: d.recipient, Alias: d.alias}
	if kind == EArchive || kind == Internet {
		route.Email = d.email
	}
	switch {
	case r != nil && d.alias != "":
		if !slices.Contains(r.Aliases, d.alias) {
			return Route{}, refuse("customer/alias", "is not among the mailboxes that GİB lists for the customer")
		}
	case r != nil && len(r.Aliases) > 0:
		route.Alias = r.Aliases[0]
	case d.despatch && (r != nil || isStandIn(d.recipient)):
		// Only the envelope goes to GİB. The note itself still names the customer.
		route.RecipientTaxID, route.Alias = VirtualTaxID, VirtualAlias
	}
	return route, nil
}

// Summary is what is known before Freeze. Its profile may still be auto.
func (d *Document) Summary() document.Summary {
	summary := d.summary
	for _, rule := range d.dates {
		if rule.ahead && (summary.LatestDate == "" || string(rule.date) < summary.LatestDate) {
			summary.LatestDate = string(rule.date)
		}
	}
	return summary
}

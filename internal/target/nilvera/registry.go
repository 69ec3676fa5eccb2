package nilvera

import (
	"context"
	"net/url"
	"slices"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

// Recipient implements target.Integrator.
func (t *Target) Recipient(ctx context.Context, taxID string, kind ubltr.Kind) (ubltr.Registration, target.Answer) {
	userType := services[kind].userType
	if userType == "" {
		return ubltr.Registration{}, edoc.UnknownKind(kind)
	}
	var mailboxes []struct{ TaxNumber, Name string }
	answer := t.get(ctx, "/general/GlobalCompany/Check/TaxNumber/"+url.PathEscape(taxID), url.Values{"globalUserType": {userType}}, &mailboxes)
	switch {
	case answer.Outcome == target.Absent:
		return ubltr.Registration{}, target.Answer{Outcome: target.Stored}
	case answer.Outcome != target.Stored:
		return ubltr.Registration{}, answer
	case mailboxes == nil:
		return ubltr.Registration{}, edoc.Unclear("is not a list")
	}
	var registration ubltr.Registration
	for _, mailbox := range mailboxes {
		if mailbox.Name == "" || mailbox.TaxNumber != "" && mailbox.TaxNumber != taxID {
			return ubltr.Registration{}, edoc.Unclear("lists a user without an alias, or with another tax id")
		}
		if alias := wire.Text(mailbox.Name); !slices.Contains(registration.Aliases, alias) {
			registration.Aliases = append(registration.Aliases, alias)
		}
	}
	return edoc.Preferred(registration.Aliases), answer
}

// Prefixes implements target.Integrator. It leaves out inactive series, which take no documents.
func (t *Target) Prefixes(ctx context.Context, kind ubltr.Kind) ([]string, target.Answer) {
	service, known := services[edoc.Service(kind)]
	if !known {
		return nil, edoc.UnknownKind(kind)
	}
	type series struct {
		Name     string
		IsActive bool
	}
	var prefixes []string
	answer := list(ctx, t, service.root+"/Series", nil, func(entry series) bool {
		if entry.IsActive {
			prefixes = append(prefixes, wire.Text(entry.Name))
		}
		return true
	})
	if answer.Outcome != target.Stored {
		return nil, answer
	}
	return prefixes, answer
}

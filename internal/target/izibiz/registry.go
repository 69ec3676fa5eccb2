package izibiz

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

var documentTypes = map[ubltr.Kind]string{ubltr.EInvoice: "INVOICE", ubltr.Despatch: "DESPATCHADVICE"}

// Recipient implements target.Integrator.
func (t *Target) Recipient(ctx context.Context, taxID string, kind ubltr.Kind) (ubltr.Registration, target.Answer) {
	if documentTypes[kind] == "" {
		return ubltr.Registration{}, edoc.UnknownKind(kind)
	}
	users, answer := t.call(ctx, operation{service: t.auth, name: "CheckUser", fields: []element{
		group("USER", field("IDENTIFIER", taxID)), field("DOCUMENT_TYPE", documentTypes[kind]),
	}}).entries("USER")
	if answer.Outcome == target.Absent {
		answer = target.Answer{Outcome: target.Stored}
	}
	var registration ubltr.Registration
	for _, user := range users {
		switch alias, unit := wire.Text(user.text("ALIAS")), user.text("UNIT"); {
		case user.text("IDENTIFIER") != taxID || alias == "" || unit != "PK" && unit != "GB":
			return ubltr.Registration{}, edoc.Unclear("lists a user without an alias and its unit, or with another tax id")
		case unit == "GB": // it only sends
		case user.text("DELETED") == "Y" || user.text("ALIAS_DELETION_TIME") != "":
		case !slices.Contains(registration.Aliases, alias):
			registration.Aliases = append(registration.Aliases, alias)
		}
	}
	return edoc.Preferred(registration.Aliases), answer
}

// Prefixes implements target.Integrator.
func (t *Target) Prefixes(context.Context, ubltr.Kind) ([]string, target.Answer) {
	return nil, target.Answer{Outcome: target.Unsupported, Detail: "İzibiz has no call that lists an account's prefixes"}
}

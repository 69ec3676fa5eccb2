package console

import (
	"strings"

	"github.com/gapless/gapless/client"
)

type auditPage struct {
	client.AuditOptions
	// Result is nil until a person asks, since an audit reads the whole history.
	Result    *client.Audit
	Reconcile []offer
}

func (v *visit) newAudit() *auditPage {
	page := &auditPage{AuditOptions: client.AuditOptions{Remote: v.field("remote") != "", Payloads: v.field("payloads") != "", Head: strings.TrimSpace(v.field("head"))}}
	if !reconciling(v.Series) {
		page.Reconcile = v.offers(subject{series: v.Series.Name}, "reconcile")
	}
	return page
}

func showAudit(v *visit) error { return v.render("audit", v.newAudit()) }

func runAudit(v *visit) error {
	err := v.readForm(smallForm)
	if err != nil {
		return err
	}
	page := v.newAudit()
	if page.Result, err = v.api.Audit(v.ctx(), v.Series.Name, page.AuditOptions); err != nil {
		v.refuse(err)
	}
	return v.render("audit", page)
}

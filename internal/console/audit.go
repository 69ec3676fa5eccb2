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

// showAudit runs the audit if the address has the form, sealed.
func showAudit(v *visit) error {
	form := v.unseal()
	page := &auditPage{AuditOptions: client.AuditOptions{Remote: form.Has("remote"), Payloads: form.Has("payloads"), Head: strings.TrimSpace(form.Get("head"))}}
	if !reconciling(v.Series) {
		page.Reconcile = v.offers(subject{series: v.Series.Name}, "reconcile")
	}
	if form == nil {
		return v.render("audit", page)
	}
	var err error
	if page.Result, err = v.api.Audit(v.ctx(), v.Series.Name, page.AuditOptions); err != nil {
		v.refuse(err)
	} else {
		// Back then shows this result, and does not read the whole history again.
		v.w.Header().Set("Cache-Control", "private, no-cache")
	}
	return v.render("audit", page)
}

package ubltr

// Summary is what is known before Freeze. Its profile may still be auto.
func (d *Document) Summary() Summary { return d.summary }

// LatestIssueDate is the last day on which CheckDate passes, and empty if there is none.
func (d *Document) LatestIssueDate() (latest string) {
	for _, rule := range d.dates {
		if rule.ahead && (latest == "" || string(rule.date) < latest) {
			latest = string(rule.date)
		}
	}
	return latest
}

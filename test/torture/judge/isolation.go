package judge

// checkIsolation demands that every series but the sick one kept going.
func (t *trial) checkIsolation() {
	isolation := t.Isolation
	t.demand(isolation.SickBacklog > 0, FailsAlone, "series %s had nothing left to send, so the others' progress proves nothing", isolation.Sick)
	for _, s := range t.Series {
		if s.Name == isolation.Sick {
			continue
		}
		progress := isolation.Others[s.Name]
		complete := progress.Submitted > 0 && progress.Issued == progress.Submitted
		t.demand(complete && progress.Took <= isolation.Limit, FailsAlone,
			"while %s was sick, %s issued %d of %d new documents in %.1f s, and the limit is %s",
			isolation.Sick, s.Name, progress.Issued, progress.Submitted, progress.Took.Seconds(), isolation.Limit)
	}
}

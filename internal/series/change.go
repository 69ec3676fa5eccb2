package series

// CheckChangeWhileLive refuses new settings that unfinished documents were not prepared for.
func (r *Rules) CheckChangeWhileLive(next *Rules) error {
	if r.Turkish() != next.Turkish() || r.Turkish() && (r.Target != next.Target || r.UBLTR.Document != next.UBLTR.Document) {
		return invalid("series %s: encoding, ubl_tr.document and a ubl-tr series' target cannot change while it has unfinished documents", r.Name)
	}
	return nil
}

// CheckChange refuses new settings that could repeat or skip a number of the counters in use.
func (r *Rules) CheckChange(next *Rules, inUse []Counter) error {
	if len(inUse) == 0 {
		return nil
	}
	for _, fixed := range []struct{ name, was, now string }{
		{"target", r.Target, next.Target},
		{"encoding", r.Encoding, next.Encoding},
		{"issuer", r.Issuer, next.Issuer},
		{"format", r.Format, next.Format},
		{"reset", r.Reset, next.Reset},
		{"timezone", r.Timezone, next.Timezone},
		{"year_starts", r.YearStarts, next.YearStarts},
		{"ubl_tr.supplier.tax_id", r.supplierTaxID(), next.supplierTaxID()},
	} {
		if fixed.was != fixed.now {
			return invalid("series %s: %s cannot change from %q to %q, because the series has given numbers; create a new series",
				r.Name, fixed.name, fixed.was, fixed.now)
		}
	}
	for _, counter := range inUse {
		if start, listed := next.start(counter.CounterID); listed && start.Last != counter.First-1 {
			return invalid("series %s: continue_from cannot set last to %d for %s, which is in use and began at %d",
				r.Name, start.Last, counter.CounterID, counter.First)
		}
		if next.Max != r.Max && counter.Last > next.Limit() {
			return invalid("series %s: max cannot be %d, because %s has reached %d", r.Name, next.Max, counter.CounterID, counter.Last)
		}
	}
	return nil
}

func (r *Rules) supplierTaxID() string {
	if !r.Turkish() {
		return ""
	}
	return r.UBLTR.Supplier.TaxID
}

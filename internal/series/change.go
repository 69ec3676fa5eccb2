package series

import "fmt"

// CheckChangeWhileLive refuses new settings that unfinished documents were not prepared for.
func (r *Rules) CheckChangeWhileLive(next *Rules) error {
	content := r.constraints.Content
	var changed string
	switch {
	case r.Encoding != next.Encoding:
		changed = "encoding"
	case content != next.constraints.Content:
		changed = content.Name
	case r.Target != next.Target:
		changed = fmt.Sprintf("its target, from %q to %q,", r.Target, next.Target)
	default:
		return nil
	}
	return invalid("series %s: %s cannot change while it has unfinished documents", r.Name, changed)
}

// CheckChange refuses new settings that could repeat or skip a number of the counters in use.
func (r *Rules) CheckChange(next *Rules, inUse []Counter) error {
	if len(inUse) == 0 {
		return nil
	}
	if r.Target != next.Target {
		return invalid("series %s: target cannot change from %q to %q, because the series has given numbers; move it instead, with 'gapless series move'",
			r.Name, r.Target, next.Target)
	}
	for _, fixed := range []struct{ name, was, now string }{
		{"encoding", r.Encoding, next.Encoding},
		{"issuer", r.Issuer, next.Issuer},
		{"format", r.Format, next.Format},
		{"reset", r.Reset, next.Reset},
		{"timezone", r.Timezone, next.Timezone},
		{"year_starts", r.YearStarts, next.YearStarts},
		{r.constraints.Seller.Name, r.constraints.Seller.Value, next.constraints.Seller.Value},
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

// CheckReplacement is CheckChange for a Placeholder, which knows only its target and issuer. So the new settings must
// prove themselves on the last number of each counter.
func (r *Rules) CheckReplacement(next *Rules, lastNumbers []Slot) error {
	if len(lastNumbers) > 0 && (r.Target != next.Target || r.Issuer != next.Issuer) {
		return invalid("series %s: target must stay %q and issuer %q, because the series has given numbers", r.Name, r.Target, r.Issuer)
	}
	for _, last := range lastNumbers {
		if printed := next.Slot(last.Prefix, last.Ordinal, last.Date); printed != last {
			return invalid("series %s: these settings would not have given number %s, of %s", r.Name, last.Number, last.CounterID)
		}
	}
	return nil
}

package console

import (
	"slices"
	"time"

	"github.com/gapless/gapless/client"
)

const (
	// A strip is the map of a counter's newest numbers. Each costs a request, so a page has few.
	stripLength = 50
	maxStrips   = 12
	// slowSink is the lag, in seconds, from which a sink is reported.
	slowSink = 60
)

type overviewPage struct {
	// Verdict is good, warn or bad.
	Verdict  string
	Findings []finding
	Series   []seriesCard
	// Received and Settled only grow. The plot shows how fast.
	Received, Settled int64
}

type finding struct{ Level, Words, Link string }

type seriesCard struct {
	*client.Series
	Issued, Backlog, Open, Held int64
	// Oldest is the start of the longest wait, or nil.
	Oldest *time.Time
	Strips []strip
}

type strip struct {
	client.Counter
	Cells []cell
}

func showOverview(v *visit) error {
	page := &overviewPage{Verdict: "good"}
	var stuck, missing int64
	strips := 0
	for i := range v.Overview.Series {
		s := &v.Overview.Series[i]
		card := cardOf(s)
		for _, counter := range slices.Backward(s.Counters) {
			newest := strip{Counter: counter}
			if strips++; strips <= maxStrips && counter.Last > 0 {
				m, err := v.api.Map(v.ctx(), s.Name, client.MapView{Prefix: counter.Prefix, Period: counter.Period, From: max(0, counter.Last-stripLength+1), To: counter.Last})
				if err != nil {
					return err
				}
				newest.Cells, missing = v.cells(s.Name, m), missing+m.Counts["missing"]
			}
			card.Strips = slices.Insert(card.Strips, 0, newest)
		}
		waiting, err := v.stuckIn(s)
		if err != nil {
			return err
		}
		stuck += int64(len(waiting))
		for _, count := range s.Counts {
			page.Received += count
		}
		page.Series, page.Settled = append(page.Series, card), page.Settled+s.Entries
	}
	page.judge(v, stuck, missing)
	return v.render("overview", page)
}

func cardOf(s *client.Series) seriesCard {
	card := seriesCard{
		Series: s, Issued: s.Counts[client.Issued], Backlog: s.Counts[client.Queued], Held: s.Counts[client.Held], Oldest: s.QueuedSince,
		Open: s.Counts[client.Sending] + s.Counts[client.Uncertain] + s.Counts[client.Pending],
	}
	if s.OpenSince != nil && (card.Oldest == nil || s.OpenSince.Before(*card.Oldest)) {
		card.Oldest = s.OpenSince
	}
	return card
}

// judge lists what is not well, the worst first.
func (p *overviewPage) judge(v *visit, stuck, missing int64) {
	const attention = root + "attention#"
	var bad, warn []finding
	say := v.Language.say
	if missing > 0 {
		bad = append(bad, finding{"bad", say("finding.missing", missing), "#series"})
	}
	for _, t := range v.Overview.Targets {
		if t.Breaker != "closed" {
			bad = append(bad, finding{"bad", say("finding.breaker", t.Name), "#targets"})
		}
	}
	counts := attentionCounts(v.Overview)
	counts["stuck"] = stuck
	for _, kind := range sectionKinds {
		if kind != "halted" && counts[kind] > 0 {
			warn = append(warn, finding{"warn", say("finding."+kind, counts[kind]), attention + kind})
		}
	}
	for _, s := range v.Overview.Series {
		switch {
		case s.State == client.Halted:
			bad = append(bad, finding{"bad", say("finding.halted", s.Name), attention + "halted"})
		case s.State == client.Paused:
			warn = append(warn, finding{"warn", say("finding.paused", s.Name), seriesLink(s.Name, "")})
		case len(s.Warnings) > 0:
			warn = append(warn, finding{"warn", say("finding.warning", s.Name), seriesLink(s.Name, "")})
		}
	}
	for _, sink := range v.Overview.Sinks {
		if sink.LagSeconds >= slowSink {
			warn = append(warn, finding{"warn", say("finding.sink", sink.Name, v.Language.seconds(sink.LagSeconds)), "#sinks"})
		}
	}
	if p.Findings = slices.Concat(bad, warn); len(p.Findings) > 0 {
		p.Verdict = p.Findings[0].Level
	}
}

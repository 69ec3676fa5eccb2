package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/gapless/gapless/client"
)

const (
	// A strip is the map of a counter's newest numbers. Each costs a request, so a page has few.
	stripLength = 50
	maxStrips   = 12
	maxFindings = 20
)

type overviewPage struct {
	*client.Overview
	// Verdict is good, warn or bad.
	Verdict  string
	Findings []finding
	Cards    []seriesCard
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
	overview, err := v.api.OverviewPage(v.ctx(), v.page())
	if err := cmp.Or(err, v.loadAttention()); err != nil {
		return err
	}
	page := &overviewPage{Overview: overview, Verdict: "good"}
	var missing int64
	strips := 0
	for i := range overview.Series {
		s := &overview.Series[i]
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
		for _, count := range s.Counts {
			page.Received += count
		}
		page.Cards = append(page.Cards, card)
		page.Settled += s.Entries
	}
	page.judge(v, missing)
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

// judge sums the attention list up. Missing numbers are those that the page's own maps show.
func (p *overviewPage) judge(v *visit, missing int64) {
	if missing > 0 {
		p.Findings = append(p.Findings, finding{"bad", v.Language.say("finding.missing", missing), "#series"})
	}
	counts := map[string]int64{}
	for _, item := range v.attention.Items {
		counts[item.Code] += 1 + item.More
	}
	for _, item := range v.attention.Items {
		next := finding{levelOf(item.Code), v.sumUp(item, counts[item.Code]), root + "attention#" + item.Code}
		if len(p.Findings) < maxFindings && !slices.Contains(p.Findings, next) {
			p.Findings = append(p.Findings, next)
		}
	}
	if len(p.Findings) > 0 {
		p.Verdict = p.Findings[0].Level
	}
}

func levelOf(code string) string {
	if codes := client.AttentionCodes(); slices.Index(codes, code) < slices.Index(codes, client.AttentionReconcileProblems) {
		return "bad"
	}
	return "warn"
}

// sumUp names the item's target, sink or series, or else counts the items of its kind.
func (v *visit) sumUp(item client.AttentionItem, count int64) string {
	key := "finding." + item.Code
	switch {
	case item.Sink != "":
		return v.Language.say(key, item.Sink, v.Age(item.Since))
	case item.Document != nil || item.DeadLetter != nil || item.Number != "":
		return v.Language.say(key, count)
	default:
		return v.Language.say(key, cmp.Or(item.Target, item.Series))
	}
}

package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/config"
	policy "github.com/gapless/gapless/internal/target"
)

const day = 24 * time.Hour

// scenario is what the seed decides before a run begins.
type scenario struct {
	start  time.Time
	zone   *time.Location
	policy policy.Policy
	config *config.Config

	nodes, documents int
	// length is how long the producers take, if nothing holds them up.
	length          time.Duration
	databaseLatency time.Duration
	pollSlowness    int
	// meddling is the chance that an operator does something needless at each look.
	meddling float64
	// withinAssumptions means that no delay exceeds settle, and that every restore is of a marked backup.
	withinAssumptions bool
}

func (w *world) drawScenario() {
	r := w.random
	zone, err := time.LoadLocation(oneOf(r, "UTC", "Europe/Istanbul", "America/New_York", "Pacific/Auckland"))
	must(err)
	midnight := oneOf(r, time.Date(2027, 1, 1, 0, 0, 0, 0, zone), time.Date(2028, 2, 29, 0, 0, 0, 0, zone), time.Date(2027, 3, 14, 0, 0, 0, 0, zone))
	w.scenario = scenario{
		start: midnight.Add(-w.between(0, oneOf(r, time.Minute, time.Minute, 2*day))).Truncate(time.Millisecond), zone: zone,
		nodes: 1 + r.IntN(4), documents: 60 + r.IntN(320), length: oneOf(r, 10*time.Second, 40*time.Second, 90*time.Second),
		databaseLatency: oneOf(r, time.Millisecond, 5*time.Millisecond, 40*time.Millisecond), pollSlowness: oneOf(r, 6, 20, 40),
		meddling: oneOf(r, 0, 0.3, 0.8), withinAssumptions: w.chance(0.88),
		policy: policy.Policy{
			Timeout: oneOf(r, time.Second, 3*time.Second), Concurrency: oneOf(r, 1, 2, 4, 8, 8, 16, 16), Rate: oneOf(r, 0., 0, 0, 0, 40),
			Poll: oneOf(r, time.Second, 3*time.Second), Settle: oneOf(r, 8*time.Second, 20*time.Second),
			Retry: policy.Retry{Min: oneOf(r, 200*time.Millisecond, time.Second), Max: oneOf(r, 8*time.Second, 30*time.Second), Attempts: 1 + r.IntN(4)},
		},
	}
	w.mix = newMix(r, w.withinAssumptions)

	count := oneOf(r, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 6, 16)
	targets := oneOf(r, 1, 1, 2, count)
	var file strings.Builder
	file.WriteString("data_dir: .\ntargets:\n")
	for i := range targets {
		first := &target{
			w: w, name: fmt.Sprintf("t%d", i), latency: oneOf(r, time.Millisecond, 20*time.Millisecond, 150*time.Millisecond),
			byNumber: w.chance(0.85), terse: w.chance(0.15),
			recordByUUID: map[string]*record{}, forgotten: map[string]bool{}, inTransit: map[string]int{},
		}
		first.successor = new(*first)
		first.successor.name += "b"
		for _, t := range []*target{first, first.successor} {
			p := w.policy
			fmt.Fprintf(&file, "  %s: {kind: http, url: 'http://%[1]s', timeout: %s, concurrency: %d, rate: %g, poll: %s, settle: %s, retry: {min: %s, max: %s, attempts: %d}}\n",
				t.name, p.Timeout, p.Concurrency, p.Rate, p.Poll, p.Settle, p.Retry.Min, p.Retry.Max, p.Retry.Attempts)
			w.targets[t.name] = t
		}
	}
	w.config, err = config.Parse([]byte(file.String()), w.folder)
	must(err)
	w.log("", "%d nodes, %d documents, from %s, within the assumptions: %t\n%s", w.nodes, w.documents, w.start, w.withinAssumptions, strings.TrimSpace(file.String()))
	for i := range count {
		w.series = append(w.series, w.drawSeries(i, fmt.Sprintf("t%d", i%targets)))
	}
	if s := w.series[0]; count > 1 && s.target != nil && w.chance(0.3) {
		s.sickness = oneOf(r, sicknesses...)
		w.result.faults["one issuer "+s.sickness.name]++
		w.log(s.name, "FAULT every send is %s", s.sickness.name)
	}
}

func (w *world) drawSeries(index int, targetName string) *series {
	r, digits := w.random, fmt.Sprintf("%02d", index)
	settings := client.Settings{
		Target: targetName, Prefixes: []string{"A" + digits, "B" + digits, "C" + digits}[:oneOf(r, 1, 1, 2, 3)], Timezone: w.zone.String(),
		Reset: oneOf(r, "never", "yearly", "yearly", "monthly", "daily"), BackdateDays: oneOf(r, 0, 0, 1, 3),
		Ordered: w.chance(0.15), OnReject: oneOf(r, "hold", "reuse"), Max: oneOf[int64](r, 0, 0, 0, 0, 5, 30),
	}
	switch r.IntN(10) {
	case 0:
		settings.Target = "local"
	case 1:
		settings.Encoding = "ubl-tr"
		settings.Reset = "yearly"
		settings.UBLTR = &client.UBLTR{Supplier: client.Party{
			TaxID: "1234567890", Name: "Örnek A.Ş.", TaxOffice: "Kadıköy", Address: client.Address{District: "Kadıköy", City: "İstanbul"},
		}}
	}
	settings.Format = "{prefix}" + periods[settings.Reset].format + "{n:9}"
	s := &series{
		name: "s" + digits, digits: digits, settings: settings, zone: w.zone, target: w.targets[settings.Target],
		records: map[string]*record{}, formerNumbers: map[string]bool{}, highestUsed: map[string]int64{}, highestSent: map[string]int64{},
		issuedTo: map[string]*document{},
	}
	if !w.withinAssumptions {
		s.mayDiverge = true
		s.trustedSince = notYet
	}
	w.log(s.name, "is %s on %s: prefixes %v, reset %s, backdate_days %d, ordered %t, on_reject %s, max %d", cmp.Or(settings.Encoding, "json"),
		settings.Target, settings.Prefixes, settings.Reset, settings.BackdateDays, settings.Ordered, settings.OnReject, settings.Max)
	if s.target != nil {
		w.log(s.name, "has a target that can be asked by number: %t, and leaves dates and hashes out: %t", s.target.byNumber, s.target.terse)
	}
	// Someone has forgotten continue_from.
	if s.target != nil && w.chance(0.08) {
		for ordinal := range int64(3) {
			number := join(s.counterAt(w.start, settings.Prefixes[0]), ordinal+1)
			s.formerNumbers[number] = true
			s.target.storeForOutsider(s, number, s.date(w.start))
		}
	}
	return s
}

package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

type seriesListPage struct {
	*client.Overview
	Text string
	Rows []seriesRow
}

type seriesRow struct {
	seriesCard
	// Breaker is empty for a series that is issued locally.
	Breaker  string
	Troubles []finding
}

func showSeriesList(v *visit) error {
	page := &seriesListPage{Text: strings.TrimSpace(v.query("name"))}
	var err error
	page.Overview, err = v.api.OverviewOf(v.ctx(), client.SeriesSelection{Page: v.page(), Contains: page.Text, TroubleFirst: true})
	if err := cmp.Or(err, v.loadAttention()); err != nil {
		return err
	}
	troubles := map[string][]finding{}
	for _, item := range v.attention.Items {
		next := finding{levelOf(item.Code), v.Language.say("section." + item.Code), root + "attention#" + item.Code}
		if !slices.Contains(troubles[item.Series], next) {
			troubles[item.Series] = append(troubles[item.Series], next)
		}
	}
	for i, s := range page.Series {
		row := seriesRow{seriesCard: cardOf(&page.Series[i]), Troubles: troubles[s.Name]}
		if t := slices.IndexFunc(page.Targets, func(t client.Target) bool { return t.Name == s.Target }); t >= 0 {
			row.Breaker = page.Targets[t].Breaker
		}
		page.Rows = append(page.Rows, row)
	}
	return v.render("series", page)
}

type sinksPage struct {
	*client.SinkList
	Text string
}

func showSinks(v *visit) error {
	text := strings.TrimSpace(v.query("name"))
	list, err := v.api.SinksByName(v.ctx(), client.NamePage{Page: v.page(), Prefix: text})
	if err != nil {
		return err
	}
	return v.render("sinks", sinksPage{list, text})
}

// SeesSinks reports whether the token may list them: one for all series does, and one with a pattern its own.
func (v *visit) SeesSinks() bool {
	return len(v.Rights.Series) == 0 || slices.ContainsFunc(v.Rights.Series, func(name string) bool { return strings.HasSuffix(name, "*") })
}

package console

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
)

// fates are the map's, in the legend's order: from best to worst.
var fates = []string{"issued", "revoked", "external", "voided", "open", "released", "held", "missing"}

type mapPage struct {
	*client.NumberMap
	Counters, Zooms []anchor
	// Earlier and Later lead to the neighbouring views, and the others to more counters.
	Earlier, Later, OlderCounters, NewestCounters string
	From, To                                      int64
	Columns                                       int64
	Rows                                          []row
	Fates                                         []string
	// Notable are the worst cells, for those who cannot see the grid or hit a cell of it.
	Notable []cell
}

type row struct {
	First int64
	Tens  []ten
}

// ten is a row of its own on a narrow screen.
type ten struct {
	First int64
	// Cells has zero values where the view has no number.
	Cells [10]cell
}

type cell struct {
	client.MapCell
	Name, Verdict, Link string
}

func counterName(prefix, period string) string { return strings.TrimSpace(prefix + " " + period) }

func showMap(v *visit) error {
	name := v.Series.Name
	counters, err := v.api.Counters(v.ctx(), name, client.Page{Limit: 12, After: v.query("after")})
	if err != nil {
		return err
	} else if len(counters.Counters) == 0 {
		return v.render("map", nil)
	}
	view := client.MapView{Prefix: v.query("prefix"), Period: v.query("period"), From: ordinal(v.query("from")), To: ordinal(v.query("to"))}
	if view.Prefix == "" && view.Period == "" {
		view.Prefix, view.Period = counters.Counters[0].Prefix, counters.Counters[0].Period
	}
	m, err := v.api.Map(v.ctx(), name, view)
	if err != nil {
		return err
	}
	page := &mapPage{NumberMap: m, Fates: fates}
	if !slices.ContainsFunc(counters.Counters, func(c client.Counter) bool { return c.Prefix == view.Prefix && c.Period == view.Period }) {
		counters.Counters = append(counters.Counters, m.Counter)
	}
	if v.query("after") != "" {
		page.NewestCounters = seriesLink(name, "")
	}
	for _, c := range counters.Counters {
		page.Counters = append(page.Counters, anchor{
			counterName(c.Prefix, c.Period), v.mapLink(name, client.MapView{Prefix: c.Prefix, Period: c.Period}),
			c.Prefix == view.Prefix && c.Period == view.Period,
		})
	}
	if counters.Next != nil {
		page.OlderCounters = seriesLink(name, "", "after", *counters.Next)
	}
	page.Zooms = []anchor{{v.Language.say("map.whole"), v.mapLink(name, client.MapView{Prefix: view.Prefix, Period: view.Period}), view.From == 0 && view.To == 0}}
	if len(m.Cells) > 0 {
		page.From, page.To = m.Cells[0].First, m.Cells[len(m.Cells)-1].Last
		page.arrange(v.cells(name, m))
		page.addZooms(v, view)
	}
	return v.render("map", page)
}

// ordinal is 0, the counter's own end, for anything but a number.
func ordinal(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return max(0, n)
}

// cells gives each its words, and its link: to a number's page, or to a closer view.
func (v *visit) cells(series string, m *client.NumberMap) []cell {
	cells := make([]cell, len(m.Cells))
	for i, c := range m.Cells {
		fate := v.Language.word("fate", c.Fate)
		if m.Step == 1 {
			cells[i] = cell{c, c.Number, fate, numberLink(series, c.Number)}
			continue
		}
		closer := blockAround(client.MapView{Prefix: m.Counter.Prefix, Period: m.Counter.Period}, c.First, m.Step)
		cells[i] = cell{c, v.Language.count(c.First) + " – " + v.Language.count(c.Last), fate + " × " + v.Language.count(c.Count), v.mapLink(series, closer)}
	}
	return cells
}

// blockAround is the view of size numbers that contains an ordinal, and ends at a multiple of size.
func blockAround(view client.MapView, ordinal, size int64) client.MapView {
	below := (ordinal - 1) / size * size
	view.From, view.To = below+1, below+size
	return view
}

// arrange starts every row after a round number, so that a cell can be found by counting.
func (p *mapPage) arrange(cells []cell) {
	switch {
	case len(cells) <= 10:
		p.Columns = 10
	case len(cells) <= 300:
		p.Columns = 20
	default:
		p.Columns = 50
	}
	for _, c := range cells {
		block := (c.First - 1) / p.Step
		if len(p.Rows) == 0 || block%p.Columns == 0 {
			p.Rows = append(p.Rows, p.newRow(block/p.Columns*p.Columns*p.Step+1))
		}
		if p.Rows[len(p.Rows)-1].Tens[block%p.Columns/10].Cells[block%10] = c; c.Fate != "issued" {
			p.Notable = append(p.Notable, c)
		}
	}
	slices.SortStableFunc(p.Notable, func(a, b cell) int { return cmp.Compare(slices.Index(fates, b.Fate), slices.Index(fates, a.Fate)) })
}

func (p *mapPage) newRow(first int64) row {
	r := row{First: first}
	for i := range p.Columns / 10 {
		r.Tens = append(r.Tens, ten{First: first + i*10*p.Step})
	}
	return r
}

// mapLink keeps the page of counters that is shown.
func (v *visit) mapLink(series string, view client.MapView) string {
	if v.Series == nil {
		return mapLink(series, view)
	}
	return mapLink(series, view, "after", v.query("after"))
}

// addZooms offers each power of ten around the view's last number.
func (p *mapPage) addZooms(v *visit, view client.MapView) {
	name := v.Series.Name
	for size := int64(1e18); size >= 10; size /= 10 {
		block := blockAround(view, p.To, size)
		if size > p.Counter.Last-p.Counter.First && block != view {
			continue
		}
		p.Zooms = append(p.Zooms, anchor{v.Language.count(size), v.mapLink(name, block), block == view})
		if block == view && view.From > p.Counter.First {
			p.Earlier = v.mapLink(name, blockAround(view, view.From-1, size))
		}
		if block == view && view.To < p.Counter.Last {
			p.Later = v.mapLink(name, blockAround(view, view.To+1, size))
		}
	}
}

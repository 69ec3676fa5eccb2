package console_test

import (
	"fmt"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestEverySeriesOfManyCanBeReachedAndSearched(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for i := range 60 {
		name := fmt.Sprintf("t%02d", i)
		Must(w.PutSeries(w.ctx, name, client.Settings{}))(t)
		w.submit(name, "shared", "", "")
	}
	w.submit("t59", "last", "", "")
	p := w.signedIn(Token)
	const cards, results = `<h2><a href="/console/series/([^"]+)"`, `href="/console/series/(t\d+)/document\?`

	first := p.get("/")
	rest := p.get(first.all(`id="next" class="button" href="([^"]+)"`)[0])
	Equal(t, "cards", []int{len(first.all(cards)), len(rest.all(cards))}, []int{50, 13})
	Equal(t, "links in the navigation", len(p.get("/console/series/t59/document?key=last").all(`<a (class="series")`)), 21)

	found := p.post("/console/search", "text", "shared")
	further := p.post("/console/search", "text", "shared", "after_series", found.all(`name="after_series" value="([^"]+)"`)[0])
	Equal(t, "the first results of two pages", []string{found.all(results)[0], further.all(results)[0]}, []string{"t00", "t20"})
}

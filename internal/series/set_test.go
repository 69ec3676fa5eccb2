package series_test

import (
	"testing"

	"github.com/gapless/gapless/internal/series"
)

func TestSetCoversOnlyWhatAllOfItsNamesAreIn(t *testing.T) {
	t.Parallel()
	tenant := series.Set{"acme-*", "shared"}
	for _, c := range []struct {
		set, other series.Set
		want       bool
	}{
		{nil, nil, true},
		{nil, tenant, true},
		{tenant, nil, false},
		{tenant, tenant, true},
		{tenant, series.Set{"acme-", "acme-eu-*"}, true},
		{tenant, series.Set{"acme*"}, false},
		{tenant, series.Set{"shared*"}, false},
		{tenant, series.Set{"acme-sales", "Acme-sales"}, false},
		{tenant, series.Set{""}, false},
	} {
		if got := c.set.Covers(c.other); got != c.want {
			t.Errorf("%q covers %q: %t", c.set, c.other, got)
		}
	}
}

func TestNarrowingNeverWidensASet(t *testing.T) {
	t.Parallel()
	for _, set := range []series.Set{nil, {"acme-*"}, {"acme-sales"}, {"acme-*", "bolt"}} {
		for _, start := range []string{"", "a", "acme-", "acme-s", "b", "c", "*", "a%"} {
			for _, name := range []string{"acme", "acme-sales", "acme-other", "bolt", "cog"} {
				want := set.Has(name) && len(name) >= len(start) && name[:len(start)] == start
				if got := set.StartingWith(start).Has(name); got != want {
					t.Errorf("%q, starting with %q, has %q: %t", set, start, name, got)
				}
			}
		}
	}
	if (series.Set{"plain"}).Patterns().Has("other") {
		t.Error("a set without patterns has become the set of all")
	}
}

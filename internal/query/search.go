package query

import (
	"context"
	"math"
	"slices"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// Matches are the series that a search has found, in order of name, and the fields that any can be searched by.
type Matches struct{ Series, Fields []string }

// SearchSeries finds those that have a searchable value or, for a term without a field, a key or a number.
func (s *Service) SearchSeries(ctx context.Context, among series.Set, term series.Term, after string, limit int) (Matches, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) (found Matches) {
		all := slices.DeleteFunc(tx.Catalog().List(among, "", math.MaxInt32), func(one *store.Series) bool { return one.Damage != nil })
		matches := s.matcher(tx, all, term)
		for _, one := range all {
			found.Fields = append(found.Fields, one.Searchable...)
			if one.Name > after && len(found.Series) < limit && matches(one) {
				found.Series = append(found.Series, one.Name)
			}
		}
		slices.Sort(found.Fields)
		found.Fields = slices.Compact(found.Fields)
		return found
	})
}

func (s *Service) matcher(tx *store.Tx, all []*store.Series, term series.Term) func(*store.Series) bool {
	if term.Field != "" {
		var tokens [][]byte
		for _, one := range all {
			if slices.Contains(one.Searchable, term.Field) {
				tokens = append(tokens, s.Identifier.SearchToken(one.Name, term))
			}
		}
		ids := tx.Privacy().SeriesWith(tokens)
		// One that is still being indexed may have it.
		return func(one *store.Series) bool {
			return ids[one.ID] || one.IndexedTo != 0 && slices.Contains(one.Searchable, term.Field)
		}
	}
	ids, archived := tx.Catalog().WithKeyOrNumber(term.Text), tx.Catalog().ArchivedSpellings(all...)
	stored := func(one *store.Series) (found bool) {
		if rules := archived[one.ID]; rules != nil && !ids[one.ID] {
			if _, prints := rules.Parse(term.Text, one.Today(tx.Now)); prints {
				_, found = tx.For(one).Numbers().ByText(term.Text)
			}
		}
		return found || ids[one.ID]
	}
	if slices.ContainsFunc(all, stored) {
		return stored
	}
	return func(one *store.Series) bool {
		_, printable := one.Parse(term.Text, one.Today(tx.Now))
		return printable
	}
}

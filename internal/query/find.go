package query

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const (
	// Fewer digits than minEnding end too many numbers to be meant so, and are taken for a whole ordinal only.
	minEnding = 3
	// Of more digits than maxEnding, the first are taken to belong to the date or the prefix.
	maxEnding = 9
	// endingsPerCounter and maxCounters bound the numbers that are looked at in one series. The newest are.
	endingsPerCounter, maxCounters = 20, 60
)

var onlyDigits = regexp.MustCompile(`^[0-9][0-9 ]*$`)

// Wanted is a text that may be a key, a number, its last digits or a searchable value.
type Wanted struct {
	Text string
	// Values allows the last of these.
	Values bool
	After  Place
	Limit  int
}

// Place is where a page ends: after a series, or with BelowID within it.
type Place struct {
	Series  string
	BelowID int64
}

// SeriesNumber is a number that no document has.
type SeriesNumber struct{ Series, Number string }

// Found is a page, by series and then the newest first.
type Found struct {
	Documents []*protocol.View
	Numbers   []SeriesNumber
	// Indexing means that a value may have been missed.
	Indexing bool
	Next     *Place
}

// finder knows from a few queries which series are worth one of their own.
type finder struct {
	*Service
	Wanted
	// digits is the text without spaces, if it has nothing else.
	digits            string
	byName, byValue   map[int64]bool
	counters          map[int64][]series.Counter
	ending, endingMod int64
}

// Find looks through some series, or with none given through all.
func (s *Service) Find(ctx context.Context, among series.Set, wanted Wanted) (Found, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) (found Found) {
		all := slices.DeleteFunc(tx.Catalog().List(among, "", math.MaxInt32), func(one *store.Series) bool { return one.Damage != nil })
		f := s.newFinder(tx, all, wanted)
		found.Indexing = wanted.Values && slices.ContainsFunc(all, func(one *store.Series) bool { return one.IndexedTo != 0 && len(one.Searchable) > 0 })
		var last Place
		for _, one := range all {
			if one.Name < wanted.After.Series || one.Name == wanted.After.Series && wanted.After.BelowID == 0 {
				continue
			}
			room := wanted.Limit - len(found.Documents) - len(found.Numbers)
			ids, numbers := f.in(tx.For(one))
			if len(ids)+len(numbers) == 0 {
				continue
			} else if room <= 0 {
				found.Next = &last
				break
			}
			found.Numbers = append(found.Numbers, numbers...)
			documents := tx.For(one).Documents().ByIDs(ids[:min(len(ids), room)])
			found.Documents = append(found.Documents, s.Dispatcher.Explain(tx.For(one), documents...)...)
			if last = (Place{Series: one.Name}); len(ids) > room {
				found.Next = &Place{one.Name, ids[room-1]}
				break
			}
		}
		if len(found.Documents)+len(found.Numbers) == 0 && wanted.After == (Place{}) {
			found.Numbers = f.printable(tx, all)
		}
		return found
	})
}

func (s *Service) newFinder(tx *store.Tx, all []*store.Series, wanted Wanted) *finder {
	f := &finder{Service: s, Wanted: wanted, byName: tx.Catalog().WithKeyOrNumber(wanted.Text)}
	if onlyDigits.MatchString(f.Text) {
		f.digits = strings.ReplaceAll(f.Text, " ", "")
		ending := f.digits[max(0, len(f.digits)-maxEnding):]
		f.ending, _ = strconv.ParseInt(ending, 10, 64) // so few digits always fit
		f.endingMod = int64(math.Pow10(len(ending)))
		f.counters = tx.Catalog().CountersReaching(f.ending)
	}
	var tokens [][]byte
	asked, archived := map[string]bool{"": true, f.Text: true}, tx.Catalog().ArchivedSpellings(all...)
	for _, one := range all {
		tokens = append(tokens, f.tokens(one)...)
		spelling := one.Respell(f.Text)
		if rules := archived[one.ID]; rules != nil {
			_, prints := rules.Parse(cmp.Or(spelling, f.Text), one.Today(tx.Now))
			f.byName[one.ID] = f.byName[one.ID] || prints
		}
		if !asked[spelling] {
			asked[spelling] = true
			for id := range tx.Catalog().WithKeyOrNumber(spelling) {
				f.byName[id] = true
			}
		}
	}
	if len(tokens) > 0 {
		f.byValue = tx.Privacy().SeriesWith(tokens)
	}
	return f
}

func (f *finder) tokens(one *store.Series) (tokens [][]byte) {
	if !f.Values {
		return nil
	}
	for _, field := range one.Searchable {
		for _, text := range slices.Compact([]string{f.Text, cmp.Or(f.digits, f.Text)}) {
			tokens = append(tokens, f.Identifier.SearchToken(one.Name, series.Term{Field: field, Text: text}))
		}
	}
	return tokens
}

// in returns one series' matches: the ids of documents, the newest first, and the numbers that have none.
func (f *finder) in(tx *store.Tx) (ids []int64, bare []SeriesNumber) {
	below := int64(math.MaxInt64)
	if tx.Series.Name == f.After.Series {
		below = f.After.BelowID
	}
	numbers := f.byEnding(tx)
	if f.byName[tx.Series.ID] {
		if d := tx.Documents().ByKeys([]string{f.Text})[f.Text]; d != nil {
			ids = append(ids, d.ID)
		}
		for _, spelling := range []string{f.Text, tx.Series.Respell(f.Text)} {
			if number, stored := tx.Numbers().ByText(spelling); stored && !slices.Contains(numbers, number) {
				numbers = append(numbers, number)
			}
		}
	}
	for _, number := range numbers {
		if number.DocumentID > 0 {
			ids = append(ids, number.DocumentID)
		} else if tx.Series.Name != f.After.Series {
			bare = append(bare, SeriesNumber{tx.Series.Name, number.Number})
		}
	}
	if f.byValue[tx.Series.ID] {
		for _, token := range f.tokens(tx.Series) {
			ids = append(ids, tx.Privacy().NewestWith(token, below, f.Limit+1)...)
		}
	}
	slices.SortFunc(ids, func(a, b int64) int { return cmp.Compare(b, a) })
	return slices.DeleteFunc(slices.Compact(ids), func(id int64) bool { return id >= below }), bare
}

// byEnding returns the numbers whose ordinal is the digits, and the newest of those that end with them.
func (f *finder) byEnding(tx *store.Tx) (numbers []series.Number) {
	counters := f.counters[tx.Series.ID]
	slices.SortStableFunc(counters, func(a, b series.Counter) int { return cmp.Compare(b.Period, a.Period) })
	for _, c := range counters[:min(len(counters), maxCounters)] {
		ordinals := []int64{f.ending}
		for n := c.Last - (c.Last-f.ending)%f.endingMod; len(f.digits) >= minEnding && n > f.ending && len(ordinals) <= endingsPerCounter; n -= f.endingMod {
			ordinals = append(ordinals, n)
		}
		for _, ordinal := range ordinals {
			// Printing the number first spares a query for each counter that cannot match.
			isWhole := strings.TrimLeft(f.digits, "0") == strconv.FormatInt(ordinal, 10)
			slot := tx.Series.Slot(c.Prefix, ordinal, cmp.Or(c.LastDate, tx.Series.Today(tx.Now)))
			if ordinal < c.First || !isWhole && !strings.HasSuffix(slot.Number, f.digits) {
				continue
			}
			if number, stored := tx.Numbers().At(series.Slot{CounterID: c.CounterID, Ordinal: ordinal}); stored {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}

// printable returns the number in each series that could print it.
func (f *finder) printable(tx *store.Tx, all []*store.Series) (numbers []SeriesNumber) {
	for _, one := range all {
		number := one.Respell(f.Text)
		if _, prints := one.Parse(number, one.Today(tx.Now)); prints && len(numbers) < f.Limit {
			numbers = append(numbers, SeriesNumber{one.Name, number})
		}
	}
	return numbers
}

package series

import (
	"slices"
	"strings"
	"unicode"
)

// A shape is the set of texts that a format can print under one prefix, position by position.
type shape []position

type position struct {
	low, high rune
	repeats   bool // zero or more times
}

var (
	anyDigit     = position{low: '0', high: '9'}
	leadingDigit = position{low: '1', high: '9'}
	moreDigits   = position{low: '0', high: '9', repeats: true}
)

func digits(count int) shape { return slices.Repeat(shape{anyDigit}, count) }

// foldCase goes both ways round, so that the Turkish dotted and dotless i fold together too.
func foldCase(letter rune) rune { return unicode.ToLower(unicode.ToUpper(letter)) }

func literal(text string) shape {
	var result shape
	for _, letter := range text {
		folded := foldCase(letter)
		result = append(result, position{low: folded, high: folded})
	}
	return result
}

// shapes covers everything that the format can print under prefix.
func (f format) shapes(prefix string) []shape {
	ordinals := []shape{digits(f.width)}
	if f.width == 1 {
		ordinals = []shape{{leadingDigit}}
	}
	if f.widens {
		ordinals = append(ordinals, slices.Concat(shape{leadingDigit}, digits(f.width), shape{moreDigits}))
	}
	result := make([]shape, len(ordinals))
	for i, ordinal := range ordinals {
		for _, p := range f.parts {
			switch p.field {
			case literalField:
				result[i] = append(result[i], literal(p.literal)...)
			case prefixField:
				result[i] = append(result[i], literal(prefix)...)
			case ordinalField:
				result[i] = append(result[i], ordinal...)
			default:
				result[i] = append(result[i], digits(dateFieldWidths[p.field])...)
			}
		}
	}
	return result
}

// meets reports whether some text fits both shapes.
func (a shape) meets(b shape) bool {
	visited := map[[2]int]bool{}
	var walk func(i, j int) bool
	walk = func(i, j int) bool {
		if visited[[2]int{i, j}] {
			return false
		}
		visited[[2]int{i, j}] = true
		moreA, moreB := i < len(a), j < len(b)
		switch {
		case !moreA && !moreB, moreA && a[i].repeats && walk(i+1, j), moreB && b[j].repeats && walk(i, j+1):
			return true
		case !moreA || !moreB || a[i].high < b[j].low || b[j].high < a[i].low:
			return false
		}
		return walk(a.after(i), b.after(j))
	}
	return walk(0, 0)
}

func (a shape) after(i int) int {
	if a[i].repeats {
		return i
	}
	return i + 1
}

func canPrintAlike(a *Rules, prefixA string, b *Rules, prefixB string) bool {
	// Most pairs differ in how they start, which is quicker to see.
	stemA, stemB := strings.Map(foldCase, a.Stem(prefixA)), strings.Map(foldCase, b.Stem(prefixB))
	if !strings.HasPrefix(stemA, stemB) && !strings.HasPrefix(stemB, stemA) {
		return false
	}
	others := b.format.shapes(prefixB)
	return slices.ContainsFunc(a.format.shapes(prefixA), func(s shape) bool { return slices.ContainsFunc(others, s.meets) })
}

func (r *Rules) checkOwnOverlap(prefixes []string) error {
	for i, prefix := range prefixes {
		for _, earlier := range prefixes[:i] {
			if canPrintAlike(r, prefix, r, earlier) {
				return invalid("prefixes %q and %q can print the same number in format %q", earlier, prefix, r.Format)
			}
		}
	}
	return nil
}

// Space is every number that a series can print or has printed.
type Space struct {
	*Rules
	// UsedPrefixes have numbers, whether or not the settings still list them.
	UsedPrefixes []string
}

func (s Space) prefixes() []string {
	all := slices.Concat(s.AllPrefixes(), s.UsedPrefixes)
	slices.Sort(all)
	return slices.Compact(all)
}

// SharesNumbersAt reports whether the series' numbers must differ from those of others with that target and its issuer.
func (r *Rules) SharesNumbersAt(target string) bool { return target != LocalTarget || r.Issuer != "" }

// Overlap is a refusal whose message tells of another series.
type Overlap struct {
	error
	Sibling string
}

func (o Overlap) Unwrap() error { return o.error }

// CheckOverlap refuses a series that can print a number twice, or one of a series with the same target and issuer.
func (s Space) CheckOverlap(siblings []Space) error {
	own := s.prefixes()
	if err := s.checkOwnOverlap(own); err != nil {
		return invalid("series %s: %v", s.Name, err)
	}
	for _, sibling := range siblings {
		for _, theirs := range sibling.prefixes() {
			for _, ours := range own {
				if canPrintAlike(s.Rules, ours, sibling.Rules, theirs) {
					return Overlap{Sibling: sibling.Name, error: invalid(
						"series %s and %s have or had the same target and issuer, and can print the same number (format %q with prefix %q, and format %q with prefix %q)",
						s.Name, sibling.Name, s.Format, ours, sibling.Format, theirs)}
				}
			}
		}
	}
	return nil
}

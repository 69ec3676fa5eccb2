package series

import (
	"slices"
	"strings"
	"unicode"
)

// Respell gives a text the capitals and small letters that the series' numbers have. It is empty if their letters differ.
func (r *Rules) Respell(text string) string {
	isOther := func(c rune) bool { return !unicode.IsLetter(c) }
	typed := slices.DeleteFunc([]rune(text), isOther)
	for _, prefix := range r.AllPrefixes() {
		letters := slices.DeleteFunc([]rune(r.Slot(prefix, 1, "2026-01-01").Number), isOther)
		if !slices.EqualFunc(typed, letters, sameLetter) {
			continue
		}
		return strings.Map(func(c rune) rune {
			if !isOther(c) {
				c, letters = letters[0], letters[1:]
			}
			return c
		}, text)
	}
	return ""
}

// sameLetter takes I, İ, ı and i for one letter, since keyboards differ in which of them belong together.
func sameLetter(a, b rune) bool {
	fold := func(c rune) rune { return unicode.ToUpper(unicode.ToLower(c)) }
	return fold(a) == fold(b)
}

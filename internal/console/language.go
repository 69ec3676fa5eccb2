package console

import (
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	locale "golang.org/x/text/language"
)

const languageCookie = "gapless_language"

// language is the words of words/CODE.txt, and the pages that speak them.
type language struct {
	Code  string
	words map[string]string
	pages map[string]*template.Template
}

// loadLanguage panics on a fault in the embedded files, which any test finds.
func loadLanguage(code string) *language {
	l := &language{Code: code, words: map[string]string{}, pages: map[string]*template.Template{}}
	text, err := files.ReadFile("words/" + code + ".txt")
	if err != nil {
		panic(err)
	}
	for line := range strings.Lines(string(text)) {
		if key, words, found := strings.Cut(strings.TrimSpace(line), " = "); found {
			l.words[key] = words
		}
	}
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"t": l.say, "word": l.word, "count": l.count, "amount": l.amount, "date": l.date, "seconds": l.seconds,
		"link": link, "seriesLink": seriesLink, "documentLink": documentLink, "numberLink": numberLink, "counterLink": counterLink, "placeLink": placeLink,
		"counterName": counterName, "withoutFlags": withoutFlags, "figure": l.figure,
	}).ParseFS(files, "templates/shared/*.html"))
	pages, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	for _, file := range pages {
		l.pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, file))
	}
	return l
}

func (l *language) has(key string) bool { return l.words[key] != "" }

// say puts values in the places {0}, {1} and so on. KEY.one, if there is one, is for a first value of 1.
func (l *language) say(key string, values ...any) string {
	words := l.words[key]
	if len(values) == 0 {
		return words
	}
	places := make([]string, 0, 2*len(values))
	for i, value := range values {
		text := fmt.Sprint(value)
		if n, isCount := value.(int64); isCount {
			if text = l.count(n); i == 0 && n == 1 && l.has(key+".one") {
				words = l.words[key+".one"]
			}
		}
		places = append(places, "{"+strconv.Itoa(i)+"}", text)
	}
	return strings.NewReplacer(places...).Replace(words)
}

// word names one of the API's values. One that a later release has added stays as it is.
func (l *language) word(kind string, value any) string {
	name := fmt.Sprint(value)
	if words := l.words[kind+"."+name]; words != "" {
		return words
	}
	return name
}

func (l *language) count(n int64) string { return l.grouped(strconv.FormatInt(n, 10)) }

// amount respells a decimal without reading it as a number.
func (l *language) amount(decimal string) string {
	whole, fraction, hasFraction := strings.Cut(decimal, ".")
	if !hasFraction {
		return l.grouped(whole)
	}
	return l.grouped(whole) + l.say("format.decimal") + fraction
}

// figure is amount without zeros at the end, for quantities and rates.
func (l *language) figure(decimal string) string {
	if strings.Contains(decimal, ".") {
		decimal = strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
	}
	return l.amount(decimal)
}

func (l *language) grouped(digits string) string {
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + l.say("format.thousands") + digits[i:]
	}
	return digits
}

func (l *language) date(iso string) string {
	day, err := time.Parse(time.DateOnly, iso)
	if err != nil {
		return iso
	}
	return day.Format(l.say("format.date"))
}

func (l *language) duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return l.say("unit.seconds", int64(max(0, d)/time.Second))
	case d < 2*time.Hour:
		return l.say("unit.minutes", int64(d/time.Minute))
	case d < 2*day:
		return l.say("unit.hours", int64(d/time.Hour))
	default:
		return l.say("unit.days", int64(d/day))
	}
}

func (l *language) seconds(s float64) string {
	return l.duration(time.Duration(s * float64(time.Second)))
}

// languageOf prefers the person's choice to the browser's list.
func (h *Handler) languageOf(r *http.Request) *language {
	wishes, _, _ := locale.ParseAcceptLanguage(r.Header.Get("Accept-Language")) // an unreadable list is an empty one
	if cookie, err := r.Cookie(languageCookie); err == nil {
		wishes = append([]locale.Tag{locale.Make(cookie.Value)}, wishes...)
	}
	for _, wish := range wishes {
		for _, l := range h.languages {
			if base, _ := wish.Base(); base.String() == l.Code {
				return l
			}
		}
	}
	return h.languages[0]
}

func (h *Handler) chooseLanguage(v *visit) error {
	if err := v.readForm(smallForm); err != nil {
		return err
	}
	for _, l := range h.languages {
		if l.Code == v.field("language") {
			v.setCookie(languageCookie, l.Code, 365*24*time.Hour)
		}
	}
	return v.redirect(withinConsole(v.field("next")))
}

package console

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestEveryLanguageHasEveryWord(t *testing.T) {
	needed := map[string]bool{}
	// find adds the keys that the sources spell out, or with a kind, that kind's values.
	find := func(kind, pattern string, globs ...string) {
		found := false
		for _, glob := range globs {
			for _, file := range Must(filepath.Glob(glob))(t) {
				for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(Must(os.ReadFile(file))(t)), -1) {
					needed[kind+match[1]], found = true, true
				}
			}
		}
		Equal(t, "anything matches "+pattern, found, true)
	}
	find("", `[{(]t "([^"]+)"`, "templates/*.html", "templates/shared/*.html")
	find("", `"((?:attention|cause|done|field|finding|form|format|halt|letter|list|map|meaning|period|section|unit|upload)\.[a-z_]+)"`, "*.go")
	find("refusal.", `refusal\{http\.\w+, "(\w+)"`, "*.go")
	find("status.", `Status = "(\w+)"`, "../document/document.go")
	find("cause.", `Cause = "(\w+)"`, "../document/document.go")
	find("event.", `Event(?::| =) "(\w+)"`, "../document/*.go")
	find("outcome.", `Outcome = "(\w+)"`, "../target/target.go")
	find("stage.", `Stage = "(\w+)"`, "../target/integrator.go")
	find("fate.", `Kind = "(\w+)"`, "../register/entry.go")
	find("blocked.", `Blocked\w+ += "(\w+)"`, "../../client/actions.go")
	find("warning.", `WarningCode = "(\w+)"`, "../document/content.go")
	find("series_warning.", `view\.warn\("(\w+)"`, "../query/series.go")
	find("refusal.option_", `Option = "(\w+)"`, "../sheet/advice.go")
	find("label.", `"(\w+)": \{(?:"|\n +")description"`, "../ubltr/schemas/*.json")
	delete(needed, "label.items")
	for kinds, values := range map[string][]string{"upload": outcomes, "kind": invoiceKinds, "choice": invoiceTypes, "stage": stages, "action effect done": slices.Collect(maps.Keys(actions)), "fate meaning": fates, "section finding": client.AttentionCodes()} {
		for kind := range strings.FieldsSeq(kinds) {
			for _, value := range values {
				needed[kind+"."+value] = true
			}
		}
	}

	languages := New(nil, nil).languages
	for _, l := range languages {
		for key := range l.words {
			needed[strings.TrimSuffix(key, ".one")] = true
		}
	}
	places := func(words string) string {
		return fmt.Sprint(slices.Sorted(slices.Values(regexp.MustCompile(`\{\d\}`).FindAllString(words, -1))))
	}
	for _, l := range languages {
		for key := range needed {
			if !l.has(key) {
				t.Errorf("words/%s.txt lacks %s", l.Code, key)
			} else if got, want := places(l.words[key]), places(languages[0].words[key]); got != want {
				t.Errorf("%s in words/%s.txt has the places %s, not %s", key, l.Code, got, want)
			}
		}
	}
}

func TestFiguresFollowTheLanguage(t *testing.T) {
	en, tr := loadLanguage("en"), loadLanguage("tr")
	Equal(t, "figures",
		[]string{en.say("finding.held", int64(1)), en.say("finding.held", int64(1234567)), tr.say("finding.held", int64(1000)), tr.amount("-123456.70"), tr.date("2026-12-25")},
		[]string{"1 held document", "1,234,567 held documents", "1.000 belge askıda", "-123.456,70", "25.12.2026"})
}

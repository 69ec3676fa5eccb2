package process_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`) // one with a colon leads outside
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range append(Must(filepath.Glob("../../docs/*.md"))(t), "../../README.md") {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(proseOf(t, page), ""), -1) {
			name, anchor, _ := strings.Cut(found[1], "#")
			path := page
			if name != "" {
				path = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(path); err != nil || anchor != "" && !slices.Contains(anchorsOf(t, path), anchor) {
				t.Errorf("%s: %s leads nowhere", page, found[1])
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	t.Parallel()
	index := proseOf(t, "../../docs/README.md")
	for _, page := range Must(filepath.Glob("../../docs/*.md"))(t) {
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(index, "]("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}

func proseOf(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(string(Must(os.ReadFile(page))(t)), "")
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, found := range heading.FindAllStringSubmatch(proseOf(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return anchors
}

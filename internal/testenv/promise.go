package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Recording reports whether tests are to write down what a release promises, rather than only check it.
func Recording() bool { return os.Getenv("GAPLESS_TEST_RECORD") != "" }

// OnlyGrows fails if a line of the file, which lists what releases have promised, is not among lines.
func OnlyGrows(t *testing.T, path string, lines []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if !Recording() {
		Check(t, err)
	}
	for promised := range strings.Lines(string(content)) {
		if !slices.Contains(lines, strings.TrimSpace(promised)) {
			t.Errorf("a release has promised: %s", promised)
		}
	}
	if Recording() && !t.Failed() {
		Check(t, os.WriteFile(path, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")+"\n"), 0o600))
	}
}

package testenv

import (
	"os"
	"testing"
)

const regenerate = "GAPLESS_TEST_RECORD=1 go test ./internal/cli ./internal/config -run ReferenceOf"

// Generated fails if a page of the manual differs from what the code gives. While recording, it writes the page.
func Generated(t *testing.T, path, page string) {
	t.Helper()
	page = "<!-- Do not edit this page. Generate it with: " + regenerate + " -->\n\n" + page
	if Recording() && !t.Failed() {
		Check(t, os.WriteFile(path, []byte(page), 0o600))
	}
	if string(Must(os.ReadFile(path))(t)) != page {
		t.Errorf("%s is out of date; run: %s", path, regenerate)
	}
}

package cli

import (
	"errors"
	"strings"
	"testing"
)

type fullOnce struct {
	strings.Builder
	failed bool
}

func (f *fullOnce) Write(text []byte) (int, error) {
	if !f.failed {
		f.failed = true
		return 0, errors.New("no space left on device")
	}
	return f.Builder.Write(text)
}

func TestLoggingGoesOnAfterAFailedWrite(t *testing.T) {
	var out fullOnce
	lines := newLogWriter(&out)
	for _, line := range []string{"lost\n", "kept\n"} {
		_, _ = lines.Write([]byte(line))
		lines.flush()
	}
	if out.String() != "kept\n" {
		t.Fatalf("got %q", out.String())
	}
}

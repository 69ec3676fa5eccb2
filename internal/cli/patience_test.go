package cli

import (
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestACommandThatTriesAgainSaysSoOnce(t *testing.T) {
	t.Parallel()
	var told strings.Builder
	tries := 0
	Must(patiently(t.Context(), &session{errOut: &told}, func() (int, error) {
		if tries++; tries < 3 {
			return 0, &client.Problem{Status: 503, Detail: "the database is unavailable"}
		}
		return tries, nil
	}))(t)
	Equal(t, "told", told.String(), "trying again for up to 30s: the database is unavailable\n")
}

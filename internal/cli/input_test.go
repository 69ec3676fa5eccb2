package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

type endless struct{}

func (endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = 'x'
	}
	return len(buffer), nil
}

func TestAnItemThatIsTooLargeIsRefusedBeforeItIsHeld(t *testing.T) {
	file := io.MultiReader(strings.NewReader("[\n{},\n\n{\n\"payload\": \""), io.LimitReader(endless{}, 200<<20), strings.NewReader(`"}]`))
	AllocatesAtMost(t, 200, func() {
		values := slices.Collect(readJSON(file))
		Equal(t, "lines", []int{len(values), values[0].line, values[1].line}, []int{2, 2, 4})
		Contains(t, values[1].err.Error(), "larger than 32 MiB, the limit for a whole batch", "nothing after it can be read")
	})
}

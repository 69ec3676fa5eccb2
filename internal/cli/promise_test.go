package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestCommandsAndFlagsOnlyGrowAndEachCommandHasAnExample(t *testing.T) {
	var lines []string
	var walk func(*cobra.Command)
	walk = func(command *cobra.Command) {
		Contains(t, command.Example, command.CommandPath())
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			lines = append(lines, command.CommandPath()+" --"+flag.Name+" "+flag.Value.Type())
		})
		for _, below := range command.Commands() {
			walk(below)
		}
	}
	walk(new(app).rootCommand())
	OnlyGrows(t, "testdata/released.txt", lines)
}

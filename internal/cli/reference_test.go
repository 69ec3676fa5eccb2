package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestReferenceOfCommandsIsCurrent(t *testing.T) {
	root := new(app).rootCommand()
	var page, sections strings.Builder
	page.WriteString("# Commands\n\nThis page has the `--help` of every command. [Using the command line](cli.md) explains what they have in common.\n")
	fmt.Fprintf(&page, "\nEvery command takes these flags:\n\n```text\n%s```\n", root.PersistentFlags().FlagUsages())
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n| %s | What it does |\n|---|---|\n", strings.TrimSuffix(group.Title, ":"))
		for _, command := range root.Commands() {
			if command.GroupID != group.ID {
				continue
			}
			fmt.Fprintf(&page, "| [`%s`](#gapless-%[1]s) | %s |\n", command.Name(), command.Short)
			describe(&sections, command, "##")
		}
	}
	Generated(t, "../../docs/commands.md", page.String()+sections.String())
}

func describe(page *strings.Builder, command *cobra.Command, level string) {
	fmt.Fprintf(page, "\n%s %s\n\n%s.\n\n```text\n%s\n", level, command.CommandPath(), command.Short, command.UseLine())
	for _, part := range []struct{ title, text string }{
		{"", command.Long}, {"Flags:\n", command.LocalFlags().FlagUsages()}, {"Examples:\n", command.Example},
	} {
		if part.text != "" {
			fmt.Fprintf(page, "\n%s%s\n", part.title, strings.TrimRight(part.text, "\n"))
		}
	}
	page.WriteString("```\n")
	for _, below := range command.Commands() {
		describe(page, below, "###")
	}
}

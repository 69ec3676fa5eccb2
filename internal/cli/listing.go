package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

// listing is a command that lists things, by itself or as its subcommand "list", and has others that act on them.
func (a *app) listing(name, short string, list action, others ...*cobra.Command) *cobra.Command {
	examples := []string{"  gapless " + name}
	for _, other := range others {
		examples = append(examples, other.Example)
	}
	command := &cobra.Command{Use: name, Short: short, Example: strings.Join(examples, "\n"), Args: cobra.NoArgs, RunE: a.connected(list)}
	command.AddCommand(&cobra.Command{
		Use: "list", Short: "List them; with --json, print one per line", Example: "  gapless " + name + " list", Args: cobra.NoArgs, RunE: command.RunE,
	})
	command.AddCommand(others...)
	return command
}

// printAll prints every page of a list, as a table or as one JSON object a line.
func printAll[T any](a *app, fetch func(client.Page) ([]T, *string, error), header []any, cells func(T) []any) error {
	t := newTable(a.out)
	for next := new(""); next != nil; {
		items, following, err := fetch(client.Page{After: *next, Limit: client.MaxPageSize})
		if err != nil {
			return invalidIsWrongCall(err)
		}
		if *next == "" && !a.json {
			t.row(header...)
		}
		for _, item := range items {
			a.print(item, func() { t.row(cells(item)...) })
		}
		t.end()
		next = following
	}
	return nil
}

func orDash(text *string) string {
	if text == nil {
		return "-"
	}
	return *text
}

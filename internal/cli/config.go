package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/node"
)

func (a *app) configCommand() *cobra.Command {
	var offline bool
	check := &cobra.Command{
		Use: "check [DRAFT]", Short: "List a file's mistakes, and what it would change", Args: cobra.MaximumNArgs(1),
		Long: `List the mistakes in the configuration, and what a start or a reload would change in the
database. Nothing is changed or created, and no target, sink or broker is called.

If you give a DRAFT file, it is checked instead of the configuration, and compared with it.
The exit status is 2 if there is a mistake, or the database cannot be read.`,
		Example: "  gapless config check\n  gapless config check draft.yaml --config gapless.yaml",
		RunE: func(command *cobra.Command, args []string) error {
			return a.checkConfig(command.Context(), args, offline)
		},
	}
	check.Flags().BoolVar(&offline, "offline", false, "read neither the database nor the keyring")
	command := &cobra.Command{
		Use: "config", Short: "Check the configuration file", Example: check.Example, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(check)
	return command
}

type configReport struct {
	File     string   `json:"file"`
	Mistakes []string `json:"mistakes"`
	// Changes are those to the database, and Differences those of a draft from the configuration.
	Changes     []string           `json:"changes"`
	Differences []configDifference `json:"differences"`
}

type configDifference struct {
	Place        string `json:"place"`
	What         string `json:"what"`
	NeedsRestart bool   `json:"needs_restart"`
}

func (a *app) checkConfig(ctx context.Context, drafts []string, offline bool) error {
	inUse := config.Locate(a.configPath)
	report := configReport{File: inUse, Mistakes: []string{}, Changes: []string{}, Differences: []configDifference{}}
	if len(drafts) > 0 {
		report.File = drafts[0]
	}
	if a.url != "" || a.sandbox {
		return wrongCallf("config check reads a file, so run it without --url or --sandbox")
	} else if report.File == "" {
		return wrongCallf("this folder has no %s; name a file", config.DefaultFile)
	}
	c, mistakes := config.Check(report.File)
	if len(mistakes) == 0 && inUse != "" && inUse != report.File {
		report.Differences = append(report.Differences, a.differences(inUse, c)...)
	}
	if c != nil {
		plan := node.PlanStart(ctx, c, offline)
		mistakes, report.Changes = append(mistakes, plan.Mistakes...), append(report.Changes, plan.Changes...)
	}
	for _, mistake := range mistakes {
		report.Mistakes = append(report.Mistakes, mistake.Error())
	}
	a.print(report, func() { a.printConfigReport(report, inUse, offline) })
	if len(mistakes) > 0 {
		return wrongCallf("%s has %s", report.File, plural(len(mistakes), "mistake"))
	}
	return nil
}

func (a *app) differences(inUse string, draft *config.Config) (list []configDifference) {
	current, err := config.Load(inUse)
	if err != nil {
		fmt.Fprintf(a.errOut, "The draft is not compared with %s\n", printable(err.Error()))
		return nil
	}
	for _, difference := range current.Diff(draft) {
		list = append(list, configDifference(difference))
	}
	return list
}

func (a *app) printConfigReport(report configReport, inUse string, offline bool) {
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintln(a.out, title)
		}
		for _, line := range lines {
			fmt.Fprintln(a.out, "  "+printable(line))
		}
	}
	var differences []string
	for _, d := range report.Differences {
		if d.NeedsRestart {
			d.What += " (needs a restart)"
		}
		differences = append(differences, d.Place+" "+d.What)
	}
	section("Mistakes:", report.Mistakes)
	section("Compared with "+inUse+":", differences)
	section("With this file:", report.Changes)
	switch {
	case len(report.Mistakes) > 0:
	case offline:
		fmt.Fprintf(a.out, "%s has no mistake that can be found without the database.\n", report.File)
	case len(report.Changes) == 0:
		fmt.Fprintf(a.out, "%s has no mistake, and changes nothing in the database.\n", report.File)
	default:
		fmt.Fprintf(a.out, "%s has no mistake.\n", report.File)
	}
}

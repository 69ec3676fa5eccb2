package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/ubltr"
	"github.com/gapless/gapless/internal/xmlrules"
)

func (a *app) rulesCommand() *cobra.Command {
	rules := &cobra.Command{Use: "rules", Short: "Test an authority's XSD and Schematron files", Example: "  gapless rules check en16931 invoice.xml"}
	rules.AddCommand(&cobra.Command{
		Use: "check NAME FILE...", Short: "Check XML files against the rules of that name", Args: cobra.MinimumNArgs(2),
		Long: `Check XML files, as they are, against the rules of that name in the configuration file.
It needs no database, and stores nothing. Warnings are printed, but do not fail the check.`,
		Example: "  gapless rules check en16931 invoice.xml",
		RunE: func(command *cobra.Command, args []string) error {
			c, err := a.loadConfig()
			if err != nil {
				return err
			}
			set := c.CompiledRuleSets[args[0]]
			if set == nil {
				return wrongCallf("the configuration has no rules named %q; it has %q", args[0], slices.Sorted(maps.Keys(c.RuleSets)))
			}
			var outcome error
			for _, path := range args[1:] {
				if passes, err := a.checkFile(command.Context(), set, path); err != nil {
					return err
				} else if !passes {
					outcome = errFindings
				}
			}
			return outcome
		},
	})
	return rules
}

func (a *app) checkFile(ctx context.Context, set *xmlrules.Set, path string) (passes bool, err error) {
	xml, err := a.readAll(path)
	if err != nil {
		return false, err
	}
	findings, err := set.Check(ctx, xml, xmlrules.Options{Now: time.Now(), Parameters: ubltr.RuleParameters(xml)})
	if err != nil {
		findings = []xmlrules.Finding{{Rule: "no verdict", Place: "/", Words: err.Error()}}
	}
	passes = !slices.ContainsFunc(findings, xmlrules.IsFailure)
	shown := make([]map[string]any, len(findings))
	for i, f := range findings {
		shown[i] = map[string]any{"rule": f.Rule, "place": f.Place, "message": f.Words, "warning": f.Warning}
	}
	a.print(map[string]any{"file": path, "ok": passes, "findings": shown}, func() {
		for _, f := range findings {
			fmt.Fprintln(a.out, printable(fmt.Sprintf("%s: %s %s at %s: %s", path, map[bool]string{false: "FAILS", true: "warning"}[f.Warning], f.Rule, f.Place, f.Words)))
		}
		if passes {
			fmt.Fprintln(a.out, printable(path+": ok"))
		}
	})
	return passes, nil
}

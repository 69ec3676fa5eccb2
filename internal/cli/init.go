package cli

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/config"
)

//go:embed init
var initFiles embed.FS

// initCase is a usual setup. Its configuration is init/NAME.yaml.
type initCase struct {
	// sample is a file of documents, and before are the commands that issuing it needs.
	sample string
	before []string
}

const en16931Case = "en16931"

var initCases = map[string]initCase{
	"numbers":   {sample: "orders.jsonl"},
	"api":       {sample: "orders.jsonl", before: []string{"gapless sandbox &"}},
	"turkey":    {sample: "faturalar.jsonl", before: []string{"export NILVERA_API_KEY=sandbox", "gapless sandbox --as nilvera &"}},
	en16931Case: {sample: "invoice.xml", before: []string{"gapless sandbox &"}},
}

// initChoices fill a configuration's template.
type initChoices struct{ Series, Timezone, Rules string }

func (a *app) initCommand() *cobra.Command {
	var choices initChoices
	names := slices.Sorted(maps.Keys(initCases))
	command := &cobra.Command{
		Use: "init CASE", Short: "Write a first configuration and a sample document", ValidArgs: names,
		Long: `Write a commented ` + config.DefaultFile + ` and a sample document into this folder, and print the
commands that try them. No file is overwritten. CASE is one of:

  numbers   consecutive numbers only, with no outside system
  api       each document is delivered to your own HTTP API
  turkey    e-Fatura and e-Arşiv, through Nilvera or İzibiz
  en16931   European e-invoices in UBL, delivered to an HTTP API

The series is named invoices, unless you give --series.`,
		Example: "  gapless init numbers --timezone Europe/Berlin\n  gapless init en16931 --rules EN16931-UBL-validation-preprocessed.sch",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) != 1 || !slices.Contains(names, args[0]):
				return fmt.Errorf("choose one case: %s", strings.Join(names, ", "))
			case choices.Rules != "" && args[0] != en16931Case:
				return errors.New("--rules is only for the case " + en16931Case)
			case a.configPath != "" || a.url != "" || a.sandbox:
				return errors.New("init writes into this folder, and does not accept --config, --url or --sandbox")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			choices.Series = cmp.Or(a.series, "invoices")
			return a.initialise(args[0], choices)
		},
	}
	command.Flags().StringVar(&choices.Timezone, "timezone", "", "the series' time `zone`, such as Europe/Berlin (default: one that fits the case)")
	command.Flags().StringVar(&choices.Rules, "rules", "", "for en16931, the Schematron `file` to check invoices against")
	return command
}

func (a *app) initialise(name string, choices initChoices) error {
	chosen := initCases[name]
	sample, err := initFiles.ReadFile("init/" + chosen.sample)
	if err != nil {
		return err
	}
	content, parsed, err := initialConfig(name, choices)
	if err != nil {
		return err
	}
	// The sample must not take a number in a database that is in use.
	for _, path := range []string{config.DefaultFile, chosen.sample, parsed.DataDir} {
		if _, err := os.Lstat(path); err == nil {
			return wrongCallf("%s already exists; run init in an empty folder", path)
		}
	}
	if err := os.WriteFile(chosen.sample, sample, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(config.DefaultFile, content, 0o600); err != nil {
		return err
	}

	commands := chosen.commands()
	a.print(map[string][]string{"files": {config.DefaultFile, chosen.sample}, "next": commands}, func() {
		fmt.Fprintf(a.out, "Wrote %s and %s. Try them:\n\n  %s\n\n", config.DefaultFile, chosen.sample, strings.Join(commands, "\n  "))
		fmt.Fprintf(a.out, "The sample uses real numbers of the series. To start again from 1, remove the folder %s.\n", parsed.DataDir)
		if len(chosen.before) > 0 {
			fmt.Fprintf(a.out, "The sandbox simulates the outside system, and keeps its own copies in %s.\n", sandboxFolder)
		}
		if name == en16931Case && choices.Rules == "" {
			fmt.Fprintf(a.out, "Invoices are not checked against the EN 16931 rules yet; %s says how to add them.\n", config.DefaultFile)
		}
		fmt.Fprintln(a.out, "'gapless serve' starts the API and the console.")
	})
	return nil
}

// initialConfig fills a case's template, and refuses choices with which a node would not start.
func initialConfig(name string, choices initChoices) ([]byte, *config.Config, error) {
	templates, err := template.New("").Delims("<%", "%>").Funcs(template.FuncMap{"quote": strconv.Quote}).ParseFS(initFiles, "init/*.yaml")
	if err != nil {
		return nil, nil, err
	}
	var content bytes.Buffer
	if err := templates.ExecuteTemplate(&content, name+".yaml", choices); err != nil {
		return nil, nil, err
	}
	// The user sets the secret only afterwards.
	parsed, err := config.Parse(bytes.ReplaceAll(content.Bytes(), []byte("${NILVERA_API_KEY}"), []byte("later")), ".")
	if err != nil {
		return nil, nil, wrongCall{err}
	}
	return content.Bytes(), parsed, nil
}

func (c initCase) commands() (commands []string) {
	// With either of these, the sample would go to another installation.
	for _, variable := range []string{"GAPLESS_URL", "GAPLESS_CONFIG"} {
		if os.Getenv(variable) != "" {
			commands = append(commands, "unset "+variable)
		}
	}
	return append(append(commands, c.before...), "gapless issue "+c.sample, "gapless list")
}

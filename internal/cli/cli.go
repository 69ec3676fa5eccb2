// Package cli is the command line. Every command speaks through the client: to a server, or to a node in this process.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
)

const (
	exitRefused   = 1
	exitWrongCall = 2
)

// app holds the streams and the flags that every command takes.
type app struct {
	in          io.Reader
	out, errOut io.Writer

	configPath, url, series    string
	json, sandbox, seriesGiven bool
	// needsDatabase is set by a command whose answer about a database that it had just made would mislead.
	needsDatabase bool
	// onlyLooks is set by a command that changes nothing, and so must not apply the file to a series in use.
	onlyLooks bool
	// onlyLists is set by one that does not even create the file's series. prefix filters its list.
	onlyLists bool
	prefix    string
	// started is set once the call has been understood.
	started bool
}

// wrongCall marks an error in the call or the configuration.
type wrongCall struct{ error }

func (w wrongCall) Unwrap() error { return w.error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// invalidIsWrongCall is for a request in which only the call's own words can be invalid.
func invalidIsWrongCall(err error) error {
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Code == client.CodeInvalid {
		return wrongCall{err}
	}
	return err
}

// refuseBlankSeries is for commands that take no series to mean all, as they would an unset shell variable.
func (a *app) refuseBlankSeries() error {
	if a.seriesGiven && strings.Trim(a.series, ", ") == "" {
		return wrongCallf("--series is empty; omit it to select every series")
	}
	return nil
}

// errFindings means that the output has already said what was refused, held or wrong.
var errFindings = errors.New("see above")

// Run executes a command line and returns its exit status.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{in: in, out: out, errOut: errOut}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(errOut)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitRefused
	case !a.started:
		fmt.Fprintf(errOut, "gapless: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return exitWrongCall
	}
	problem, refused := errors.AsType[*client.Problem](err)
	if refused && a.json {
		a.printJSON(problem)
	}
	fmt.Fprintf(errOut, "gapless: %s\n", printable(err.Error()))
	if errors.As(err, new(wrongCall)) || fault.CodeOf(err) == fault.Invalid || refused && problem.Code == client.CodeUnauthorized {
		return exitWrongCall
	}
	return exitRefused
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gapless",
		Short: "Consecutive numbers for legal documents, with no duplicate and no gap",
		Long: `gapless gives legal documents consecutive numbers, with no duplicate and no gap,
while parallel workers deliver them to an outside system that can fail.

With --url or GAPLESS_URL (and GAPLESS_TOKEN) a command talks to a server.
Otherwise it works directly on the configured database.

Exit status: 0 success; 1 something was refused, was held or failed a check;
2 the command line or the configuration is wrong.`,
		Example:       "  gapless issue --sandbox --series invoices examples/invoices.jsonl\n  gapless verify --sandbox --remote",
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			// cobra checks these only after this hook.
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			a.started = err == nil
			a.needsDatabase = needsDatabase(command)
			a.onlyLooks = onlyLooks(command)
			a.onlyLists = command.Annotations[listsByName] != ""
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "configuration `file` (default: GAPLESS_CONFIG, or gapless.yaml if present)")
	flags.StringVar(&a.url, "url", "", "`address` of a server (default: GAPLESS_URL)")
	flags.Func("series", "series `name` (default: the only one, or the one named default)", func(name string) error {
		if a.series != "" && a.series != name {
			return errors.New("it is given twice; if the command accepts several series, separate them with commas")
		}
		a.series, a.seriesGiven = name, true
		return nil
	})
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVar(&a.sandbox, "sandbox", false, "use simulated targets that sometimes fail, example series and the folder "+sandboxFolder)
	root.MarkFlagsMutuallyExclusive("url", "sandbox")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Documents:", []*cobra.Command{
			a.issueCommand(), a.getCommand(), a.listCommand(), a.searchCommand(), a.cancelCommand(), a.renderCommand(), a.eraseCommand(), a.importCommand(),
		}},
		{"Repair:", []*cobra.Command{
			a.attentionCommand(), a.amendCommand(), a.retryCommand(), a.voidCommand(), a.releaseCommand(), a.confirmCommand(), a.revokeCommand(),
			a.acknowledgeCommand(), a.reconcileCommand(), a.deadLettersCommand(),
		}},
		{"Audit:", []*cobra.Command{a.verifyCommand(), a.exportCommand()}},
		{"Claims:", []*cobra.Command{a.claimCommand(), a.resourcesCommand()}},
		{"Running:", []*cobra.Command{
			a.initCommand(), a.serveCommand(), a.relayCommand(), a.seriesCommand(), a.targetsCommand(), a.checkCommand(), a.conformCommand(), a.rulesCommand(), a.tokenCommand(), a.keysCommand(), a.sinksCommand(),
			a.configCommand(), a.migrateCommand(), a.backupCommand(), a.archiveCommand(), a.sandboxCommand(), a.versionCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

func needsDatabase(command *cobra.Command) bool {
	return command.Parent() == command.Root() && slices.Contains([]string{
		"verify", "export", "attention", "get", "amend", "void", "release", "confirm", "revoke", "acknowledge", "erase",
	}, command.Name())
}

func onlyLooks(command *cobra.Command) bool {
	if dryRun := command.Flags().Lookup("dry-run"); dryRun != nil && dryRun.Value.String() == "true" {
		return true
	}
	// A move must be possible where the file names the new target already.
	return slices.Contains([]string{
		"get", "list", "show", "search", "render", "check", "verify", "export", "move", "conform", "preview",
		"series", "targets", "token", "keys", "sinks", "resources", "dead-letters",
	}, command.Name())
}

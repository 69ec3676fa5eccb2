package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/strictyaml"
	"github.com/gapless/gapless/internal/target/targets"
)

// readSettings reads a file as the configuration is read, into the API's type with the same keys.
func (a *app) readSettings(path string, asInFile, into any) error {
	content, err := a.readAll(path)
	if err != nil {
		return err
	}
	content, err = strictyaml.ToJSON(content, asInFile)
	if err := cmp.Or(err, compatjson.Unmarshal(content, into)); err != nil {
		return wrongCallf("%s: %w", path, err)
	}
	return nil
}

// readTarget reads the files of a client certificate here, since a server does not.
func (a *app) readTarget(path string, into *client.TargetSettings) error {
	content, err := a.readAll(path)
	if err != nil {
		return err
	}
	var asInFile targets.Settings
	encoded, err := strictyaml.ToJSON(content, &asInFile)
	if err == nil {
		err = cmp.Or(compatjson.Unmarshal(encoded, into), strictyaml.Decode(content, &asInFile), asInFile.TLS.ReadFiles(filepath.Dir(path)))
	}
	if err != nil {
		return wrongCallf("%s: %w", path, err)
	}
	if into.TLS != nil {
		into.TLS = &client.TargetTLS{Cert: asInFile.TLS.Cert, Key: asInFile.TLS.Key, CA: asInFile.TLS.CA}
	}
	return nil
}

// listsByName annotates the commands that list series, targets or sinks.
const listsByName = "lists by name"

// byPrefix adds that flag to a listing.
func (a *app) byPrefix(command *cobra.Command) *cobra.Command {
	for _, one := range append(command.Commands(), command) {
		if one == command || one.Name() == "list" {
			one.Annotations = map[string]string{listsByName: "yes"}
			one.Flags().StringVar(&a.prefix, "prefix", "", "list only the names that start with this `text`")
		}
	}
	return command
}

func (a *app) targetsCommand() *cobra.Command {
	var sameSystem bool
	put := &cobra.Command{
		Use: "put NAME FILE", Short: "Create a target, or replace its settings", Args: cobra.ExactArgs(2),
		Long: `Create a target, or replace its settings, on every node and without a restart. FILE is YAML or
JSON with the keys that a target has in the configuration, or - for standard input. This
command replaces ${NAME} with that environment variable. If you omit a secret, the stored
secret is kept, unless the host changes.`,
		Example: "  gapless targets put acme-nilvera nilvera.yaml",
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			var settings client.TargetSettings
			if err := a.readTarget(args[1], &settings); err != nil {
				return err
			}
			return invalidIsWrongCall(a.showTarget(s.PutTarget(ctx, args[0], settings, sameSystem)))
		}),
	}
	put.Flags().BoolVar(&sameSystem, "same-system", false, "confirm that the new address or account has the documents that were sent so far")
	return a.byPrefix(a.listing("targets", "List, create, change and delete targets", a.listTargets, put, a.previewCommand(), &cobra.Command{
		Use: "show NAME", Short: "Show a target's settings, without its secret", Example: "  gapless targets show acme-nilvera", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			return a.showTarget(s.Target(ctx, args[0]))
		}),
	}, &cobra.Command{
		Use: "delete NAME", Short: "Delete a target that no series needs", Example: "  gapless targets delete acme-old", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			return a.deleted("target", args[0], s.DeleteTarget(ctx, args[0]))
		}),
	}))
}

func (a *app) deleted(what, name string, err error) error {
	if err == nil {
		a.print(map[string]string{"deleted": name}, func() { fmt.Fprintf(a.out, "Deleted %s %s.\n", what, printable(name)) })
	}
	return err
}

func (a *app) listTargets(ctx context.Context, s *session, _ []string) error {
	return printAll(a, func(page client.Page) ([]client.TargetDefinition, *string, error) {
		found, err := s.Targets(ctx, client.NamePage{Page: page, Prefix: a.prefix})
		if err != nil {
			return nil, nil, err
		}
		return found.Targets, found.Next, nil
	}, []any{"TARGET", "KIND", "URL", "NOTE"}, func(t client.TargetDefinition) []any {
		return []any{t.Name, t.Kind, t.URL, cmp.Or(targetNote(&t), "-")}
	})
}

func targetNote(t *client.TargetDefinition) string {
	if t.InFile {
		return "in the file"
	}
	return t.Error
}

func (a *app) showTarget(d *client.TargetDefinition, err error) error {
	if err != nil {
		return err
	}
	a.print(d, func() {
		t := newTable(a.out)
		defer t.end()
		t.field("target", d.Name)
		t.field("note", targetNote(d))
		t.field("kind", d.Kind)
		t.field("url", d.URL)
		t.field("username", d.Username)
		t.field("set, and not shown", strings.Join(d.Secrets, ", "))
		t.field("calls", fmt.Sprintf("%d at once, with a timeout of %s", d.Concurrency, d.Timeout))
		t.field("settle", d.Settle)
	})
	return nil
}

func (a *app) sinksCommand() *cobra.Command {
	return a.byPrefix(a.listing("sinks", "List event sinks with their lag; create, change and drop them", a.listSinks, &cobra.Command{
		Use: "put NAME FILE", Short: "Create a sink, or replace its settings", Example: "  gapless sinks put acme-shop webhook.yaml", Args: cobra.ExactArgs(2),
		Long: `Create a sink, or replace its settings, on every node and without a restart. FILE is YAML or
JSON with the keys that a sink has in the configuration, or - for standard input. This
command replaces ${NAME} with that environment variable. If you omit a secret, the stored
secret is kept, unless the host changes.`,
		RunE: a.connected(a.putSink),
	}, &cobra.Command{
		Use: "drop NAME", Aliases: []string{"delete"}, Short: "Delete a sink and its undelivered events, if it is in no configuration file",
		Example: "  gapless sinks drop old-crm", Args: cobra.ExactArgs(1),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			if _, err := s.DropSink(ctx, args[0]); err != nil {
				return err
			}
			return a.listSinks(ctx, s, nil)
		}),
	}))
}

func (a *app) putSink(ctx context.Context, s *session, args []string) error {
	var settings client.SinkSettings
	if err := a.readSettings(args[1], new(events.Settings), &settings); err != nil {
		return err
	}
	stored, err := s.PutSink(ctx, args[0], settings)
	if err != nil {
		return invalidIsWrongCall(err)
	}
	a.warn(stored.Warnings)
	a.print(stored, func() {
		fmt.Fprintf(a.out, "Sink %s gets the events of %s.\n", stored.Name, cmp.Or(strings.Join(stored.Settings.Series, ", "), "all series"))
	})
	return nil
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.errOut, "Warning:", printable(warning))
	}
}

func (a *app) listSinks(ctx context.Context, s *session, _ []string) error {
	return printAll(a, func(page client.Page) ([]client.Sink, *string, error) {
		found, err := s.SinksByName(ctx, client.NamePage{Page: page, Prefix: a.prefix})
		if err != nil {
			return nil, nil, err
		}
		return found.Sinks, found.Next, nil
	}, []any{"SINK", "PENDING", "LAG", "NOTE"}, func(s client.Sink) []any {
		note := orDash(s.Error)
		if s.Error == nil && s.Warning != "" {
			note = s.Warning
		}
		if !s.Served {
			note = "no running node delivers to it"
		}
		return []any{s.Name, s.Pending, time.Duration(s.LagSeconds) * time.Second, note}
	})
}

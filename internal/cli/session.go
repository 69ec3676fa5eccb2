package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/inprocess"
	"github.com/gapless/gapless/internal/node"
)

// session is a command's way to the API.
type session struct {
	*client.Client
	// series is the one that the command is about, if it is about one.
	series string
	// node is nil when the command talks to a server.
	node   *ownNode
	errOut io.Writer
}

// runWorkers has a node in this process do its work until the command ends. A server does that anyway.
func (s *session) runWorkers(ctx context.Context) {
	if s.node != nil {
		s.node.atClose(inBackground(ctx, s.node.Work))
	}
}

type action func(ctx context.Context, s *session, args []string) error

// connected makes a command of an action.
func (a *app) connected(run action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		s, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		if s.node != nil {
			defer s.node.close()
		}
		return run(command.Context(), s, args)
	}
}

// inSeries is connected for an action on one series.
func (a *app) inSeries(run action) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, s *session, args []string) (err error) {
		if s.series, err = s.chooseSeries(ctx, a.series); err != nil {
			return err
		}
		return run(ctx, s, args)
	})
}

// serverURL is empty for a node in this process. The sandbox's examples never go to a server.
func (a *app) serverURL() string {
	if a.sandbox {
		return ""
	}
	return cmp.Or(a.url, os.Getenv("GAPLESS_URL"))
}

func (a *app) connect(ctx context.Context) (*session, error) {
	if address := a.serverURL(); address != "" {
		if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, wrongCallf("the server's address must start with http:// or https://")
		}
		token := strings.TrimSpace(os.Getenv("GAPLESS_TOKEN"))
		if token == "" {
			return nil, wrongCallf("set GAPLESS_TOKEN to talk to a server; the token is the server's GAPLESS_ADMIN_TOKEN, or else in %s in its data_dir", adminTokenFile)
		}
		return &session{Client: client.New(address, token), errOut: a.errOut}, nil
	}
	log := slog.New(slog.NewTextHandler(a.errOut, &slog.HandlerOptions{Level: slog.LevelError}))
	c, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	if nothingIsHere(c) {
		nothing := fmt.Sprintf("has neither %s nor a database at %s", config.DefaultFile, c.SQLitePath())
		if a.needsDatabase {
			return nil, wrongCallf("this folder %s; use --config, --url or --sandbox", nothing)
		}
		fmt.Fprintf(a.errOut, "This folder %s, so a new database is made there. To use another one, give --config or --url.\n", nothing)
	}
	token := rand.Text()
	n, err := a.openNode(ctx, c, node.Options{AdminSecret: token, AdminName: localActor(), Log: log, OnlyLooks: a.onlyLooks, OnlyLists: a.onlyLists})
	if err != nil {
		return nil, err
	}
	for _, name := range n.Unapplied {
		fmt.Fprintf(a.errOut, "Series %s has other settings in the file. This command uses the stored ones; serve or issue applies the file's.\n", name)
	}
	if len(n.Uncreated) > 0 {
		fmt.Fprintf(a.errOut, "The file has series that are not stored yet, and that serve or issue creates: %.500s\n", strings.Join(n.Uncreated, ", "))
	}
	transport := inprocess.NewTransport(n.API, log)
	n.atClose(func() { transport.Shutdown(stopGrace) })
	s := &session{Client: client.New(inprocess.URL, token), node: n, errOut: a.errOut}
	s.HTTPClient = &http.Client{Transport: transport}
	return s, nil
}

func localActor() string {
	if current, err := user.Current(); err == nil {
		return "local:" + current.Username
	}
	return "local"
}

func (s *session) chooseSeries(ctx context.Context, named string) (string, error) {
	_, err := s.Register(ctx, cmp.Or(named, "default"), client.Page{Limit: 1})
	problem, refused := errors.AsType[*client.Problem](err)
	switch {
	case !refused || problem.Code != client.CodeNotFound && problem.Code != client.CodeForbidden:
		return cmp.Or(named, "default"), err
	case problem.Code == client.CodeForbidden && named != "":
		return named, nil // the token may still be allowed what the command does
	case problem.Code == client.CodeForbidden:
		rights, err := s.WhoAmI(ctx)
		switch {
		case err != nil || len(rights.Series) == 0 || slices.Contains(rights.Series, "default"):
			return "default", nil //nolint:nilerr // the command meets that error again
		case len(rights.Series) == 1 && !strings.HasSuffix(rights.Series[0], "*"):
			return rights.Series[0], nil
		}
		return "", wrongCallf("choose a series with --series: %s", strings.Join(rights.Series, ", "))
	}
	page, err := s.ListSeries(ctx, client.Page{Limit: 20})
	if err != nil {
		return "", err
	}
	var names []string
	for _, series := range page.Series {
		names = append(names, series.Name)
	}
	switch known := strings.Join(names, ", "); {
	case len(names) == 0:
		return "", wrongCallf("there is no series yet; add one to the configuration, or with 'gapless series put'")
	case named != "":
		return "", wrongCallf("there is no series %q; there are: %s", named, known)
	case len(names) > 1:
		return "", wrongCallf("choose a series with --series: %s", known)
	}
	return names[0], nil
}

// allSeries returns every series whose name has a prefix, or only the one named.
func (s *session) allSeries(ctx context.Context, named, prefix string) ([]client.Series, error) {
	if named != "" {
		if _, err := s.chooseSeries(ctx, named); err != nil {
			return nil, err
		}
		one, err := s.Series(ctx, named)
		if err != nil {
			return nil, err
		}
		return []client.Series{*one}, nil
	}
	var all []client.Series
	for next := new(""); next != nil; {
		page, err := s.SeriesByName(ctx, client.NamePage{Page: client.Page{After: *next, Limit: client.MaxPageSize}, Prefix: prefix})
		if err != nil {
			return nil, err
		}
		all, next = append(all, page.Series...), page.Next
	}
	return all, nil
}

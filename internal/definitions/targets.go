package definitions

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/strictyaml"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/mapped"
	"github.com/gapless/gapless/internal/target/targets"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/txn"
)

// A tenant's own settings cannot take more of a node than these allow.
const (
	tenantConcurrency = 256
	tenantTimeout     = 5 * time.Minute
	tenantInterval    = 100 * time.Millisecond
)

func (s *Service) applyTarget(d store.Definition) error {
	if _, shadowed := s.fileTargets()[d.Name]; shadowed && d.Exists() {
		return errShadowed
	} else if shadowed {
		return nil
	}
	settings, err := storedTarget(d)
	if settings == nil {
		s.Targets.Remove(d.Name)
		return err
	}
	s.useTarget(d.Name, d.Version, *settings, s.PublicNetwork)
	return nil
}

func (s *Service) useTarget(name string, version int64, settings targets.Settings, network wire.Client) {
	s.Targets.Replace(&outbound.Target{
		Name: name, Version: version, Client: settings.Open(network), Policy: settings.Policy, Encoding: settings.Encoding(),
	}, settings.Secrets())
}

// storedTarget returns nil if there is none to use.
func storedTarget(d store.Definition) (*targets.Settings, error) {
	if d.Settings == nil {
		return nil, d.Damage
	}
	var settings targets.Settings
	if err := cmp.Or(strictyaml.DecodeJSON(d.Settings, &settings), settings.Check(d.Name)); err != nil {
		return nil, err
	}
	return &settings, nil
}

// TargetChange asks for a target to be made, or its settings to be replaced.
type TargetChange struct {
	Name     string
	Settings []byte
	// SameSystem attests that a new address or account reaches the documents that were sent so far.
	SameSystem bool
	By         access.Rights
}

// PutTarget reports whether the target is new.
func (s *Service) PutTarget(ctx context.Context, change TargetChange) (created bool, err error) {
	err = s.change(ctx, store.TargetDefinition, change.Name, change.By, func(tx *store.Tx, stored store.Definition) ([]byte, error) {
		if s.targetIsInFile(tx, change.Name) {
			return nil, inFile(store.TargetDefinition, change.Name)
		}
		created = !stored.Exists()
		// No number is then given between the check and the commit, and none afterwards with the old settings.
		tx.Gates().Lock(change.Name)
		return checkTarget(tx, change, stored)
	})
	return created, err
}

func (s *Service) targetIsInFile(tx *store.Tx, name string) bool {
	_, own := s.fileTargets()[name]
	return own || tx.Nodes().HaveTarget(name)
}

// checkTarget returns the settings to store.
func checkTarget(tx *store.Tx, change TargetChange, stored store.Definition) ([]byte, error) {
	given, err := readMembers(change.Settings, "name", "in_file", "error")
	// In an answer, secrets lists names. In a mapped target's settings it is an object.
	if given["secrets"].Kind() == '[' {
		delete(given, "secrets")
	}
	var next targets.Settings
	if err := cmp.Or(err, given.decode(&next)); err != nil {
		return nil, err
	}
	before, _ := storedTarget(stored)
	if before != nil && before.Kind == next.Kind {
		for _, key := range targets.SecretKeys() {
			if err := given.keepSecret(key, stored.Settings, before.URLs(), next.URLs()); err != nil {
				return nil, err
			}
		}
		given.dropEmpty("basic", "oauth2")
		if err := given.decode(&next); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(invalid(next.Check(change.Name)), checkURLs(next.URLs()), checkTenantPolicy(change.By, next.Policy)); err != nil {
		return nil, err
	}
	sameSystem := change.SameSystem || before != nil && before.SameSystem(next)
	return given.encode(), checkUsers(tx, change, next, sameSystem)
}

func checkURLs(addresses []string) error {
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && (parsed.User != nil || parsed.RawQuery != "") {
			return fault.New(fault.Invalid, "a URL is shown in answers, so it must not have a user, a password or a query")
		}
	}
	return nil
}

func checkTenantPolicy(by access.Rights, p target.Policy) error {
	if by.Limited() && (p.Concurrency > tenantConcurrency || p.Timeout > tenantTimeout || min(p.Retry.Min, p.Poll) < tenantInterval) {
		return fault.New(fault.Forbidden, "only an admin of all series can set concurrency above %d, timeout above %s, or retry.min or poll below %s",
			tenantConcurrency, tenantTimeout, tenantInterval)
	}
	return nil
}

// checkUsers also covers a name that comes back after it was deleted, or has left a file.
func checkUsers(tx *store.Tx, change TargetChange, next targets.Settings, sameSystem bool) error {
	for _, user := range tx.Catalog().Users(change.Name) {
		switch {
		case !change.By.Sees(user.Name):
			return fault.New(fault.Forbidden, "target %s is used by a series that token %q cannot access", change.Name, change.By.Name)
		case next.Encoding() != "" && next.Encoding() != user.Encoding && user.Damage == nil:
			return fault.New(fault.InUse, "series %s has the encoding %s, which this kind of target does not accept", user.Name, user.Encoding)
		case !sameSystem && len(tx.For(user).Numbers().NewestCounters(nil, 1)) > 0:
			return fault.New(fault.InUse, "series %s has given numbers at target %s, and this may be another system or account; "+
				"create a new target and move the series, or, if the system has the same documents, confirm that with same_system (--same-system)", user.Name, change.Name)
		}
	}
	return nil
}

// DeleteTarget removes one that no series needs.
func (s *Service) DeleteTarget(ctx context.Context, name string, by access.Rights) error {
	return s.change(ctx, store.TargetDefinition, name, by, func(tx *store.Tx, stored store.Definition) ([]byte, error) {
		if !stored.Exists() && s.targetIsInFile(tx, name) {
			return nil, inFile(store.TargetDefinition, name)
		} else if !stored.Exists() {
			return nil, notFound(store.TargetDefinition, name)
		}
		for _, user := range tx.Catalog().Users(name) {
			if why := whyNeeded(tx.For(user), name); why != "" && by.Sees(user.Name) {
				return nil, fault.New(fault.InUse, "series %s needs target %s: %s", user.Name, name, why)
			} else if why != "" {
				return nil, fault.New(fault.InUse, "a series that token %q cannot access needs target %s", by.Name, name)
			}
		}
		return nil, nil
	})
}

// whyNeeded lets a series lose a former target at any time, since whatever waits for a dead one would wait for ever.
func whyNeeded(tx *store.Tx, name string) string {
	switch user := tx.Series; {
	case user.NextTarget == name:
		return "it is moving there"
	case user.Target == name && user.Closed == "":
		return "move or close the series first"
	case user.Target == name && (tx.Documents().AnyLive() || user.State.NeedsReconcile()):
		return "it has unfinished documents, or needs a reconcile"
	}
	return ""
}

// change stores what decide returns, which is nil for a deletion, and has this node follow it at once.
func (s *Service) change(ctx context.Context, kind store.DefinitionKind, name string, by access.Rights, decide func(*store.Tx, store.Definition) ([]byte, error)) error {
	if !by.Owned().Has(name) {
		return fault.New(fault.Forbidden, "token %q is limited to the %ss %s", by.Name, kind, strings.Join(by.Owned(), ", "))
	}
	if !series.ValidName(name) {
		return fault.New(fault.Invalid, "a name is 1 to 64 letters, digits, dots, dashes or underscores")
	}
	deleted := false
	err := s.Store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		stored := tx.Definitions().Get(kind, name)
		settings, err := decide(tx, stored)
		deleted = settings == nil
		if err == nil && (stored.Damage != nil || !bytes.Equal(settings, stored.Settings)) {
			tx.Definitions().Save(kind, name, settings)
		}
		return err
	})
	if err != nil {
		return err
	}
	s.Log.Info("settings were changed through the API", "kind", kind, "name", name, "deleted", deleted, "actor", by.Name)
	_ = s.Follow(ctx) // its worker tries again
	return nil
}

// TargetView is a target without its secret.
type TargetView struct {
	Name   string
	InFile bool
	// Settings are by key, with the defaults. Secrets names those that are set, and left out.
	Settings map[string]any
	Secrets  []string
	// Damage is why stored settings cannot be used.
	Damage error
}

// ListTargets returns a page of the stored ones and those of this node's file, in order of name.
func (s *Service) ListTargets(ctx context.Context, among series.Set, after string, limit int) ([]TargetView, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) (views []TargetView) {
		names := tx.Definitions().TargetNames(among, after, limit)
		for name := range s.fileTargets() {
			if name > after && among.Has(name) {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		names = slices.Compact(names)
		for _, name := range names[:min(len(names), limit)] {
			if settings, inFile := s.fileTargets()[name]; inFile {
				views = append(views, describeTarget(name, settings, true))
			} else if settings, err := storedTarget(tx.Definitions().Get(store.TargetDefinition, name)); settings != nil {
				views = append(views, describeTarget(name, *settings, false))
			} else {
				views = append(views, TargetView{Name: name, Damage: err})
			}
		}
		return views
	})
}

// Target returns one within some rights.
func (s *Service) Target(ctx context.Context, name string, by access.Rights) (TargetView, error) {
	var views []TargetView
	var err error
	if series.ValidName(name) && by.Owned().Has(name) {
		views, err = s.ListTargets(ctx, series.Set{name}, "", 1)
	}
	if len(views) == 0 {
		return TargetView{}, cmp.Or(err, notFound(store.TargetDefinition, name))
	}
	return views[0], nil
}

func describeTarget(name string, settings targets.Settings, inFile bool) TargetView {
	view := TargetView{Name: name, InFile: inFile}
	var node yaml.Node
	_ = node.Encode(settings) // texts and numbers always encode
	_ = node.Decode(&view.Settings)
	for _, key := range targets.SecretKeys() {
		if value := view.Settings[key]; value != nil && reflect.ValueOf(value).Len() > 0 {
			view.Secrets = append(view.Secrets, key)
		}
		delete(view.Settings, key)
	}
	if inFile {
		// A file's calls may have had a secret put in from the environment.
		for _, key := range []string{"login", "send", "lookup", "lookup_by_number", "revoke"} {
			delete(view.Settings, key)
		}
	}
	for key, value := range view.Settings {
		// A file's URL may hold a secret.
		if text, isText := value.(string); isText && inFile && strings.HasSuffix(key, "url") {
			view.Settings[key] = origin(text)
		}
	}
	return view
}

// Preview shows a call of a mapped target that is within some rights, and makes none.
func (s *Service) Preview(ctx context.Context, name string, by access.Rights, call string, d target.Document, reply *wire.Reply) (mapped.Preview, error) {
	if _, err := s.Target(ctx, name, by); err != nil {
		return mapped.Preview{}, err
	}
	settings, inFile := s.fileTargets()[name]
	if !inFile {
		err := s.Runner.Show(ctx, "", func(tx *store.Tx) error {
			if stored, _ := storedTarget(tx.Definitions().Get(store.TargetDefinition, name)); stored != nil {
				settings = *stored
			}
			return nil
		})
		if err != nil {
			return mapped.Preview{}, err
		}
	}
	switch {
	case settings.Kind != targets.Mapped:
		return mapped.Preview{}, fault.New(fault.Invalid, "target %s is not of the kind mapped, or its settings cannot be used", name)
	case inFile && by.Limited():
		return mapped.Preview{}, fault.New(fault.Forbidden, "only an admin of all series can see the calls of a target in the file")
	}
	return mapped.Show(ctx, settings.URL, settings.Headers, settings.Mapped, call, d, reply)
}
